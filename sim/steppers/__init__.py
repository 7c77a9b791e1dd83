"""Ways through time: plain fixed steps, and leaps that the engine confirms.

Each is a `Stepper`. `Simulator` picks one, and only the drive calls it.
"""
