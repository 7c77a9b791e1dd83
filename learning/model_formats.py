"""Bring a saved model up to the present format."""

from contextlib import suppress
from typing import Any

from brakelab.learning.given.old_trend import ranges_from_trend

MODEL_FORMAT = 4


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """Fill in what an older format did not record. Damage is left for validation to name."""
    if content["format_version"] == 1:
        content["origin"] = None
        with suppress(LookupError, TypeError, ArithmeticError):
            tails = content["sketch"]
            tails |= {"tilt": None, "outgrows_square": False, "noise": 0.0, "rounding": 0.0}
            tails["noise"] = content["estimate"]["spread"][0]
            content["evidence"]["simulated"] = content["evidence"]["calibrated"] or None
            _keep_sure_growth(tails["bins"])
    for model in (content, content.get("filtered")):
        with suppress(LookupError, TypeError, ValueError, ArithmeticError):
            if model and model["given"]["pooled"]:
                model["given"]["groups"] = ranges_from_trend(model["given"]["pooled"])
    return content  # all else that formats 3 and 4 added has defaults that fit older models


def _keep_sure_growth(bins: list[dict[str, Any]]) -> None:
    """Format 1 took the growth from one parabola, which can overshoot. The square law errs low."""
    left = sum(each["count"] for each in bins) / 3
    for last in bins:  # of the slower third, to which the parabola was fitted
        if (left := left - last["count"]) <= 0:
            break
    low, high = bins[0]["speed"], last["speed"]
    per_square = (last["growth"] - bins[0]["growth"]) / (high**2 - low**2) if high > low else 0.0
    for each in bins:
        each["growth"] = max(per_square, 0.0) * each["speed"] * min(each["speed"], high)
