"""Processes: goroutines as generator functions over a typed state. `expansion.py` turns them into actions."""
