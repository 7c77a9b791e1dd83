"""The robot as it is assembled in the engine to turn, with its true track and inertia.

PyBullet's friction cone works along two axes, each scaled by the mass that the contact feels that way. Where
those masses differ, it bends the friction of a slide. So each wheel has a floor of its own, whose axes can be
turned: under a tyre that may slide, to where both feel the same mass, and else along the wheel, where the
solver is quicker. A wheel with rollers keeps only the first axis, along its roller.
"""

import cmath
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import mul
from typing import NamedTuple

from brakelab.sim.engine.bullet import pybullet
from brakelab.sim.engine.engine import GRAVITY, SINK, Engine, Motor
from brakelab.sim.engine.parts import LEVEL, SLIDER_RADIUS, WEIGHTLESS, Part
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.deck import Deck, Load
from brakelab.sim.robot.kinematics import DRIVES
from brakelab.sim.robot.motion import BodyMotion, Lean

LIFTING = 0.1  # rad/s² of roll or pitch that mean a foot is lifting; less takes solver noise for that
MOST_ITERATIONS, MOST_LEANING_ITERATIONS = 20_000, 1000  # in a step; fewer for the many short ones of a lean
AMPLE = 10  # iterations for each lightest wheel's worth of mass; a solver that needs more will not settle
SCRUBBING = 1000  # more of them, since a faint scrub builds up its friction only by its slip in each
KNUCKLE = 0.01  # a steering joint's inertia, in robot masses at the tyre. No force turns it, so any will do
HEAVY = 0.25  # robot masses that a wheel may take on with a flywheel; more saves few iterations
RIGID = 1e12  # N·m that hold a locked hinge


@dataclass(slots=True)
class WheelInputs:
    """What acts on each wheel during a step."""

    targets: list[float]  # m/s at the tyre
    torques: list[float]  # N·m, the most that the motor exerts
    flywheels: list[float]  # kg·m² added to the wheel
    sliding: Collection[int]  # the tyres that may slide. Any other's friction is true only while it grips
    drags: Sequence[float] = ()  # N·m against its rolling ahead, if the robot is `askew`


class Setting(NamedTuple):
    """How closely a step is solved."""

    tolerance: float = 1e-5  # m/s² by which an iteration may still change a speed
    capped: bool = False  # the iterations are limited to what the lightest wheel should need
    iterations: int = 0  # a fixed limit in place of that


