"""`safe` on a route, which needs no simulator. `policies` and users call it. Start at `safe_route`."""
