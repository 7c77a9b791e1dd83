"""The robot as it is assembled in the engine to drive straight at a wall: seen from the side, on axles."""

import cmath
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from brakelab.sim.engine.bullet import pybullet
from brakelab.sim.engine.engine import GRAVITY, PROBE, SINK, Engine, Motor, Spins
from brakelab.sim.engine.parts import LEVEL, SLIDER_RADIUS, WEIGHTLESS, Part
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.deck import Deck, Load
from brakelab.sim.robot.state import SAME_RATE, Speeds

WALL_HALF_SIZE = 50.0  # m; too thick to jump
ITERATIONS = 2000, 100_000  # the solver may take in one step: for a light robot, and for the heaviest
FAR = 10.0  # m/s beyond a target; so far that no motor gets there in one step
UNLIMITED = 1e15  # N·m
SEEN = 2e-5  # m from the floor within which even an engine without foresight stops a foot
MOST_FEEDBACK = 0.4  # of a wheel's load on itself, through its friction; at 1 the solver never settles


class Foot(NamedTuple):
    """A wheel or a slider. Its `hub` is measured from the level chassis's centre, as ahead + up·j metres."""

    hub: complex
    radius: float

    def arm(self, pitch: float) -> complex:
        """Return the way from the chassis's centre to the hub at this pitch."""
        return self.hub * cmath.rect(1.0, -pitch)

    def clearance(self, height: float, pitch: float) -> float:
        """Return the gap to the floor, with the chassis's centre at this height."""
        return height + self.arm(pitch).imag - self.radius


class Snapshot(NamedTuple):
    """The robot's state as PyBullet reports it, for taking a step again."""

    pose: Any
    velocity: Any
    angles: list[list[float]]  # of each joint
    spins: Spins

    @property
    def pitch(self) -> float:
        """The pitch in radians, nose down."""
        _, (_, tilt, _, w) = self.pose
        return 2 * math.atan2(tilt, w)


