"""The drive of a robot that steers: for one stop, or to follow a stream of commands."""

import math
from collections.abc import Callable
from copy import copy

from brakelab.common.geometry import Pose
from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.robot.brakes import brake_law
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.path import Path
from brakelab.sim.robot.state import INSTANT, REST
from brakelab.sim.steppers.turning.adaptive_stepper import AdaptiveStepper
from brakelab.sim.steppers.turning.engine_step import MOTOR, Order, Sides
from brakelab.sim.steppers.turning.planning import order_for
from brakelab.sim.steppers.turning.run import Journey, Stance
from brakelab.sim.steppers.turning.steady_turn import lifts_a_side, steady_turn, without_slip
from brakelab.worlds import Conditions

REVERSAL = 0.05  # s between looks at whether a robot that has to reverse has stopped
CREEP = 5e-3  # m/s; a damped wheel that slides more slowly counts as locked


class Steering:
    """A command takes effect after the brake's latency. Meanwhile the robot speeds up no further than it."""

    def __init__(
        self, stances: Callable[[float], Stance], conditions: Conditions, pose: Pose, timestep: float | None
    ) -> None:
        self._timestep, self.conditions = timestep, conditions
        self.journey = Journey(stances, conditions, pose)
        self._commands = [(0.0, 0.0, 0.0)]  # (when it takes effect, speed, turn rate); the first is in force
        self._spread = self.journey.stance.left - self.journey.stance.right  # m/s between the sides per rad/s
        self._known: dict[tuple[float, float], tuple[BodyMotion, Sides] | None] = {}
        self._gaining = False  # the command in force is faster than the robot was
        self._slides, self._rethink = AdaptiveStepper(self.journey, Order((0.0, 0.0)), timestep), math.inf
        self._brake, rig = brake_law(conditions), self.journey.rig
        if (
            self._brake.damping(0.0) * CREEP
            > conditions.friction * rig.mass * GRAVITY * rig.wheels[0].radius ** 2
        ):
            self._brake = MOTOR

    def begin(self, speed: float, turn_rate: float) -> bool:
        """Start in a steady turn. Return False if the tyres cannot hold it."""
        journey, speed = self.journey, self._true(speed)
        self._face(speed)
        if not (steady := steady_turn(journey, speed, turn_rate)):
            if lifts_a_side(journey, speed, turn_rate):
                journey.topple()
            return False
        motion, sides = self._known[speed, turn_rate] = steady
        journey.jump_to(motion)
        journey.feel(0j)
        self._commands = [(0.0, speed, turn_rate)]
        self._spread = (sides[1] - sides[0]) / turn_rate if turn_rate else self._spread
        self._slides = AdaptiveStepper(
            journey, Order(sides, steady=None if self.conditions.slope else motion), self._timestep
        )
        return True

    def fork(self) -> "Steering":
        """Return a drive that goes on from here just as this one would. Forking it again resumes it."""
        fork = copy(self)
        fork.journey, fork._commands, fork._known = self.journey.fork(), [*self._commands], {**self._known}
        fork._slides = self._slides.fork(fork.journey)
        return fork

    def command(self, speed: float, turn_rate: float) -> None:
        """Ask for a speed (m/s, negative in reverse) and a turn rate (rad/s), from now on."""
        asked = (self._true(speed), turn_rate if abs(turn_rate) * self.journey.stance.radius > REST else 0.0)
        if asked != self._commands[-1][1:]:
            self._commands.append((self.time + self.conditions.latency, *asked))
            self._rethink = self.time if self._gaining else self._rethink

    def cruise(self, until: float) -> None:
        """Keep the wheel speeds that it began with. Only the pose changes, unless it scrubs on a slope."""
        journey = self.journey
        if self._timestep or (self.conditions.slope and journey.stance.scrubs and journey.motion.turn):
            self._slides.advance(until)
        else:
            journey.cruise(until)

    def advance(self, until: float) -> None:
        """Follow the commands up to a time (s), or to a fall."""
        while self.time < until - INSTANT and not self.tipped:
            end = self.follow(until)
            if self.time < end - INSTANT and not self.tipped:  # it has come to rest
                self.journey.cruise(end)

    def follow(self, until: float) -> float:
        """Follow one order until a time, or to a rest that it asks for. Return when that order would end."""
        journey, commands = self.journey, self._commands
        while len(commands) > 1 and commands[1][0] <= journey.time + INSTANT:
            del commands[0]
            self._rethink = journey.time
        if self._rethink <= journey.time + INSTANT:
            self._slides = AdaptiveStepper(journey, self._order(), self._timestep)
        end = min(until, self._rethink, commands[1][0] if len(commands) > 1 else math.inf)
        self._slides.advance(end)
        if journey.at_rest and self._slides.order.goals == (0, 0):
            journey.jump_to(journey.stance.rolling(0.0, 0.0))
        return end

    @property
    def time(self) -> float:
        """The seconds since the start."""
        return self.journey.time

    @property
    def pose(self) -> Pose:
        """Where the base link's origin is."""
        return self.journey.pose

    @property
    def path(self) -> Path:
        """The way that it came."""
        return self.journey.path

    @property
    def speed(self) -> float:
        """The origin's true speed ahead, in m/s."""
        return self.journey.motion.at(self.journey.stance.origin).real

    @property
    def turn_rate(self) -> float:
        """The body's true turn rate, in rad/s."""
        return self.journey.motion.turn

    @property
    def wheel_speeds(self) -> Sides:
        """The speeds (m/s) of the fastest driven tyre on the left, and on the right."""
        fastest = [0.0, 0.0]
        for wheel, tyre in zip(self.journey.rig.wheels, self.journey.motion.tyres, strict=True):
            if wheel.side is not None and abs(tyre) > abs(fastest[wheel.side]):
                fastest[wheel.side] = tyre
        return fastest[0], fastest[1]

    @property
    def tipped(self) -> bool:
        """Whether it has fallen over, which ends the run."""
        return self.journey.tipped

    @property
    def tilt(self) -> float:
        """How near it came to tipping: 0.5 as a side or an end lifts, 1 as it goes over."""
        return self.journey.tilt

    @property
    def parked(self) -> bool:
        """Whether the robot is at rest and told to stay so."""
        return self.journey.at_rest and self._commands[-1][1:] == (0, 0)

    @property
    def has_settled(self) -> bool:
        """Whether a scrubbing robot is in the steady turn of its last command, just as if it began there."""
        return self.journey.motion is self._slides.order.steady and len(self._commands) == 1

    def _true(self, speed: float) -> float:
        return speed * (1 + self.conditions.speed_error) if abs(speed) > REST else 0.0

    def _face(self, speed: float) -> None:
        """Stand as the robot does when it drives this way."""
        journey = self.journey
        if speed and not journey.motion.lean and (stance := journey.stances(speed)) is not journey.stance:
            journey.take(stance)

    def _aim(self, mean: float) -> tuple[float, float]:
        """Return the speed and turn rate to head for now, if the tyres' mean speed is this."""
        _, speed, turn = self._commands[0]
        self._rethink, self._gaining = math.inf, abs(speed) > abs(mean)
        if speed * mean < 0 and abs(mean) > 10 * REST:
            self._rethink = self.time + REVERSAL
            return 0.0, 0.0
        if self._gaining:
            sign = math.copysign(1, speed)
            speed = sign * max(min(sign * each[1] for each in self._commands), sign * mean, 0.0)
        return speed, turn

    def _steady(self, speed: float, turn: float) -> tuple[BodyMotion | None, Sides]:
        """Return a scrubbing robot's steady turn, if it has one, and the sides' speeds to drive at."""
        journey = self.journey
        if not (turn and journey.stance.scrubs):
            return None, without_slip(journey, speed, turn)[1]
        if (speed, turn) not in self._known:
            self._known[speed, turn] = steady_turn(journey, speed, turn)
        if found := self._known[speed, turn]:
            return found
        half = turn * self._spread / 2
        return None, (speed - half, speed + half)

    def _order(self) -> Order:
        """Return what the wheels have to do about the command in force."""
        self._face(self.speed if abs(self.speed) > 10 * REST else self._commands[0][1])
        journey, earlier, tyres = self.journey, self._slides.order, self.wheel_speeds
        if journey.stance.scrubs and abs(tyres[0] - tyres[1]) < REST:
            tyres = (sum(tyres) / 2,) * 2
        speed, turn = self._aim(sum(tyres) / 2)
        steady, goals = self._steady(speed, turn)
        still_braking = earlier.brakes and (earlier.goals == (0, 0) or earlier.goals != tyres)
        since = earlier.since if still_braking else self.time
        order = order_for(journey, self._brake, tyres, goals, since, abs(self._spread))
        order.steady = None if self.conditions.slope else steady
        self._spread = (goals[1] - goals[0]) / turn if turn else self._spread
        self._rethink = min(self._rethink, order.expires)
        return order
