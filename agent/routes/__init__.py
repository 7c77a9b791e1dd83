"""Steering along a route, and the speed that is safe on it."""
