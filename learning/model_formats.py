"""Bring a saved model up to the present format."""

from contextlib import suppress
from typing import Any

MODEL_FORMAT = 2


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """Fill in what an older format did not record. Damage is left for validation to name."""
    if content["format_version"] == 1:
        content["origin"] = None
        with suppress(LookupError, TypeError, ArithmeticError):
            tails = content["sketch"]
            tails |= {"tilt": None, "outgrows_square": False, "noise": 0.0}
            tails["noise"] = content["estimate"]["spread"][0]
            content["evidence"]["simulated"] = content["evidence"]["calibrated"] or None
            _keep_fitted_growth(tails["bins"])
    return content


def _keep_fitted_growth(bins: list[dict[str, Any]]) -> None:
    """Format 1 extended the growth of the slower third as a parabola. Only a line is sure to err low."""
    left, last = sum(each["count"] for each in bins) / 3, bins[0]
    for each in bins:
        if left > 0:
            last = each
        each["growth"] = min(each["growth"], last["growth"] * each["speed"] / last["speed"])
        left -= each["count"]
