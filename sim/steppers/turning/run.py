"""A run on an open floor: where the robot is, and how near it has come to tipping."""

import cmath
import math
from collections.abc import Callable
from copy import copy
from itertools import permutations

import numpy as np

from brakelab.common.geometry import Pose, Twist
from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.engine.turning_assembly import TurningAssembly
from brakelab.sim.robot.body import Overhang
from brakelab.sim.robot.motion import BodyMotion, Pair
from brakelab.sim.robot.path import Knot, Path
from brakelab.sim.robot.run_state import RunState
from brakelab.sim.robot.state import INSTANT, REST, SAME_SPEED
from brakelab.sim.robot.wheels import Wheel
from brakelab.sim.steppers.tilt import tipping_angle
from brakelab.worlds import Conditions

LONGEST_TURN = 0.5  # rad in one move; the error of the path's cubics grows with its fourth power
SLIGHT = 0.06  # rad of rocking. Held level beyond that, a loaded robot stops up to 6 mm short
ANGLED_GRIP = (
    0.15  # of rollers and steered wheels, well below their least; more saves probes of a steady turn
)
GENTLE = 0.5  # share of the grip up to which a rocking robot is held level; more is quicker, but errs longer


class Stance:
    """What follows from where the feet of an assembly are."""

    def __init__(self, robot: TurningAssembly) -> None:
        self.robot, body = robot, robot.body
        self.origin, self.radius = body.origin, body.radius
        self.kinematics = kinematics = robot.kinematics
        self.scrubs, self.track = kinematics.scrubs, kinematics.track
        self.axle = (
            0.0 if kinematics.holonomic else kinematics.centre.real
        )  # the x that does not move sideways
        self.gearing = max(kinematics.speeds(Twist(1.0)))  # the fastest tyre's m/s for 1 m/s straight ahead
        self._angle = math.nan
        # The share of `friction × weight` that its tyres surely have for a pull in any direction.
        self.sure_grip = ANGLED_GRIP
        if not (kinematics.holonomic or body.steers):
            casters = [foot.real for foot in robot.feet if foot.real != self.axle]
            wheel_load = min((x - robot.weight_x) / (x - self.axle) for x in casters)
            self.sure_grip = wheel_load / (1 + 2 * abs(self.axle) / self.track)
        elif kinematics.holonomic and len(robot.feet) == len(kinematics.places):
            self.sure_grip = self._roller_grip()
        self._no_slips = None if self.scrubs else [0.0] * len(robot.wheels)  # of tyres that roll
        self.standing = self.rolling(0j, 0.0)
        # A point is outside the feet if its product with one of these has a real part over 1.
        feet = [foot - robot.weight_x for foot in robot.feet]
        if body.between_casters:  # the trailing ones are off the floor, but catch a robot that rears up
            feet += [
                each.place for each in body.rows[-1 if robot.direction > 0 else 0].wheels(body.centre_line)
            ]
        if body.overhang:
            feet.append(complex(body.overhang.x, body.centre_line))
        self.edges = []
        for one, other in permutations(dict.fromkeys(feet), 2):
            outward = (1j * (one - other)).conjugate() / abs(one - other)
            if max((outward * (foot - one)).real for foot in feet) < 1e-9:
                self.edges.append(outward / max((outward * one).real, 1e-3))
        self.nearest_edge = max(map(abs, self.edges))  # 1/m

    def _roller_grip(self) -> float:
        """Return the `sure_grip` on driven rollers alone, if they share a pull and the weight most evenly."""
        ways = [np.array([along.real, -along.imag, around]) / abs(along) for along, around in self.gains(0.0)]
        loads = np.linalg.pinv([[1.0, foot.real, foot.imag] for foot in self.robot.feet])[0]
        return float(loads.min() / np.hypot(*np.linalg.pinv(ways)[:2]).max())

    def leading_axle(self, speed: float) -> float:
        """Return the x of the wheels that come first at this signed speed."""
        return (max if speed > 0 else min)(wheel.place.real for wheel in self.robot.wheels)

    def at_wheels(self, command: Twist) -> Twist:
        """Return the origin's command as a twist of the wheels' centre. Only rollers move that sideways."""
        offset = self.kinematics.centre - self.origin
        return command.at(offset if self.kinematics.holonomic else 1j * offset.imag)

    def moving_at(self, twist: Twist, angle: float = 0.0) -> BodyMotion:
        """Return the motion in which the tyres roll along with this twist of the wheels' centre."""
        ahead, sideways, turn = twist
        return self.rolling(complex(ahead, sideways) - 1j * turn * self.kinematics.centre, turn, angle)

    def rolling(self, velocity: complex, turn: float, angle: float = 0.0) -> BodyMotion:
        """Return the nearest motion in which no tyre slips, at this velocity of the centre of mass."""
        (velocity, turn), tyres = self.kinematics.gripping(velocity, turn, angle), []
        for along, around in self.gains(angle):  # a loop beats a comprehension in Python 3.11
            tyres.append((velocity * along).real + turn * around)
        return BodyMotion(velocity, turn, tyres, None, angle, self._no_slips)

    def gains(self, angle: float) -> list[tuple[complex, float]]:
        """Return what multiplies the velocity and the turn rate in the speed of each tyre."""
        if angle != self._angle:
            self._steer(angle)
        return self._gains

    def slips(self, motion: BodyMotion) -> list[float]:
        """Return how fast each tyre slides over the floor, in m/s. The motion must not change afterwards."""
        if motion.slips is None:
            if motion.angle != self._angle:
                self._steer(motion.angle)
            velocity, turn, motion.slips = motion.velocity, motion.turn, (slips := motion.tyres.copy())
            for number, (along, around, roller_cosine) in enumerate(self._slip_gains):
                slip = velocity * along + turn * around - slips[number]
                slips[number] = abs(slip if roller_cosine is None else slip.real * roller_cosine)
        return motion.slips

    def reversal(self, start: BodyMotion, end: BodyMotion) -> float:
        """Return the share of the way to another motion at which a tyre's slip last turns round, or 0."""
        latest, before, after = 0.0, self.slips(start), self.slips(end)
        for number, (along, around, roller_cosine) in enumerate(self._slip_gains):
            was = start.velocity * along + start.turn * around - start.tyres[number]
            now = end.velocity * along + end.turn * around - end.tyres[number]
            same_way = was.real * now.real + (0.0 if roller_cosine else was.imag * now.imag)
            if same_way < 0 and min(before[number], after[number]) > REST:
                latest = max(latest, before[number] / (before[number] + after[number]))
        return latest

    def _steer(self, angle: float) -> None:
        self._angle, wheels, headings = angle, self.robot.wheels, self.kinematics.headings(angle)
        self._slip_gains = [  # a wheel with rollers slips only along them
            (gain, 1j * wheel.place * gain, None if wheel.roller is None else math.cos(wheel.roller))
            for wheel, gain in zip(wheels, map(Wheel.gain, wheels, headings), strict=True)
        ]
        self._gains = [(along, around.real) for along, around, _ in self._slip_gains]


