"""Nav2's velocity smoother and collision monitor: their settings, and what they do. Start at `chain`."""
