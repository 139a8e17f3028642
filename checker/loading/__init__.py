"""Finds specs, and runs the files that declare them."""
