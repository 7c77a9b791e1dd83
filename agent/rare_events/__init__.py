"""Crash rates too small to count, by subset simulation.

The top of `agent` and `app` may call it. Start at `rare_crashes`.
"""
