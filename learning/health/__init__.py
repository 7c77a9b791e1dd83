"""What everyday driving shows of a robot's delay and brake. It knows no worlds.

`agent` calls it. Start at `log_health`.
"""
