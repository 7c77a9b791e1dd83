"""When to give up on a stop."""

from brakelab.sim.robot.state import INSTANT, REST
from brakelab.worlds import Conditions

LONGEST_STOP = 3600.0  # simulated seconds; a robot that needs more cannot stop
FIRST_LOOK = 10.0  # s of braking before asking whether it will ever stop; less interrupts ordinary stops


def will_not_stop(conditions: Conditions, time: float, window: float, before: float, speed: float) -> bool:
    """Whether a robot that slowed from `before` to `speed` (m/s) in the last `window` s cannot stop in time.

    On an even floor a risen brake never gets stronger, so it will slow no faster than in this window.
    """
    risen = time - window > conditions.latency + conditions.rise_time - INSTANT
    return risen and (before - speed) / window * (LONGEST_STOP - time) < speed - REST
