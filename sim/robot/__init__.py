"""The robot's parts: its body, built in or from a URDF, its drive and brake, and its sensor.

The rest of `sim` may call it, and `agent` the drive and the sensor.
"""
