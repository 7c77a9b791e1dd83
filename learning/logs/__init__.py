"""From the signals in a robot's recordings to a table of stops.

Only `app` and users call it. Start at `extraction`.
"""
