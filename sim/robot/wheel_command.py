"""What the driven wheels are told to do. Only a stepper's `step` reads the torque's law in it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from brakelab.sim.robot.brakes import MOTOR, Constant, Ramp, TorqueLaw
from brakelab.sim.robot.forecast import SpeedCurve
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import INSTANT, REST, SAME_SPEED

PASSED = 1e-5  # s; a change so near counts as past, since a leap is confirmed a few microseconds from its end


class SteeringRamp(NamedTuple):
    """The steering turns steadily from a `start` to a `goal` (rad), between two times (s)."""

    start: float
    goal: float
    since: float
    end: float
    shares: Callable[[float], list[float]]  # of the traction for each driven tyre, at an angle

    def angle(self, time: float) -> float:
        """Return the angle at a time."""
        return self.goal + (self.start - self.goal) * max((self.end - time) / (self.end - self.since), 0.0)

    def shared(self, speeds: Sequence[float], time: float) -> list[float]:
        """Return tyre speeds that suit the `start`, as a differential shares them out at a time."""
        traction = sum(speeds) / len(speeds)
        return [traction * share for share in self.shares(self.angle(time))]


@dataclass(slots=True)
class WheelCommand:
    """Each tyre heads for its goal: at once, or along the sum of the `ramps`."""

    goals: Sequence[float]  # m/s at each driven tyre. In a straight run, one goal stands for them all
    law: TorqueLaw  # limits the motors
    since: float = 0.0  # s; when the law came on
    rise_time: float = 0.0  # s from then in which the law and the ramps grow
    ramps: tuple[Ramp, ...] = ()

    # A straight run has carried it out once:
    low: float = -REST  # the chassis has slowed to so many m/s,
    high: float = math.inf  # or sped up to so many,
    until_falling: bool = False  # or, if this is set, falls back from a nose dive,
    until_rolling: bool = False  # or, if this is set, rolls at the goal on tyres that all grip.
    # A turning run has once it is in this motion, if the engine has found one that the goals lead to.
    steady: BodyMotion | None = None
    steering: SteeringRamp | None = None  # without one, steered wheels hold their angle

    varies: bool = field(init=False)  # the torque may change with speed or time
    _targets: dict[float, Sequence[float]] = field(init=False)  # by time, since a step asks many times

    def __post_init__(self) -> None:
        self.varies, self._targets = type(self.law) is not Constant, {}

    @property
    def limit(self) -> float | None:
        """The torque (N·m) of every motor, if that is the same at any speed and time."""
        same = self.law is MOTOR or not any(self.goals)
        return self.law.limit if same and type(self.law) is Constant else None

    def law_for(self, wheel: int, tyre: float) -> TorqueLaw:
        """Return what limits a steering wheel at this speed (m/s): the law to slow it, and else nothing."""
        goal = self.goals[wheel]
        return self.law if not goal or abs(tyre) > abs(goal) + SAME_SPEED else MOTOR

    def targets(self, time: float) -> Sequence[float]:
        """Return the speed (m/s) that is asked of each tyre at this time."""
        if not (self.ramps or self.steering):
            return self.goals
        if time not in self._targets:
            targets = self.goals
            for ramp in self.ramps:
                if (rest := ramp.speed(time)) > 0:
                    targets = [each + rest * share for each, share in zip(targets, ramp.shares, strict=True)]
            self._targets[time] = self.steering.shared(targets, time) if self.steering else targets
        return self._targets[time]

    def angle(self, time: float, held: float) -> float:
        """Return the steering angle (rad) at this time, or the one that is `held`."""
        return self.steering.angle(time) if self.steering else held

    def moving_target(self, time: float) -> SpeedCurve | None:
        """Return how the speed asked of a straight run goes on from this time, or None if it is the goal."""
        if not self.ramps or (curve := self.ramps[0].curve(time)).speed <= SAME_SPEED:
            return None
        curve.speed += self.goals[0]
        return curve

    def growth_left(self, time: float) -> float:
        """Return the seconds for which the brake still rises."""
        left = self.since + self.rise_time - time
        return left if left > INSTANT else 0.0

    def next_change(self, time: float) -> float:
        """Return when the brake has risen or a ramp ends, whichever comes next."""
        changes = [self.since + self.rise_time, *(ramp.end for ramp in self.ramps)]
        changes += [self.steering.end] if self.steering else []
        return min([each for each in changes if each > time + PASSED], default=math.inf)
