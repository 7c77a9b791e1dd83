"""Matplotlib figures, one module a subject. Commands and users call them, and each returns a `Figure`."""
