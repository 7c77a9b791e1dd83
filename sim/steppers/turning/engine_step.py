"""What the wheels of each side are told to do. Only an `Order` reads the brake's law."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from brakelab.sim.engine.engine import GRAVITY, PROBE
from brakelab.sim.engine.turning_assembly import ASKEW, SQUARE, Pushes, Setting
from brakelab.sim.robot.brakes import Constant, Ramp, TorqueLaw
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import SAME_SPEED
from brakelab.sim.steppers.turning.run import Journey
from brakelab.worlds.schema import MAX_TORQUE

Sides = tuple[float, float]  # m/s at the left tyres and at the right ones
MOST_RETAKES = 8
MOTOR = Constant(MAX_TORQUE)


GRIPPING, SLIDING = Setting(SQUARE, [0.5], hurried=True), Setting(ASKEW, [0.001])


class Slew(NamedTuple):
    """A ramp down to nothing, which came on at the time `since`. Each side's target has a share of it."""

    ramp: Ramp
    since: float
    shares: Sides


@dataclass(slots=True)
class Order:
    """Each side heads for its goal. While it is faster than that, it has only the torque of `brake`."""

    goals: Sides
    brake: TorqueLaw = field(default_factory=lambda: MOTOR)
    since: float = 0.0  # s; when the brake came on
    brakes: bool = False  # some wheel is to slow down
    slews: tuple[Slew, ...] = ()
    rise_time: float = 0.0
    steady: BodyMotion | None = None  # what the goals lead to, where the engine has found that
    expires: float = math.inf  # s; when to think again
    _asked: dict[float, Sides] = field(default_factory=dict)

    @property
    def is_constant(self) -> bool:
        """Whether the motors' limits and targets never change."""
        return type(self.brake) is Constant and not self.slews

    def targets(self, time: float) -> Sides:
        """Return the speeds that are asked for at this time."""
        if not self.slews:
            return self.goals
        if time not in self._asked:
            left, right = self.goals
            for ramp, since, shares in self.slews:
                if (rest := ramp.course(time - since).speed) > 0:
                    left, right = left + rest * shares[0], right + rest * shares[1]
            self._asked[time] = left, right
        return self._asked[time]

    def next_change(self, time: float) -> float:
        """Return when the brake has risen or a ramp ends, whichever comes next."""
        changes = [self.since + self.rise_time, *(slew.since + slew.ramp.duration for slew in self.slews)]
        return min([each for each in changes if each > time + 10 * PROBE], default=math.inf)

    def law(self, side: int, tyre: float) -> TorqueLaw:
        """Return what limits the motor of a wheel on this side, at this speed."""
        goal = self.goals[side]
        return self.brake if not goal or abs(tyre) > abs(goal) + SAME_SPEED else MOTOR

    def step(
        self,
        journey: Journey,
        start: BodyMotion,
        ahead: float,
        seconds: float,
        setting: Setting,
        turned: float = 0.0,
    ) -> BodyMotion:
        """Step the engine from this motion, `ahead` s from now, when the robot has `turned` (rad) further.

        A robot between casters that would rear up takes the step on its trailing ones.
        """
        end = self._step(journey, start, ahead, seconds, setting, turned)
        if end.lean and not start.lean and journey.rig.body.plan.wheel_load:
            leading = journey.stance
            journey.take(journey.stances(-leading.rig.direction))
            caught = self._step(journey, start, ahead, seconds, setting, turned)
            journey.take(leading)
            return end if caught.lean else caught
        return end

    def _step(
        self,
        journey: Journey,
        start: BodyMotion,
        ahead: float,
        seconds: float,
        setting: Setting,
        turned: float,
    ) -> BodyMotion:
        """Step the engine on the present stance.

        Some of the engine's settings depend on how the step ends. They are guessed, and the step is taken
        again until the guesses hold: which wheels keep to their target, which slide, and how fast a damped
        one turns.
        """
        rig, conditions, time = journey.rig, journey.conditions, journey.time + ahead
        before, after = self.targets(time), self.targets(time + seconds)
        gravity = journey.gravity(journey.heading + turned)
        least, share = 5 * setting.tolerance * max(seconds, PROBE), conditions.sliding_share
        targets = [0.0 if wheel.side is None else after[wheel.side] for wheel in rig.wheels]
        tracked = {
            number
            for number, wheel in enumerate(rig.wheels)
            if wheel.side is not None and abs(start.tyres[number] - before[wheel.side]) < SAME_SPEED
        }
        sliding = _sliding(journey, start, 1e-3) if share < 1 else set()
        shares = setting.wheel_shares
        expected, elapsed = start.tyres, time + seconds / 2 - self.since
        for _ in range(MOST_RETAKES):
            if conditions.rolling_resistance:  # on a locked wheel it would vie with the brake
                locked = frozenset(number for number in tracked if not targets[number])
                rig.set_rolling_resistance(conditions.rolling_resistance, locked)
            if share < 1:
                rig.set_grip(
                    [conditions.friction * share ** (each in sliding) for each in range(len(targets))]
                )
            pushes, tyres, dampers = Pushes(targets, [], []), [], []
            for number, wheel in enumerate(rig.wheels):
                tyre, torque, damper, radius = start.tyres[number], 0.0, 0.0, wheel.radius
                guess = targets[number] if number in tracked else expected[number]
                if wheel.side is not None:
                    law = self.law(wheel.side, tyre)
                    torque = law.torque(abs(guess), radius, elapsed)
                    if type(law) is not Constant and number not in tracked:
                        damper = (law.torque(abs(guess) + 1, radius, elapsed) - torque) / radius  # N·s/m
                flywheel = damper * radius**2 * seconds
                if number in tracked and not start.lean:
                    heavy = shares[number % len(shares)] * rig.mass * radius**2
                    flywheel = min(heavy - wheel.inertia, rig.largest_flywheel)
                # A flywheel that already turns as the wheel will changes no impulse, but steadies damping.
                tyres.append(guess + (tyre - guess) * wheel.inertia / (wheel.inertia + flywheel))
                pushes.torques.append(torque)
                pushes.flywheels.append(flywheel)
                dampers.append(damper)
            end = rig.step(
                seconds,
                BodyMotion(start.velocity, start.turn, tyres, start.lean),
                pushes,
                gravity,
                setting,
            )

            # A probe that slips is of no use, so it need not tell exactly whether the motors kept up.
            near = least + max(journey.stance.slips(end)) / 10 if setting is GRIPPING else least
            kept = {number for number in tracked if abs(end.tyres[number] - targets[number]) < near}
            broke = _sliding(journey, end, 10 * least) - sliding if share < 1 and not end.lean else set()
            misjudged = any(dampers) and any(
                damper * abs(found - guess) > 0.02 * rig.mass * GRAVITY
                for damper, found, guess in zip(dampers, end.tyres, expected, strict=True)
            )
            if kept == tracked and not (broke or misjudged):
                break
            tracked, sliding, expected = kept, sliding | broke, end.tyres if misjudged else expected
        for number, wheel in enumerate(rig.wheels):
            if wheel.side is not None and abs(end.tyres[number] - targets[number]) < least:
                end.tyres[number] = targets[number]
        return end


def _sliding(journey: Journey, motion: BodyMotion, least: float) -> set[int]:
    return {number for number, slip in enumerate(journey.stance.slips(motion)) if slip > least}
