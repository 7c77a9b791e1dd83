"""From a robot's recordings, as tables or ROS bags, to a table of stops.

Only `app` and users call it. Start at `extraction`.
"""
