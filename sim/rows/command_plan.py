"""The command that each stop of a job starts from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import WorldError, check_range
from brakelab.common.geometry import Twist
from brakelab.sim.robot.body import Body
from brakelab.sim.rows import coverage
from brakelab.worlds import World, draws
from brakelab.worlds.schema import MAX_SPEED, MAX_TURN_RATE

Numbers = Sequence[float]
DEFAULT_STOPS = 30_000


@dataclass
class CommandPlan:
    """The arguments of `measure` that choose the commands, in m/s and rad/s."""

    speeds: Numbers | None = None
    speed_range: Numbers | None = None
    turn_rates: Numbers | None = None
    turn_range: Numbers | None = None
    turning: bool = False
    sideways_speeds: Numbers | None = None

    def __post_init__(self) -> None:
        for name in ("speeds", "speed_range", "turn_rates", "turn_range", "sideways_speeds"):
            if (values := getattr(self, name)) is not None:  # an array would not go into the record
                setattr(self, name, [*map(float, values)])
        if self.turning and any(
            (self.speeds, self.speed_range, self.turn_rates, self.turn_range, self.sideways_speeds)
        ):
            raise WorldError("`turning` chooses the speeds and turn rates itself, so give none beside it.")
        if not self.turns and min(self.speeds or self.speed_range or [0]) < 0:
            raise WorldError(
                f"A speed is {min(self.speeds or self.speed_range or []):g}, and must be 0 to {MAX_SPEED:g}. "
                "To stop in reverse, give `turn_rates` too, such as 0."
            )
        _check("speed", "speeds", self.speeds, "speed_range", self.speed_range, MAX_SPEED)
        _check("turn rate", "turn_rates", self.turn_rates, "turn_range", self.turn_range, MAX_TURN_RATE)
        for value in self.sideways_speeds or ():
            check_range("A sideways speed", value, -MAX_SPEED, MAX_SPEED)
        for name, what in (("turn_rates", "turn rate"), ("sideways_speeds", "sideways speed")):
            values = getattr(self, name)
            if values is not None and len(values) not in (1, len(self.speeds or values or [0])):
                raise WorldError(
                    f"`{name}` has {len(values)} values and `speeds` {len(self.speeds or ())}. "
                    f"Give one {what} for each speed, or one for all."
                )

    @property
    def turns(self) -> bool:
        """Whether the stops get the columns of a turn."""
        return (
            self.turning
            or self.turn_rates is not None
            or self.turn_range is not None
            or bool(self.sideways_speeds)
        )

    def default_count(self, world: World, body: Body) -> int:
        """Return how many stops to make if nobody says."""
        if self.turning:
            return coverage.default_count(world, body)
        return len(self.speeds or range(DEFAULT_STOPS))

    def commands(self, world: World, body: Body, seed: int, trials: range) -> list[Twist]:
        """Return the commands of these consecutive stops."""
        axes = (
            coverage.commands(world, body, seed, trials) if self.turning else self._axes(world, seed, trials)
        )
        return list(map(Twist, *(each.tolist() for each in axes)))

    def _axes(self, world: World, seed: int, trials: range) -> Floats:
        sideways = _chosen(self.sideways_speeds, None, seed, "sideways_speed", trials)
        turn_rates = _chosen(self.turn_rates, self.turn_range, seed, "turn_rate", trials)
        speeds = _chosen(self.speeds, self.speed_range, seed, "speed", trials)
        if speeds is None:
            low, high = world.evidence.speed_range if world.evidence else (0.0, world.robot.max_speed)
            # A bound learns from stops within a few percent of a speed, so each such step gets as many.
            slowest = max(low / (high or 1), coverage.SLOWEST)
            speeds = np.asarray(high * slowest ** (1 - draws.shares(seed, "measure", "speed", trials)))
        return np.array(
            [np.zeros(len(trials)) if each is None else each for each in (speeds, sideways, turn_rates)]
        )


def is_straight(command: Twist) -> bool:
    """Whether the quick steppers of a straight run can stop from this command."""
    return command.ahead >= 0 and not (command.sideways or command.turn)


def _check(
    what: str, name: str, listed: Numbers | None, range_name: str, ends: Numbers | None, limit: float
) -> None:
    if listed is not None and (ends is not None or not listed):
        raise WorldError(f"Give either `{range_name}`, or `{name}` with at least one {what}.")
    for value in listed or ends or ():
        check_range(f"A {what}", value, -limit, limit)
    if ends is not None and (len(ends) != 2 or ends != sorted(ends)):
        raise WorldError(f"`{range_name}` {ends} must be a low {what} and then a high one.")


def _chosen(
    listed: Numbers | None, ends: Numbers | None, seed: int, key: str, trials: range
) -> Floats | None:
    if listed:
        return np.take(listed, np.arange(trials.start, trials.stop) % len(listed))
    return ends[0] + (ends[1] - ends[0]) * draws.shares(seed, "measure", key, trials) if ends else None
