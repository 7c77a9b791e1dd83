"""Nav2's velocity smoother and collision monitor, run from a parameter file."""
