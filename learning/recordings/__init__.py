"""Reads a robot's recordings, as ROS bags or tables, into a `signals.Log`.

Only `learning.logs` calls it. Start at `bags` or `log_tables`.
"""
