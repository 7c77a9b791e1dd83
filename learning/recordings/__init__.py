"""Reads a robot's bags and logs into signals."""
