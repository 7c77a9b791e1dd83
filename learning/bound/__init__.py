"""From stops to a speed that keeps a risk: the proof, and the estimate for too few stops.

The model, `export`, `agent` and `app` may call it. Start at `speed_bound`.
"""
