"""Trace files: reading, writing and replaying them."""
