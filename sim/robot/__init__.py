"""The robot's parts: its body, its drive and brake, and its sensor.

The rest of `sim` may call it, and `agent` the drive and the sensor.
"""
