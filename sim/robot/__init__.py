"""The robot, apart from any engine: its body and wheels, its kinematics, drive and brake, and how it moves.

The rest of `sim` may call it, and `agent` the drive.
"""
