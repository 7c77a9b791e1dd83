"""A robot's description in URDF or xacro: its links, shapes and meshes. Start at `description`."""
