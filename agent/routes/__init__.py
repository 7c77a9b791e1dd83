"""Command along a route, and the speed that is safe on it. The rest of `agent`, and `app`, may call it."""
