"""Bounds that depend on a condition which the robot knows, such as its payload.

The model may call it. Start at `condition`: a category has a proof of its own, and a number goes to `pooled`.
"""
