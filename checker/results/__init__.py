"""Verdicts and their traces, and what can be read from them."""
