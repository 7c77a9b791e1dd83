"""Turning stops to look at, each on an open floor."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from brakelab.agent.playback import MOST_PANELS
from brakelab.common.errors import InputError, check_range
from brakelab.common.geometry import Twist
from brakelab.sim import Simulator, Stop
from brakelab.worlds import Conditions, World, WorldLike, draws, typical


@dataclass(frozen=True)
class TurningReplay:
    """A stop from a commanded `speed` (m/s) and `turn_rate` (rad/s). `label` names its conditions."""

    world: World
    conditions: Conditions
    label: str
    speed: float
    turn_rate: float
    stop: Stop
    sideways_speed: float = 0.0

    @property
    def title(self) -> str:
        """The command, in a few words."""
        if self.sideways_speed:
            return f"({self.speed:.2g}, {self.sideways_speed:.2g}) m/s, {self.turn_rate:.2g} rad/s"
        return Twist(self.speed, 0.0, self.turn_rate).in_words()


def turning_replays(
    world: WorldLike,
    turn_rates: Sequence[float] | None = None,
    speeds: Sequence[float] | None = None,
    episode: int | None = None,
    *,
    sideways_speeds: Sequence[float] | None = None,
    seed: int = 0,
    timestep: float | None = None,
) -> list[TurningReplay]:
    """Stop from each pair of a turn rate (rad/s, default 0) and a speed (m/s, negative in reverse).

    `sideways_speeds` (m/s, to the left) go with them. A single value goes with each of the others. The
    default speed is half the top speed, or less if the tyres cannot hold that.
    The conditions are typical ones, or those of stop `episode` in `measure`.
    """
    with Simulator(world, timestep) as simulator:
        played = simulator.world
        turn_rates, choices = turn_rates or [0.0], [[speed] for speed in speeds or ()]
        choices = choices or [[played.robot.max_speed / share for share in (2, 3, 5, 10)]]
        sideways_speeds = sideways_speeds or [0.0]
        count = max(len(turn_rates), len(choices), len(sideways_speeds))
        check_range("The number of stops", count, 1, MOST_PANELS)
        if {len(turn_rates), len(choices), len(sideways_speeds)} - {1, count}:
            raise InputError(
                f"There are {len(choices)} `speeds` and {len(turn_rates)} `turn_rates`. "
                "Give as many of each, and of any `sideways_speeds`, or just one."
            )
        conditions, label = typical(played), "typical stop"
        if episode is not None:
            check_range("episode", episode, 0, 10**12)
            [conditions] = draws.sample(played, seed, "measure", range(episode, episode + 1))
            label = f"stop {episode}"
        replays = []
        for tried, sideways, turn_rate in islice(
            zip(cycle(choices), cycle(sideways_speeds), cycle(turn_rates)), count
        ):
            for speed in tried:
                command = Twist(speed, sideways, turn_rate)
                if (stop := simulator.stop_from(conditions, command)).outcome != "unheld":
                    break
            else:
                raise InputError(
                    f"The robot cannot hold {command.in_words('g')} as a steady motion, "
                    "so there is no stop to show. Lower `speeds` or `turn_rates`."
                )
            replays.append(TurningReplay(played, conditions, label, speed, turn_rate, stop, sideways))
    return replays
