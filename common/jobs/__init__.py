"""The one job runner: in this process, on watched workers or on Dask. It knows nothing of robots.

Start at `runner`.
"""
