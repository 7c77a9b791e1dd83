"""Stops that never end. A robot begins to tip abruptly, so only stops at or above a speed speak for it."""

import numpy as np

from brakelab.common.arrays import Floats, Integers
from brakelab.learning.bound.speed_windows import Windows, stops_needed
from brakelab.learning.bound.tail_summary import WITHIN_REACH, TailSummary

SAMPLE = 1 / 8  # of all stops give the failure rate at a speed: more are surer, but reach faster speeds
UNSEEN = 2  # failures added to those counted, so that the rate errs high: more cost speed


def may_fail(tails: TailSummary) -> bool:
    """Whether any stop failed to end, or came within reach of tipping."""
    return bool(tails.endless.any()) or (tails.tilt or 0) >= WITHIN_REACH


def fastest_that_ends(tails: TailSummary, windows: Windows, risk: float, significance: float) -> float:
    """Return the fastest speed (m/s) that enough stops at or above it show to end, or 0 if there is none."""
    endless = np.append(0, np.cumsum(tails.endless))
    sound = endless[windows.end] - endless[windows.start] < windows.rank
    passed = int(windows.start[sound].max(initial=-1)) + 1
    # A fixed-sequence test: go up bin by bin, and end at the first that fails. The tests then need not
    # share the significance, so each takes fewer stops than a window.
    needed = stops_needed(risk, significance)
    stops, failures = _from_each_bin(tails, needed)
    while stops[passed] >= needed and not failures[passed]:
        passed += 1
    return tails.bins[passed - 1].speed if passed else 0.0


def failure_rates(tails: TailSummary, speeds: Floats, risk: float) -> Floats:
    """Return, erring high, the share of stops that never end at each speed. They use up part of the risk."""
    stops, failures = _from_each_bin(tails, max(SAMPLE * tails.counts.sum(), stops_needed(risk)))
    return np.asarray((failures + UNSEEN) / np.maximum(stops, 1))[np.searchsorted(tails.speeds, speeds)]


def _from_each_bin(tails: TailSummary, size: float) -> tuple[Integers, Integers]:
    """Count the stops and the failures in the next `size` stops from each bin up, and from past the last."""
    stops, failures = (np.append(0, np.cumsum(each)) for each in (tails.counts, tails.endless))
    end = np.searchsorted(stops, stops + size).clip(max=len(tails.bins))
    return stops[end] - stops, failures[end] - failures