class TurningRun(RunState):
    """Steppers `move` it through time. The floor is even, and falls by `conditions.slope`.

    `downhill` is the direction (rad) in which it does."""

    def __init__(
        self,
        stances: Callable[[float, bool], Stance],
        conditions: Conditions,
        pose: Pose,
        downhill: float = 0.0,
    ) -> None:
        self.stances, stance = stances, stances(1.0, False)  # by the speed, and whether it has rocked
        super().__init__(stance.robot.body, conditions)
        self._load = stance.robot.deck.load(conditions)
        self._downhill = cmath.rect(GRAVITY * math.sin(math.radians(conditions.slope)), downhill)
        self._unloaded = self._leaned = 0.0
        self.rocked: float | None = None  # the `overreach` of a step on the overhang since the last move
        self.landed = False  # it has leaned onto its overhang step by step, and still rests there
        self._swung = 0j  # m by which rocking has carried the body, on the floor's axes
        self.take(stance)
        self.motion, self.heading = stance.standing, pose.heading
        start = Knot(0.0, pose.place, pose.heading, 0.0, 0.0, 0j, self.motion)
        self.path = Path([start], stance.robot.wheels, stance.origin, stance.kinematics)

    def take(self, stance: Stance) -> None:
        """Stand in this way from now on."""
        self.stance, self.robot, conditions = stance, stance.robot, self.conditions
        self.robot.set_load(self._load, conditions.friction, conditions.rolling_resistance)
        self.robot.engine.set_rolling_resistance(0.0 if self.robot.askew else conditions.rolling_resistance)
        self.robot.engine.set_grip([conditions.friction] * len(self.robot.wheels))

    def fork(self) -> "TurningRun":
        """Return one that goes on from here by itself, and whose path begins here."""
        fork = copy(self)
        fork.path = Path(self.path.knots[-1:], self.path.wheels, self.path.origin, self.path.kinematics)
        fork.take(self.stance)
        return fork

    def jump_to(self, motion: BodyMotion) -> None:
        """Change the speeds at once: to start, or to round off the last fraction of a millimetre a second."""
        velocity = motion.at(self.stance.origin) * cmath.rect(1, self.heading)
        self.motion, self.path.knots[-1] = motion, Knot(*self.path.knots[-1][:5], velocity, motion)

    @property
    def pose(self) -> Pose:
        """Where the base link's origin is."""
        return Pose.at(self.path.knots[-1].place, self.heading)

    @property
    def twist(self) -> Twist:
        """How that origin moves."""
        velocity = self.motion.at(self.stance.origin)
        return Twist(velocity.real, velocity.imag, self.motion.turn)

    @property
    def odometry(self) -> Twist:
        """The twist of the wheels' centre that the driven tyres imply."""
        kinematics = self.stance.kinematics
        return kinematics.odometry(self.motion.tyres[: len(kinematics.places)], self.motion.angle)

    @property
    def com_height(self) -> float:
        """The metres from the floor to the centre of mass of the robot and its payload."""
        return self._load.com_height

    @property
    def distance(self) -> float:
        """The metres along the origin's path."""
        return self.path.knots[-1].length

    @property
    def trace(self) -> Path:
        """The way that it came."""
        return self.path

    @property
    def pace(self) -> float:
        """The most that any corner moves, in m/s."""
        return self.motion.pace(self.body.radius)

    @property
    def at_rest(self) -> bool:
        """Whether it stands still on its feet."""
        return self.pace <= REST and not self.motion.lean

    @property
    def tilt(self) -> float:
        """From 0 to 1: half for the load that left one side or end, and half for the lean."""
        return (min(self._unloaded, 1.0) + min(self._leaned, 1.0)) / 2

    def gravity(self, heading: float) -> complex:
        """Return the pull along the floor (m/s²) in the frame of a robot at this heading."""
        return self._downhill and self._downhill * cmath.rect(1, -heading)

    def move(self, seconds: float, end: BodyMotion, midway: Pair | None = None) -> None:
        """Follow a motion that changes evenly or passes through the speeds `midway`, by Simpson's rule."""
        start, last, origin, sixth = self.motion, self.path.knots[-1], self.stance.origin, seconds / 6
        velocity, turn = midway or ((start.velocity + end.velocity) / 2, (start.turn + end.turn) / 2)
        half_turned = self.heading + sixth * (5 * start.turn + 8 * turn - end.turn) / 4
        turned = sixth * (start.turn + 4 * turn + end.turn)
        self.time, self.heading, self.motion = self.time + seconds, self.heading + turned, end
        first = last.velocity
        middle = (velocity + 1j * turn * origin) * cmath.rect(1, half_turned)
        final = end.at(origin) * cmath.rect(1, self.heading)
        place = last.place + sixth * (first + 4 * middle + final)
        length = sixth * (abs(first) + 4 * abs(middle) + abs(final))
        if self.body.overhang:
            swing = self._swing(self.body.overhang, start, end)
            place, length = place + swing, length + abs(swing)
        way = last.way + length + abs(turned) * self.stance.radius
        self.path.knots.append(Knot(self.time, place, self.heading, last.length + length, way, final, end))
        if end.lean:
            self._lean(complex(end.lean.pitch, -end.lean.roll))

    def _swing(self, overhang: Overhang, start: BodyMotion, end: BodyMotion) -> complex:
        """Return how far rocking carries the body in this move. That is undone when it next speeds up."""
        before, overreach, self.rocked = self._swung, self.rocked, None
        self.landed &= overreach is not None
        if end.lean:  # the path follows the empty body's centre of mass, but the body may swing further
            further = max(overhang.swing / overhang.pitch - self.body.com_height, 0.0)
            overreach = further * overhang.pitch * max(end.lean.pitch / overhang.pitch, 0.0)
        if not start.lean and abs(end.velocity.real) > abs(start.velocity.real) + SAME_SPEED:
            self._swung = 0j
        elif overreach and overreach * start.velocity.real > 0 and abs(overreach) > abs(before):
            self._swung = cmath.rect(overreach, self.heading)
        return self._swung - before

    def cruise(self, until: float) -> None:
        """Keep the present speeds until a time."""
        motion = self.motion
        while self.time < until - INSTANT:
            self.move(min(until - self.time, LONGEST_TURN / (abs(motion.turn) or 1e-9)), motion)

    def feel(self, rate: complex, motion: BodyMotion | None = None) -> None:
        """Note how far the load moves toward the edge of the feet, at this rate of a motion's velocity."""
        if (lean := self.motion.lean) and rate and self.body.only_rocks(lean.pitch, lean.roll):
            # The knock of an overhang that lands says nothing about tipping.
            rate *= min(self.conditions.friction * GRAVITY / abs(rate), 1.0)
        shift = self._shift(rate, motion or self.motion)
        if abs(shift) * self.stance.nearest_edge > self._unloaded:
            for edge in self.stance.edges:
                if (share := (edge * shift).real) > self._unloaded:
                    self._unloaded = share

    def overreach(self, overhang: Overhang, rate: complex, motion: BodyMotion) -> float | None:
        """Return the metres along x that rocking adds to a stop, at this rate of a motion's velocity.

        The body swings out, and the tyres slip while they take back the speed that the swing gave its weight.
        None means that it lands too hard for that, so its lean has to be followed step by step.
        """
        if self.landed:
            return 0.0
        height, friction = self._load.com_height, self.conditions.friction * self.conditions.sliding_share
        shift, span = self._shift(rate, motion), abs(overhang.x - self.stance.axle)
        # The shift at which the tyres slide, with the load that the overhang leaves them.
        most = (
            friction * height * (abs(overhang.x) - height * abs(overhang.pitch)) / (span + friction * height)
        )
        swings_a_load = abs(overhang.pitch) > SLIGHT and height > self.body.com_height + 1e-6
        if abs(shift) >= GENTLE * most or swings_a_load or not overhang.holds(shift.real, height):
            return None
        return overhang.swing + height * overhang.pitch * abs(shift) / (most - abs(shift))

    def _shift(self, rate: complex, motion: BodyMotion) -> complex:
        """Return the metres from under the centre of mass to where the floor carries the load."""
        acceleration = rate + 1j * motion.turn * motion.velocity
        return (self.gravity(self.heading) - acceleration) * self._load.com_height / GRAVITY

    def grip_used(self, motion: BodyMotion) -> float:
        """Return the share of the tyres' grip that it takes to keep a motion on its arc."""
        grip = self.conditions.friction * GRAVITY
        return abs(motion.velocity * motion.turn) / grip if grip else math.inf

    def unloads(self, acceleration: float) -> float:
        """Return the most that this acceleration (m/s²) can move the load toward an edge, as a share."""
        return acceleration / GRAVITY * self._load.com_height * self.stance.nearest_edge

    def topple(self) -> None:
        """Note that the robot goes over."""
        self._unloaded, self._leaned, self.accident = 1.0, 1.0, "tipped"

    def _lean(self, lean: complex) -> None:
        """Note the angle by which the top leans, as a vector toward the side that it leans to."""
        if not lean or self.body.only_rocks(lean.real, lean.imag):
            return
        lean = complex(self.body.past_rocking(lean.real), lean.imag)
        reach = abs(lean) / max(1e-12, *((edge * lean).real for edge in self.stance.edges))
        angle = tipping_angle(self.body, self._load.com_height, reach, math.radians(self.conditions.slope))
        self._unloaded, self._leaned = 1.0, max(self._leaned, abs(lean) / angle)
        self.accident = "tipped" if self._leaned > 1 else None
