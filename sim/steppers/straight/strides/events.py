"""Where a stride must end: a wheel locks or grips, a foot lands, or the reach or the pitch peaks."""

import math
from operator import mul

from brakelab.sim.engine.engine import SINK
from brakelab.sim.engine.straight_assembly import SEEN
from brakelab.sim.robot.forecast import GrowingCurve
from brakelab.sim.robot.state import State
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.engine_step import NO_SLIP
from brakelab.sim.steppers.straight.run import StraightRun

# The engine starts half a stride on, and slows a foot that it sees to be within a stride of the floor.
UNSLOWED = 0.6  # share of the time to such a landing that a stride may last


class Events:
    """The gaps that are open in the run's present state. Each event closes one."""

    def __init__(self, run: StraightRun, command: WheelCommand) -> None:
        self._robot, self._command, self._time, axles = run.robot, command, run.time, len(run.robot.wheels)
        gaps, self._speeds = self._gaps(run.state, 0.0), 2 * axles + 3
        clearances = gaps[self._speeds :]
        self.lowest = run.robot.feet[clearances.index(min(clearances))]
        self._open = [gap if abs(gap) > NO_SLIP else 0.0 for gap in gaps[: self._speeds]]
        self._open[-2:] = max(self._open[-2], 0.0), max(self._open[-1], 0.0)  # only the way ahead matters
        # The sign of each tyre's slip, unless it is off the floor, and then that of its lead on the target.
        self.sides: list[int | None] = [(gap > 0) - (gap < 0) for gap in self._open[: 2 * axles]]
        self._aloft = []
        for number, gap in enumerate(clearances):
            self._open.append(gap if gap > SINK else 0.0)
            if gap > SINK:
                self._aloft.append(run.robot.feet[number])
            if gap > SEEN and number < axles:
                self._open[number], self.sides[number] = 0.0, None

    def _gaps(self, state: State, ahead: float) -> list[float]:
        """Return the tyres' slips, their leads on the target, three speeds that peak, and the clearances."""
        forward, tyres, pitch_rate = state.speeds.forward, state.speeds.tyres, state.speeds.pitch_rate
        gaps, clearances, axles = tyres * 2, [], len(tyres)
        target = self._command.targets(self._time + ahead)[0]
        for axle, foot in enumerate(self._robot.feet):
            clearances.append(state.height + (below := foot.arm(state.pitch).imag - foot.radius))
            if axle < axles:
                gaps[axle] -= forward + pitch_rate * below
                gaps[axles + axle] -= target
        gaps += pitch_rate, forward, forward + pitch_rate * self._robot.corner(state.pitch).imag
        return gaps + clearances

    def kinked(self, earlier: "Events") -> bool:
        """Whether a wheel has locked or gripped since then, so that the rates have jumped."""
        return any(
            was and now is not None and was != now for was, now in zip(earlier.sides, self.sides, strict=True)
        )

    def parted(self, earlier: "Events") -> bool:
        """Whether a tyre has broken away since then, or a motor has lost its hold."""
        return any(was == 0 and now for was, now in zip(earlier.sides, self.sides, strict=True))

    def come_before(self, state: State, seconds: float) -> bool:
        """Whether any gap has closed in this state, which comes so many seconds from now."""
        least: float = min(map(mul, self._open, self._gaps(state, seconds)))
        return least < 0

    def first(self, halfway: State, end: State, seconds: float, overshoot: float) -> float:
        """Return the seconds to just short of a landing, or just past another event on the way to `end`."""
        soonest, midways, lasts = seconds, self._gaps(halfway, seconds / 2), self._gaps(end, seconds)
        for number, (gap, midway, last) in enumerate(zip(self._open, midways, lasts, strict=True)):
            if gap * last < 0:
                bend = 4 * (gap + last - 2 * midway)
                time = seconds * GrowingCurve(gap, last - gap - bend / 2, growth=bend).time_to_speed(0.0)
                landing = time * (0.99 if gap > 4 * SEEN else UNSLOWED)
                soonest = min(soonest, math.hypot(time, overshoot) if number < self._speeds else landing)
        return soonest

    def sunk(self, state: State) -> float:
        """Return the metres by which a foot that is now aloft is then under the floor."""
        deepest = 0.0
        for foot in self._aloft:
            deepest = max(deepest, -foot.clearance(state.height, state.pitch) - 2 * SINK)
        return deepest
