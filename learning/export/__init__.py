"""From a model to files for a real robot: a table of speed limits, or Nav2 zones.

Only `app` and users call it. Start at `clearance`.
"""
