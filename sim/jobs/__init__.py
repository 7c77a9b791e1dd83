"""The one job runner: in this process, on watched workers or on Dask. It knows nothing of robots.

`sim.measurement`, `agent` and `app` may call it. Start at `runner`.
"""