class TurningAssembly:
    """The robot as it stands to drive ahead (`direction` 1) or back (-1), or once it has `rocked`.

    Four rigid feet can share a load in many ways. So the chassis is cut into one slice for each pair of feet,
    hinged along the floor, and each pair carries the roll of its own slice, as equal springs would make it.
    """

    def __init__(self, body: Body, deck: Deck, direction: float, *, rocked: bool = False) -> None:
        self.body, self.deck, self.direction = body, deck, direction
        rows, self.weight_x = body.stance(direction, rocked=rocked)
        self._pitch = body.overhang.pitch if rocked and body.overhang else 0.0
        line, height, spread = body.centre_line, body.com_height, sum(row.track**2 for row in rows)
        self.feet: list[complex] = []
        parts: list[Part] = []
        self._slices: list[tuple[int, float, list[int]]] = []  # each one's link, share and mounts
        self._foot_links, self._rolling_casters, motors = [], [], {}
        tyres, self._knuckles = {}, list[int]()  # the link on which each wheel stands, and those that steer
        for row in sorted(rows, key=lambda row: not row.track):
            parent = -1
            if row.track and self._slices:
                parts.append(Part(-1, (0, line, -height), 1, (1, 1, 1), (1, 0, 0), centre=(0, -line, height)))
                parent = len(parts) - 1
            left, up = (-line, 0.0) if parent >= 0 else (0.0, -height)
            if row.track or not self._slices:
                mounts = list(range(len(parts), len(parts) + len(deck.mounts)))
                parts += [Part(parent, (0, left, up + z), WEIGHTLESS, (0, 0, 0)) for z in deck.mounts]
                self._slices.append((parent, row.track**2 / spread if spread else 1.0, mounts))
            for wheel in row.wheels(line):
                y = wheel.place.imag
                self.feet.append(wheel.place)
                if row.kind == "caster":
                    self._foot_links.append(len(parts))
                    # A caster's spin resists a change of speed as would a mass that it carries itself.
                    self._rolling_casters += [len(parts)] if row.inertia else []
                    mass, at = row.inertia / row.radius**2, (row.x, left + y, up + SLIDER_RADIUS)
                    parts.append(Part(parent, at, mass + WEIGHTLESS, (0, 0, 0), radius=SLIDER_RADIUS))
                    continue
                hub = Part(parent, (row.x, left + y, up + row.radius), WEIGHTLESS, (0, 0, 0))
                if wheel.steers:
                    self._knuckles.append(len(parts))
                    parts.append(
                        hub._replace(inertia=(0, 0, KNUCKLE * body.mass * row.radius**2), axis=(0, 0, 1))
                    )
                    hub = hub._replace(parent=len(parts) - 1, position=(0, 0, 0))
                motors[wheel] = Motor([len(parts)], row.radius)
                parts.append(hub._replace(inertia=(0, row.inertia, 0), axis=(0, 1, 0), heading=wheel.heading))
                if (
                    wheel.heading
                ):  # its tyre stays square with the robot, since only that keeps one friction axis
                    parts.append(
                        Part(len(parts) - 1, (0, 0, 0), WEIGHTLESS, (0, 0, 0), heading=-wheel.heading)
                    )
                parts[-1] = parts[-1]._replace(radius=row.radius, grip=1.0)
                tyres[wheel] = len(parts) - 1
                self._foot_links.append(tyres[wheel])
        if body.overhang and not rocked:
            at = (body.overhang.x, line, body.overhang.clearance + SLIDER_RADIUS - height)
            parts.append(Part(-1, at, WEIGHTLESS, (0, 0, 0), radius=SLIDER_RADIUS))
        # All but the casters. The driven ones come first, so that they have their numbers in a command.
        self.wheels = sorted(motors, key=lambda wheel: wheel.kind != "driven")
        self._hinges = [link for link, _, _ in self._slices[1:]]
        motor_list = [motors[wheel]._replace(tyre=tyres[wheel]) for wheel in self.wheels]
        self.engine = engine = Engine(body.mass, parts, motor_list, self._hinges)
        self.kinematics, self._angle = DRIVES[body.drive](self.wheels, body.lock), math.nan
        # PyBullet's rolling friction is true only for wheels that all face one way.
        self.askew, self._tyres = (
            any(each.heading or each.steers for each in self.wheels),
            [*map(tyres.get, self.wheels)],
        )
        self._steered = [self.wheels.index(wheel) for wheel in tyres if wheel.steers]
        self._floors = [engine.own_floor(tyres[wheel]) for wheel in self.wheels]
        self._aims = [0.0] * len(self.wheels)
        self._aimed_for: object = None
        self._set_for: object = None
        for wheel, floor in zip(self.wheels, self._floors, strict=True):
            if wheel.roller is not None:
                engine.aim_friction(floor, wheel.heading + wheel.roller)
                engine.change(tyres[wheel], anisotropicFriction=(1, 0, 0))
        self._flywheels = [0.0] * len(self.wheels)
        self._fit_flywheels(self._flywheels)
        self.torques: Sequence[float] = ()  # N·m that each motor exerted in the last step
        casters = (parts[link] for link in self._rolling_casters)
        self._caster_yaw = sum(each.mass * math.hypot(*each.position[:2]) ** 2 for each in casters)
        reach = max(abs(foot) for foot in self.feet)
        self.own_inertia = [max(each / body.mass, 0.01 * reach**2) for each in body.inertia]  # of each kg
        self._levers = [max(abs(foot.imag) for foot in self.feet), max(abs(foot.real) for foot in self.feet)]
        self._steadying = (0.0, 0.0)  # kg·m² of roll and pitch inertia added while it is level
        self._carry(Load.on(body, 0.0, 0.0))
        self._hinges_locked = self._leaned = False
        self.standing = Lean(height - SINK)
        self._weigh_slices()

    def _carry(self, load: Load) -> None:
        self._load, self.mass = load, self.body.mass + load.payload
        if self._pitch:  # it is held level, but the lean moves its weight from the wheels toward the overhang
            self.weight_x = max(load.com_height - self.wheels[0].radius, 0.0) * math.sin(self._pitch)
        # Between a motor and a tyre, the solver passes only a wheel's worth of momentum in each iteration. So
        # a wheel that keeps to its target is made `heavy`, by an inertia (kg·m²) that leaves half of its
        # slice's roll inertia.
        roll = min(self.inertia[:2]) if self.askew else self.inertia[0]
        self.largest_flywheel = min(share for _, share, _ in self._slices) * roll / 4
        self.heavy = [
            min(HEAVY * self.mass * wheel.radius**2 - wheel.inertia, self.largest_flywheel)
            for wheel in self.wheels
        ]
        # The share of a heavy wheel's inertia that is its own.
        self.light = [
            each.inertia / (each.inertia + more) for each, more in zip(self.wheels, self.heavy, strict=True)
        ]

    def _weigh_slices(self) -> None:
        """Share the empty robot among the slices."""
        body, spin = self.body, sum(wheel.inertia for wheel in self.wheels)
        roll, pitch, yaw = (body.mass * each for each in self.own_inertia)
        more_roll, more_pitch = (0.0, 0.0) if self._leaned else self._steadying
        chassis = (roll + more_roll, max(pitch - spin, pitch / 100) + more_pitch, yaw)
        for link, share, _ in self._slices:
            self.engine.change(
                link, share * body.mass, localInertiaDiagonal=[share * each for each in chassis]
            )

    @property
    def inertia(self) -> list[float]:
        """The inertia in roll, pitch and yaw, in kg·m². A payload is spread as the robot's own mass is."""
        return [self.mass * each for each in self.own_inertia]

    def set_load(self, load: Load, friction: float, rolling_resistance: float) -> None:
        """Put on a payload, and resist the casters that roll with this share of their load.

        A sliding wheel's friction moves load between the wheels. On a tall robot it moves more than it was
        given, and the solver never settles. More inertia in roll and pitch cures that, and shares the load
        out sooner on any robot. A level robot does not feel it.
        """
        if (load, friction, rolling_resistance) == self._set_for:
            return
        self._set_for = load, friction, rolling_resistance
        if load != self._load:
            roll, _, yaw = self.own_inertia
            pitch = self.body.pitch_inertia / self.body.mass  # as in a straight stop
            for _, share, mounts in self._slices:
                for link, (whole, offset) in zip(mounts, self.deck.split(load), strict=True):
                    mass = share * whole
                    inertia = (mass * (roll - offset**2), mass * (pitch - offset**2), mass * yaw)
                    self.engine.change(link, mass + WEIGHTLESS, localInertiaDiagonal=inertia)
            self._carry(load)
        roll, pitch = (
            self.mass * max(max(2 * friction * load.com_height, lever) * lever - own, 0.0)
            for lever, own in zip(self._levers, self.own_inertia, strict=False)
        )
        if (roll, pitch) != self._steadying:
            self._steadying = roll, pitch
            self._weigh_slices()
        for link in self._rolling_casters:
            self.engine.change(link, lateralFriction=rolling_resistance)

    def step(
        self, seconds: float, start: BodyMotion, inputs: WheelInputs, gravity: complex, setting: Setting
    ) -> BodyMotion:
        """Take one step, with `gravity` (m/s²) along the floor. The result has a `lean` if a foot lifts."""
        if start.lean:
            return self._step_with(seconds, start, inputs, gravity, setting, locked=True)
        after = self._step_with(seconds, start, inputs, gravity, setting, locked=False)
        if not (after.lean and self._hinges):
            return after
        # One slice would tip, but the rest may hold it up. Then the robot stands on its other feet.
        robot, client = self.engine.robot, self.engine.client
        states = pybullet.getLinkStates(robot, self._foot_links, 1, 0, client)
        rises = [state[6][2] for state in states]
        lifted = self._foot_links[rises.index(max(rises))]
        self.engine.set_touching(lifted, touches=False)
        after = self._step_with(seconds, start, inputs, gravity, setting, locked=True)
        # A foot that is put back goes last in the solver's order. Restore the order, which sways results.
        for foot in self._foot_links[self._foot_links.index(lifted) :]:
            self.engine.set_touching(foot)
        return after

    def _step_with(
        self,
        seconds: float,
        start: BodyMotion,
        inputs: WheelInputs,
        gravity: complex,
        setting: Setting,
        *,
        locked: bool,
    ) -> BodyMotion:
        engine = self.engine
        if inputs.flywheels != self._flywheels:
            self._fit_flywheels(inputs.flywheels)
        if locked != self._hinges_locked:
            self._lock_hinges(locked=locked)
        down = math.sqrt(GRAVITY**2 - abs(gravity) ** 2) if gravity else GRAVITY
        engine.set_gravity((gravity.real, gravity.imag, -down))
        if self.weight_x:
            engine.apply_torque(-1, (0, self.mass * down * self.weight_x, 0))
        self._put(start)
        if self._knuckles:
            self._steer(start.angle)
        if not self.kinematics.holonomic:
            self._aim_friction(start.angle, inputs.sliding)
        if inputs.drags:
            headings = self.kinematics.headings(start.angle)
            for motor, heading, drag in zip(engine.motors, headings, inputs.drags, strict=True):
                torque = -1j * cmath.rect(drag, heading)
                engine.apply_torque(motor.joints[0], (torque.real, torque.imag, 0))
        engine.set_solver(setting.iterations or self._most_iterations(setting), setting.tolerance)
        engine.step(seconds, inputs.targets, inputs.torques)

        (x, y, rise), (about_x, about_y, turn) = engine.velocity()
        _, spins, _, self.torques = zip(*engine.joint_states(), strict=True)
        tyres, tumble = [*map(mul, spins, engine.radii)], complex(about_x, about_y)
        after, hinged = BodyMotion(complex(x, y), turn, tyres, None, start.angle), spins[len(tyres) :]
        if start.lean or sum(map(abs, hinged), abs(tumble)) > LIFTING * seconds:
            (_, _, height), orientation = engine.pose()
            roll, pitch, _ = pybullet.getEulerFromQuaternion(orientation)
            after.lean = Lean(height, roll, pitch, rise, tumble)
        return after

    def _put(self, start: BodyMotion) -> None:
        engine, lean = self.engine, start.lean or self.standing
        if self._leaned and not start.lean:
            engine.forget_contacts()
        if self._leaned != bool(start.lean):
            self._leaned = bool(start.lean)
            self._weigh_slices()
        engine.place(lean.height, pybullet.getQuaternionFromEuler((*lean[1:3], 0)) if start.lean else LEVEL)
        linear, tumble = (start.velocity.real, start.velocity.imag, lean.rise), lean.tumble
        engine.set_speeds(linear, (tumble.real, tumble.imag, start.turn), start.tyres)

    def loads(self) -> list[float]:
        """Return the newtons that each wheel carried in the last step."""
        contacts = pybullet.getContactPoints(self.engine.robot, physicsClientId=self.engine.client)
        return [sum(each[9] for each in contacts if each[3] == tyre) for tyre in self._tyres]

    def _steer(self, angle: float) -> None:
        if angle != self._angle:
            self._angle, headings = angle, self.kinematics.headings(angle)
            self._headings = [[headings[number]] for number in self._steered]
        robot, still = self.engine.robot, [[0.0]] * len(self._knuckles)
        pybullet.resetJointStatesMultiDof(robot, self._knuckles, self._headings, still, self.engine.client)

    def _aim_friction(self, angle: float, sliding: Collection[int]) -> None:
        """Turn each floor's friction axes along its wheel, or to where a sliding tyre feels both alike."""
        wanted = angle, sliding and (sliding, self._flywheels, self._load, self._steadying, self._leaned)
        if wanted == self._aimed_for:
            return
        self._aimed_for, aims = wanted, self.kinematics.headings(angle)
        if sliding:
            (roll, pitch, yaw), height = self.inertia, self._load.com_height
            more_roll, more_pitch = (0.0, 0.0) if self._leaned else self._steadying
            taken = sum(min(each, self.largest_flywheel) for each in self._flywheels)
            roll, pitch = roll + more_roll + self._load.apart - taken, pitch + more_pitch + self._load.apart
            for number in sliding:
                wheel, way = self.wheels[number], cmath.rect(1, aims[number])
                # Each way in which the tyre can give adds its lever, squared as a vector, over its inertia.
                rim = wheel.radius * way
                give = rim**2 / (wheel.inertia + self._flywheels[number])
                give += (height - rim * way.real) ** 2 / pitch + (1j * height - rim * way.imag) ** 2 / roll
                give -= wheel.place**2 / (yaw + self._caster_yaw)
                aims[number] = cmath.phase(give) / 2 + math.pi / 4
        for floor, aim, old in zip(self._floors, aims, self._aims, strict=True):
            if aim != old:
                self.engine.aim_friction(floor, aim)
        self._aims = aims

    def _most_iterations(self, setting: Setting) -> int:
        if self._leaned:
            return MOST_LEANING_ITERATIONS
        ample = (SCRUBBING if self.kinematics.scrubs else 100) + int(AMPLE * self.mass / self._lightest)
        return min(ample, MOST_ITERATIONS) if setting.capped else MOST_ITERATIONS

    def _fit_flywheels(self, flywheels: list[float]) -> None:
        self._lightest = math.inf  # kg that a wheel's spin is worth at its tyre
        for number, wheel in enumerate(self.wheels):
            inertia = wheel.inertia + (added := flywheels[number])
            if added != self._flywheels[number]:
                # Taking as much from the roll inertia cancels the flywheel's gyroscopic torque.
                roll, hub = -min(added, self.largest_flywheel), self.engine.joints[number]
                self.engine.change(hub, localInertiaDiagonal=(roll, inertia, 0))
            self._lightest = min(self._lightest, inertia / wheel.radius**2 + WEIGHTLESS)
        self._flywheels = flywheels

    def _lock_hinges(self, *, locked: bool) -> None:
        for hinge in self._hinges:
            pybullet.setJointMotorControl2(
                self.engine.robot,
                hinge,
                pybullet.VELOCITY_CONTROL,
                force=locked * RIGID,
                physicsClientId=self.engine.client,
            )
        self._hinges_locked = locked
