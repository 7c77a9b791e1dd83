"""All that calls PyBullet for physics: the engine, and the two ways to assemble a robot in it.

The steppers call it. Others read only its constants and its floor.
"""
