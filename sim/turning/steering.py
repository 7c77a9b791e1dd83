"""The drive of a robot that steers: for one stop, or to follow a stream of commands."""

import math
from collections.abc import Callable

from brakelab.sim.robot.brakes import Ramp, brake_law
from brakelab.sim.robot.state import REST
from brakelab.sim.solver import GRAVITY
from brakelab.sim.turning.journey import LONGEST_TURN, Journey, Stance
from brakelab.sim.turning.orders import MOTOR, Order, Sides, Slew
from brakelab.sim.turning.pose import Path, Pose
from brakelab.sim.turning.slides import Slides
from brakelab.sim.turning.steady_turn import lifts_a_side, steady_turn
from brakelab.worlds import Conditions

REVERSAL = 0.05  # s between looks at whether a wheel that has to reverse has stopped
CREEP = 5e-3  # m/s; a damped wheel that slides more slowly counts as locked


class Steering:
    """A command takes effect after the brake's latency. Meanwhile no wheel speeds up further than it."""

    def __init__(
        self, stances: Callable[[float], Stance], conditions: Conditions, pose: Pose, timestep: float | None
    ) -> None:
        self._stances, self._timestep, self.conditions = stances, timestep, conditions
        self.journey = Journey(stances(1.0), conditions, pose)
        self._commands = [(0.0, 0.0, 0.0)]  # (when it takes effect, speed, turn rate); the first is in force
        self._spread: float | None = None  # m/s between the sides for each rad/s
        self._slides, self._rethink = Slides(self.journey, Order((0.0, 0.0)), timestep), math.inf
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
        motion, sides = steady
        journey.jump_to(motion)
        journey.feel(1j * motion.turn * motion.velocity)
        self._commands = [(0.0, speed, turn_rate)]
        self._spread = (sides[1] - sides[0]) / turn_rate if turn_rate else None
        self._slides = Slides(journey, Order(sides), self._timestep)
        return True

    def command(self, speed: float, turn_rate: float) -> None:
        """Ask for a speed (m/s, negative in reverse) and a turn rate (rad/s), from now on."""
        asked = (self._true(speed), turn_rate if abs(turn_rate) * self.journey.stance.radius > REST else 0.0)
        if asked != self._commands[-1][1:]:
            self._commands.append((self.time + self.conditions.latency, *asked))
            self._rethink = self.time if self._speeds_up() else self._rethink

    def cruise(self, until: float) -> None:
        """Keep the steady turn that it began with, in which nothing changes but the pose."""
        journey, motion = self.journey, self.journey.motion
        if self._timestep:
            return self._slides.advance(until)
        while journey.time < until - 1e-9:
            journey.move(min(until - journey.time, LONGEST_TURN / (abs(motion.turn) or 1e-9)), motion, motion)
        return None

    def advance(self, until: float) -> None:
        """Follow the commands up to a time (s), or to a fall."""
        while self.time < until - 1e-9 and not self.tipped:
            end = self.follow(until)
            if self.time < end - 1e-9 and not self.tipped:  # it has come to rest
                self.journey.move(end - self.time, self.journey.motion, self.journey.motion)

    def follow(self, until: float) -> float:
        """Follow one order until a time, or to a rest that it asks for. Return when that order would end."""
        journey, commands = self.journey, self._commands
        while len(commands) > 1 and commands[1][0] <= journey.time + 1e-9:
            del commands[0]
            self._rethink = journey.time
        if self._rethink <= journey.time + 1e-9:
            self._slides = Slides(journey, self._order(), self._timestep)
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

    def _true(self, speed: float) -> float:
        return speed * (1 + self.conditions.speed_error) if abs(speed) > REST else 0.0

    def _face(self, speed: float) -> None:
        """Stand as the robot does when it drives this way."""
        if (
            speed
            and not self.journey.motion.lean
            and (stance := self._stances(speed)) is not self.journey.stance
        ):
            self.journey.take(stance)

    def _speeds_up(self) -> bool:
        order = self._slides.order
        return order.targets(self.time) != order.goals and not all(order.slowing)

    def _sides(self, speed: float, turn: float) -> Sides:
        stance = self.journey.stance
        if turn and self._spread is None:
            spin = steady_turn(self.journey, 0.0, 1.0) if stance.scrubs else None
            self._spread = spin[1][1] - spin[1][0] if spin else stance.left - stance.right
        middle = speed + turn * (stance.origin.imag - (stance.left + stance.right) / 2)
        half = turn * (self._spread or 0.0) / 2
        return middle - half, middle + half

    def _order(self) -> Order:
        """Return what the wheels have to do about the command in force."""
        self._face(self.speed if abs(self.speed) > 10 * REST else self._commands[0][1])
        now, earlier, conditions = self.time, self._slides.order, self.conditions
        asked, goals, slowing = [self._sides(*command[1:]) for command in self._commands], [], []
        tyres, self._rethink = self.wheel_speeds, math.inf
        if self.journey.stance.scrubs and abs(tyres[0] - tyres[1]) < REST:
            tyres = (sum(tyres) / 2,) * 2
        for side, tyre in enumerate(tyres):
            goal = asked[0][side]
            if goal * tyre < 0 and abs(tyre) > 10 * REST:
                goal, self._rethink = 0.0, now + REVERSAL
            elif abs(goal) > abs(tyre):
                sign = math.copysign(1, goal)
                goal = sign * max(min(sign * each[side] for each in asked), sign * tyre, 0.0)
            goals.append(goal)
            slowing.append(not goal or abs(goal) < abs(tyre) - REST / 10)
        braked = any(earlier.slowing) and (
            earlier.goals == (0, 0) or earlier.targets(now) != tyres or earlier.targets(now) != earlier.goals
        )
        order = Order(
            (goals[0], goals[1]), self._brake, earlier.since if braked else now, (slowing[0], slowing[1])
        )
        order.rise_time = conditions.rise_time * any(slowing)
        order.slews = self._slews(order, (tyres[0] - goals[0], tyres[1] - goals[1]))
        return order

    def _slews(self, order: Order, gaps: Sides) -> tuple[Slew, ...]:
        """Return the ramps that close these gaps between the sides' speeds and their goals."""
        conditions, now = self.conditions, self.time

        def slew(left: float, right: float, rate: float, *, brakes: bool) -> tuple[Slew, ...]:
            gap, since = max(abs(left), abs(right)), order.since if brakes else now
            if not gap or rate == math.inf:
                return ()
            ramp = Ramp(0.0, rate, conditions.rise_time * brakes)
            ramp.resume(now - since, gap)
            return (Slew(ramp, since, (left / gap, right / gap)),)

        down = [gap * slowing for gap, slowing in zip(gaps, order.slowing, strict=True)]
        up = slew(gaps[0] - down[0], gaps[1] - down[1], self.journey.rig.body.max_acceleration, brakes=False)
        if math.isnan(conditions.turn_deceleration) or not all(order.slowing) or not self._spread:
            return up + slew(down[0], down[1], conditions.deceleration, brakes=True)
        mean, half = (down[0] + down[1]) / 2, (down[1] - down[0]) / 2
        turning = slew(-half, half, conditions.turn_deceleration * abs(self._spread) / 2, brakes=True)
        return slew(mean, mean, conditions.deceleration, brakes=True) + turning
