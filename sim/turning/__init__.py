"""A robot that steers: arcs, spins and reverse."""