class StraightAssembly:
    """Left and right do just the same, so a `folded` robot has one wheel for each pair, at half the cost.

    With `foresight` the engine slows any near foot that would land within a step. A stride lands it itself.
    """

    def __init__(self, body: Body, deck: Deck, *, folded: bool, foresight: bool) -> None:
        self.body, self._deck, (mass, centre_x, centre_z) = body, deck, body.chassis
        self._axles = [axle.folded() for axle in body.axles] if folded else body.axles
        # Track, roll and yaw take no part in a straight stop, so they are chosen for the solver to converge.
        half_track = max(deck.highest_centre, body.wheelbase / 2)
        self._upright = half_track**2 / 2  # the inertia of each kilogram in roll and in yaw
        parts, motors = list[Part](), list[Motor]()
        self._pivots: list[int] = []
        for number, axle in enumerate(self._axles):
            parent, x, z = -1, axle.x - centre_x, axle.radius - centre_z
            if axle.track and any(earlier.track for earlier in self._axles[:number]):
                # Four rigid feet can share a load in many ways. A pivot leaves one: left equals right.
                parts.append(Part(-1, (x, 0, z), WEIGHTLESS, (body.mass * self._upright, 0, 0), (1, 0, 0)))
                parent, x, z = len(parts) - 1, 0, 0
                self._pivots.append(parent)
            joints = list(range(len(parts), len(parts) + axle.count))
            motors.append(Motor(joints, axle.radius, body.axles[number].count // axle.count))
            inertia = (axle.inertia / 2, axle.inertia, axle.inertia / 2)
            for y in (half_track, -half_track) if axle.track else (0.0,):
                # Contact friction is the product of both bodies' values, so tyres have 1.
                parts.append(Part(parent, (x, y, z), axle.mass, inertia, (0, 1, 0), axle.radius, 1.0))
        sliders = [(x, 0.0) for x in body.sliders]  # each one's x and its gap to the floor
        sliders += [(body.overhang.x, body.overhang.clearance)] if body.overhang else []
        for x, gap in sliders:
            position = (x - centre_x, 0, SLIDER_RADIUS + gap - centre_z)
            parts.append(Part(-1, position, WEIGHTLESS, (0, 0, 0), radius=SLIDER_RADIUS))
        self._mounts = range(len(parts), len(parts) + len(deck.mounts))
        parts += [Part(-1, (-centre_x, 0, z - centre_z), WEIGHTLESS, (0, 0, 0)) for z in deck.mounts]
        half_sizes = (body.front - body.rear) / 2, body.width / 2, body.height / 2
        middle = (body.front + body.rear) / 2 - centre_x, 0, body.height / 2 - centre_z

        self.engine = engine = Engine(mass, parts, motors, self._pivots, (half_sizes, middle))
        # Each iteration passes only a wheel's worth of momentum from a gripping tyre to its brake.
        wheels_worth = (body.mass + deck.heaviest) / min(axle.spin_mass for axle in body.braked)
        engine.set_solver(round(min(max(4 * wheels_worth, ITERATIONS[0]), ITERATIONS[1])))
        # Ample sideways grip keeps the solver's sideways forces from using up the friction cone.
        pybullet.changeDynamics(
            engine.floor, -1, anisotropicFriction=(1, 10, 1), physicsClientId=engine.client
        )
        if not foresight:
            pybullet.changeDynamics(
                engine.floor, -1, contactProcessingThreshold=SEEN, physicsClientId=engine.client
            )
        self._wall = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=[WALL_HALF_SIZE] * 3, physicsClientId=engine.client
        )

        self._centre_z, self.standing_height = centre_z, centre_z - SINK
        self.bumper = body.front - centre_x  # m ahead of the chassis's centre
        feet = [(axle.x, 0.0, axle.radius) for axle in body.axles] + [
            (*each, SLIDER_RADIUS) for each in sliders
        ]
        self.feet = [Foot(complex(x - centre_x, gap + radius - centre_z), radius) for x, gap, radius in feet]
        self.level_feet = self.feet[: len(body.feet)]  # all but the overhang
        self.wheels = self.feet[: len(body.axles)]
        self.still = Speeds(0.0, [0.0] * len(body.axles))
        self._rolls = any(axle.track for axle in self._axles)
        self._load, self._roll_share = Load.on(body, 0.0, 0.0), math.nan
        self._flywheels: dict[int, float] = {}  # kg·m² added to each wheel, by axle
        self._slope, self._moved = math.nan, True
        self._placed: Any = None  # the pose, until a step moves it
        self._just_set: tuple[Any, Spins] | None = None  # the velocity and spins, until a step

    def set_load(self, load: Load, slope: float, friction: float) -> None:
        """Set the payload and the slope (degrees), and lower the roll inertia to suit this much friction.

        A sliding wheel's friction can take load off that wheel. Where it takes more than it was given, the
        solver swings between too much load and none. With less roll inertia it moves load in smaller steps.
        """
        if slope != self._slope:
            self._slope, angle = slope, math.radians(slope)
            self.engine.set_gravity((GRAVITY * math.sin(angle), 0, -GRAVITY * math.cos(angle)))
        share = MOST_FEEDBACK / max(friction * load.feedback, MOST_FEEDBACK) if self._rolls else 1.0
        if share == self._roll_share and load == self._load:
            return
        change, upright, pitch = self.engine.change, self._upright, self.body.pitch_inertia / self.body.mass
        if share != self._roll_share:
            self._set_chassis(share)
        for link, (mass, offset) in zip(self._mounts, self._deck.split(load), strict=True):
            spread = mass * offset**2  # inertia that a mount has only by lying away from the payload
            roll = mass * share * upright - spread - load.apart / len(self._mounts)
            change(
                link, mass + WEIGHTLESS, localInertiaDiagonal=(roll, mass * pitch - spread, mass * upright)
            )
        for pivot in self._pivots:
            change(pivot, localInertiaDiagonal=((self.body.mass + load.payload) * share * upright, 0, 0))
        self._load, self._roll_share = load, share
        if self._flywheels:
            self._fit_flywheels([])

    def _set_chassis(self, roll_share: float, lent: float = 0.0) -> None:
        body, upright = self.body, self.body.mass * self._upright
        inertia = (roll_share * upright, body.pitch_inertia - lent, upright)
        self.engine.change(-1, body.chassis[0], localInertiaDiagonal=inertia)

    def _fit_flywheels(self, fitted: list[int]) -> None:
        """Move up to half of the loaded chassis's pitch inertia into these axles' wheels, and no others."""
        body, self._flywheels, lent = self.body, {}, 0.0
        mass = (body.mass + self._load.payload) / sum(axle.count for axle in self._axles if axle.braked)
        for number, axle in enumerate(self._axles):
            extra = (number in fitted) * mass * min(axle.radius**2, body.pitch_inertia / body.mass / 2)
            inertia = (axle.inertia / 2, axle.inertia + extra, axle.inertia / 2)
            for wheel in self.engine.motors[number].joints:
                self.engine.change(wheel, localInertiaDiagonal=inertia)
            if extra:
                self._flywheels[number] = extra
            lent += extra * axle.count
        self._set_chassis(self._roll_share, lent)

    def stand(self) -> None:
        """Put the robot level at the origin, with no memory of what came before."""
        if self._moved:
            self.engine.forget_contacts()
        self.engine.place(self.standing_height)
        self._placed, self._moved, self._just_set = ((0, 0, self.standing_height), LEVEL), False, None

    def place(self, height: float, pitch: float) -> None:
        """Put the chassis's centre at this height over the origin, at this pitch."""
        self.engine.place(height, orientation := (0, math.sin(pitch / 2), 0, math.cos(pitch / 2)))
        self._placed, self._moved, self._just_set = ((0, 0, height), orientation), True, None

    def set_speeds(self, speeds: Speeds) -> None:
        """Set the robot moving straight ahead."""
        linear, angular = (speeds.forward, 0, speeds.rise), (0, speeds.pitch_rate, 0)
        self._just_set = (linear, angular), self.engine.set_speeds(linear, angular, speeds.tyres)

    def save(self) -> Snapshot:
        """Return the present state."""
        engine = self.engine
        if self._just_set and self._placed:
            return Snapshot(self._placed, self._just_set[0], engine.zeros, self._just_set[1])
        joints = pybullet.getJointStates(engine.robot, engine.joints, engine.client)
        angles, spins = [[joint[0]] for joint in joints], [[joint[1]] for joint in joints]
        return Snapshot(engine.pose(), engine.velocity(), angles, spins)

    def restore(self, saved: Snapshot) -> None:
        """Go back to a saved state."""
        robot, client = self.engine.robot, self.engine.client
        pybullet.resetBasePositionAndOrientation(robot, *saved.pose, client)
        pybullet.resetBaseVelocity(robot, *saved.velocity, client)
        pybullet.resetJointStatesMultiDof(robot, self.engine.joints, saved.angles, saved.spins, client)

    def track(self, seconds: float, target: float, torques: Sequence[float], sides: dict[int, int]) -> Speeds:
        """Take the same step as `step`, from a guess at the side of the target on which some axles will end.

        Between a motor and a tyre that grips, the solver passes only a wheel's worth of momentum in each
        iteration, and gives up on a heavy robot. A right guess spares it that, and a wrong one shows.
        """
        before, tried = self.save(), []
        while sides not in tried:
            tried.append(sides)
            after, sides = self._step_to(sides, before, seconds, target, torques)
            if sides == tried[-1]:
                return after
            self.restore(before)
        return self.step(seconds, target, torques)

    def _step_to(
        self, sides: dict[int, int], before: Snapshot, seconds: float, target: float, torques: Sequence[float]
    ) -> tuple[Speeds, dict[int, int]]:
        """Step as if these axles end above (1), on (0) or below (-1) the target. Return where they would.

        A motor at its limit pushes alike toward any further target, and the solver finds that limit at once.
        One that holds the target gets a flywheel, and an outside torque that takes just the flywheel there.
        """
        engine, targets, limits = self.engine, [target] * len(torques), list(torques)
        if (held := [axle for axle in sides if not sides[axle]]) != list(self._flywheels):
            self._fit_flywheels(held)
        for axle, side in sides.items():
            targets[axle] -= side * FAR
        for axle, flywheel in self._flywheels.items():
            motor, limits[axle] = engine.motors[axle], UNLIMITED
            for wheel in motor.joints:
                gain = target / motor.radius - before.spins[engine.joints.index(wheel)][0]
                engine.apply_torque(wheel, (0, flywheel * gain / seconds, 0))
        after, found = self._step(seconds, targets, limits), {}
        pitching = (after.pitch_rate - before.velocity[1][1]) / seconds
        for axle, side in sides.items():
            if side:
                found[axle] = side * (side * (after.tyres[axle] - target) > -SAME_RATE * max(seconds, PROBE))
            else:  # the motor also had to pitch its flywheel along with the chassis
                needed = engine.joint_states()[axle][3] - self._flywheels[axle] * pitching
                limit = torques[axle] * engine.motors[axle].wheels_in_one
                found[axle] = (needed < -limit) - (needed > limit)
        return after, found

    def step(self, seconds: float, target: float, torques: Sequence[float]) -> Speeds:
        """Take one step, and return the new speeds.

        Each axle's motors push their tyres toward `target` (m/s) with at most that axle's torque (N·m).
        """
        if self._flywheels:
            self._fit_flywheels([])
        return self._step(seconds, [target] * len(torques), torques)

    def _step(self, seconds: float, targets: Sequence[float], torques: Sequence[float]) -> Speeds:
        self.engine.step(seconds, targets, torques)
        self._just_set = None
        if seconds > PROBE or self._moved:
            self._moved, self._placed = True, None
        return self.speeds()

    def speeds(self) -> Speeds:
        """Return the present speeds."""
        engine = self.engine
        (linear, angular), joints, tyres = engine.velocity(), engine.joint_states(), engine.radii.copy()
        for axle, radius in enumerate(tyres):
            tyres[axle] = radius * joints[axle][1]
        return Speeds(linear[0], tyres, linear[2], angular[1])

    def straighten(self) -> tuple[float, float]:
        """Remove any turn, and return the height of the chassis's centre and its pitch (rad, nose down).

        With its rear wheels locked, a robot would grow rounding errors into a spin.
        """
        robot, client = self.engine.robot, self.engine.client
        (x, _, z), (_, tilt, turn, w) = self.engine.pose()
        if abs(turn) > 1e-9:
            (forward, _, up), (_, pitch_rate, _) = self.engine.velocity()
            pybullet.resetBasePositionAndOrientation(robot, (x, 0, z), (0, tilt, 0, w), client)
            pybullet.resetBaseVelocity(robot, (forward, 0, up), (0, pitch_rate, 0), client)
        return z, 2 * math.atan2(tilt, w)

    def corner(self, pitch: float) -> complex:
        """Return the way from the chassis's centre to the hull's foremost corner, as ahead + up·j metres."""
        above = (self.body.height if pitch > 0 else 0.0) - self._centre_z
        return complex(self.bumper, above) * cmath.rect(1.0, -pitch)

    def touches_wall(self, gap: float) -> bool:
        """Ask PyBullet whether the hull meets a wall `gap` metres beyond where the level bumper would be.

        The wall is placed relative to the robot, because the engine's own position lags by half a step.
        """
        (x, _, _), _ = self.engine.pose()
        contacts = pybullet.getClosestPoints(
            self.engine.robot,
            -1,
            0.0,
            linkIndexA=-1,
            collisionShapeB=self._wall,
            collisionShapePositionB=(x + self.bumper + gap + WALL_HALF_SIZE, 0, 0),
            physicsClientId=self.engine.client,
        )
        return bool(contacts)
