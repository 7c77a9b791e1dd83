"""From a robot's description, in URDF or xacro, to the body that is simulated.

The rest of `sim` and `app` call `urdf_robot.read_urdf`, and the simulator `declared` and `outline`.
"""
