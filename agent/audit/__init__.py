"""Brake tests of a Nav2 parameter file."""
