"""Rounding to the safe side, for limits that people read and type."""


def round_up(value: float) -> float:
    """Round up to a thousandth."""
    return -round_down(-value) + 0.0


def round_down(value: float) -> float:
    """Round down to a thousandth, leaving alone a number that already is one."""
    nearest = round(float(value), 3)
    return nearest if nearest <= value else round(nearest - 0.001, 3)
