"""What a robot meets on a route, and what its lidars see of it. `sim/view` and `agent` may call it.

A place is one complex number, x + iy in metres, and a pose is (x, y, heading).
"""
