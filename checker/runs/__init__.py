"""Runs the engines on a spec, and confirms on CPython what they found."""
