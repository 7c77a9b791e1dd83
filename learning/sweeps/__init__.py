"""The area that a robot sweeps as it stops, for each band of speed and turn rate."""
