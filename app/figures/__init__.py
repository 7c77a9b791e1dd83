"""Matplotlib figures, one module per subject. Each function returns a `Figure`."""
