"""Scores of policies on the same episodes, and the gate for a user's CI.

The top of `agent` and `app` may call it. Start at `evaluation`.
"""
