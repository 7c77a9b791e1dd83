"""From a real robot's stops to a world whose robot stops alike.

Only `app` and users call it. Start at `calibrated_world`.
"""
