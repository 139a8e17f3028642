"""Spreads a search over the workers of a Dask cluster. Only `connection.py` and `host.py` import Dask."""
