"""The gate for a user's CI: is a policy shown to crash less than a given rate, everywhere, while moving?"""

import math

import numpy as np

from brakelab.agent.intervals import lower_bound, upper_bound
from brakelab.agent.scoring.scores import Scores

EXPECTED_CRASHES = 50  # at the gate's own rate; a policy at 60% of that rate then passes 19 times in 20
BAND_COUNTS = (5, 20)  # wide bands notice a mild excess, and narrow ones a local one
MOST_TIMEOUTS, MOST_CRAWLS = 0.1, 1 / 3  # with little room, standing still can be right
CRAWL = 0.05  # m/s, or this share of `max_speed` if that is less


def episodes_needed(max_crash_rate: float) -> int:
    """Return enough episodes for a good policy to pass."""
    return math.ceil(EXPECTED_CRASHES / max_crash_rate)


def gate_failures(scores: Scores, max_crash_rate: float, max_speed: float) -> list[str]:
    """Return the reasons for which a policy fails, if any."""
    episodes, crashes = len(scores.crashed), int(scores.crashed.sum())
    failures = []
    if (bound := upper_bound(crashes, episodes)) >= max_crash_rate:
        hint = " More episodes (`n`) may show that it is." if crashes / episodes < max_crash_rate else ""
        failures.append(
            f"{crashes:,} of {episodes:,} episodes crashed: the rate may be {bound:.3g}, "
            f"which is not under {max_crash_rate:g}.{hint}"
        )
    bands = [band for count in BAND_COUNTS for band in scores.bands(count)]
    least, worst = max(
        (lower_bound(band.crashes, band.episodes, 1 - 0.05 / len(bands)), band) for band in bands
    )
    if least > max_crash_rate and worst.episodes < episodes:
        failures.append(
            f"With {worst.low:.2f} to {worst.high:.2f} m free, {worst.crashes:,} of {worst.episodes:,} "
            f"episodes crashed: significantly over {max_crash_rate:g}."
        )
    timeouts = np.mean(scores.columns["outcome"] == "timeout")
    crawls = np.mean((scores.columns["speed"] <= CRAWL * min(1.0, max_speed)) & ~scores.crashed)
    if timeouts > MOST_TIMEOUTS or crawls > MOST_CRAWLS:
        failures.append(
            f"It makes no progress: it timed out in {timeouts:.0%} of episodes, and crawled in {crawls:.0%}."
        )
    findings = scores.policy.omissions or ()
    unsafe = [each.text for each in findings if each.level == "fails" or each.subject == "substitution"]
    return failures + [f"The real robot may stop later than this one. {text}" for text in unsafe]
