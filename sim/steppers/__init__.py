"""Ways through time: plain fixed steps, and leaps that the engine confirms.

Only the top of `sim` calls it.
"""
