"""Nav2's velocity smoother and collision monitor, run from a parameter file, as release 1.3.13 runs them.

Routes and the audit call it. Start at `chain`.
"""
