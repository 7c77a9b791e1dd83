"""How a calibrated world's turning stops compare with the real ones, and which turns it may be used for."""

import math
from dataclasses import dataclass

import numpy as np

from brakelab.agent.calibration.turn_fit import Turns
from brakelab.common.arrays import Floats
from brakelab.learning.stops.measured import count_of
from brakelab.learning.stops.turning_columns import STRAIGHT_AHEAD, TurningStops
from brakelab.sim import Simulator
from brakelab.worlds import typical

MOST_CHECKED = 400  # stops that are simulated again: more take longer, and hardly change the RMS


@dataclass(frozen=True)
class TurningMisses:
    """Real `stops` in a turn or in reverse, and the typical `simulated` pose (x, y, heading) at rest of each.

    `misses` is how far (m) the footprint's worst corner lies from its real place. Both are NaN where the
    world's robot cannot hold the turn, or does not come to rest upright.
    """

    stops: TurningStops
    simulated: Floats
    misses: Floats

    @classmethod
    def of(cls, simulator: Simulator, stops: TurningStops) -> "TurningMisses":
        """Repeat the stops, or an even choice of them if they are many."""
        turns = Turns(simulator, stops, MOST_CHECKED)
        ends = turns.ends(typical(simulator.world))
        return cls(turns.stops, ends, turns.apart(ends, turns.stops.end))

    @property
    def rms(self) -> float:
        """The root mean square of the misses, in metres."""
        return math.sqrt(float(np.nanmean(self.misses**2)))

    def summary(self) -> dict[str, float]:
        """Return how many stops were compared, and their misses in metres."""
        count = int(np.isfinite(self.misses).sum())
        return {"n": count, "rms": self.rms, "worst": float(np.nanmax(self.misses))}


def turning_limits(simulator: Simulator, stops: TurningStops) -> tuple[dict[str, float], list[str]]:
    """Return the keys that end a world's turns and its reverse where the real stops do, and notes on them.

    They end before any command that the real robot failed at and the simulated one does not.
    """
    turn, reverse, notes = abs(stops.turn_rate[stops.ended]), -stops.speed[stops.ended], []
    turned, reversed_ = abs(stops.turn_rate).max() >= STRAIGHT_AHEAD, stops.speed.min() < 0
    if not stops.ended.all():
        failed = Turns(simulator, stops.where(~stops.ended), MOST_CHECKED)
        hidden = failed.stops.where(np.isfinite(failed.ends(typical(simulator.world))[:, 0]))
        in_turn = abs(hidden.turn_rate) >= STRAIGHT_AHEAD
        turn = turn[turn < abs(hidden.turn_rate[in_turn]).min(initial=np.inf)]
        reverse = reverse[reverse < abs(hidden.speed[~in_turn]).min(initial=np.inf)]
        if len(hidden):
            notes.append(
                f"The real robot failed at {count_of(len(hidden), 'command')} that the world's robot stops "
                "from. robot.max_turn_rate or robot.max_reverse_speed ends before them."
            )
    limits = {"robot.max_turn_rate": float(turn.max(initial=0.0))} if turned else {}
    return limits | ({"robot.max_reverse_speed": float(reverse.max(initial=0.0))} if reversed_ else {}), notes
