"""The area that a robot sweeps as it stops, for each band of speed and turn rate.

The model, `export` and `agent` may call it. Start at `sweep_summary`, and go on to `swept_areas`.
"""
