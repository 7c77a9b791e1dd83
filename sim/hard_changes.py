"""Whether a robot that stops upright from each steady command may tip as it changes from one to another."""

from collections.abc import Callable, Iterator, Sequence

from brakelab.common.geometry import Twist
from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.simulator import Simulator
from brakelab.worlds import Conditions

LIFTING = 0.5  # the `tilt` at which a side or an end leaves the floor
SETTLING = 1.0  # s that each command is held beyond the run-up, for the steering and the latency
Smoother = Callable[[Twist, Twist], Twist]  # from the wanted and the true twist to the command of one tick


def lifting_changes(
    simulator: Simulator,
    conditions: Conditions,
    extremes: Sequence[Twist],
    period: float,
    smoother: Callable[[], Smoother] = lambda: lambda wanted, _: wanted,
) -> Iterator[tuple[float, Twist, Twist]]:
    """Yield the `tilt` and both commands of each change between two of some that lifts the robot.

    Steering at speed throws a robot sideways and brakes it, which no stop from a steady turn shows.
    Commands go through a new `smoother` every `period` seconds.
    """
    run = simulator.steer(conditions).controller.run
    if run.unloads(conditions.friction * GRAVITY) < 1:  # its tyres slide first
        return
    hold = max(abs(each.velocity) for each in extremes) / simulator.body.max_acceleration + SETTLING
    for first in (each for each in extremes if any(each) and each[1:] >= (0, 0)):
        for second in (each for each in extremes if each != first):
            drive, tick = simulator.steer(conditions), smoother()
            while drive.time < 2 * hold and not drive.tipped:
                drive.send(tick(first if drive.time < hold else second, drive.run.twist))
                drive.advance(drive.time + period)
            if drive.run.tilt >= LIFTING:
                yield drive.run.tilt, first, second
