"""Bounds that depend on a condition which the robot knows, such as its payload."""
