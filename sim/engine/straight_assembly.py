"""One robot, a floor and a wall in a PyBullet client of their own, for driving straight."""

import cmath
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from brakelab.sim.engine.bullet import pybullet
from brakelab.sim.engine.engine import GRAVITY, ITERATIONS, PROBE, SINK, Solver
from brakelab.sim.engine.parts import LEVEL, SLIDER_RADIUS, Assembly
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.deck import Deck, Load
from brakelab.sim.robot.state import SAME_RATE, Speeds

WALL_HALF_SIZE = 50.0  # m; too thick to jump
MOST_ITERATIONS = 100_000  # of the solver in one step
FAR_SLOWER = 10.0  # m/s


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
    spins: list[list[float]]

    @property
    def pitch(self) -> float:
        """The pitch in radians, nose down."""
        _, (_, tilt, _, w) = self.pose
        return 2 * math.atan2(tilt, w)


class Engine(Solver):
    """Steps the robot along a straight line.

    Left and right then do just the same, so a `folded` robot has one wheel for each pair, at half the cost.
    """

    def __init__(self, body: Body, deck: Deck, *, folded: bool) -> None:
        self.body = body
        # Each iteration passes only a wheel's worth of momentum from a gripping tyre to its brake.
        wheels_worth = (body.mass + deck.heaviest) / min(axle.spin_mass for axle in body.braked)
        super().__init__(round(min(max(4 * wheels_worth, ITERATIONS), MOST_ITERATIONS)))
        client = self._client
        self._wall = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=[WALL_HALF_SIZE] * 3, physicsClientId=client
        )
        # Ample sideways grip keeps the solver's sideways forces from using up the friction cone.
        pybullet.changeDynamics(self._floor, -1, anisotropicFriction=(1, 10, 1), physicsClientId=client)
        self._assembly = Assembly(body.folded() if folded else body, deck, client)
        self._robot, axles, pivots = self._assembly.robot, self._assembly.wheels, self._assembly.pivots

        _, self._centre_x, self._centre_z = body.chassis
        self.standing_height = self._centre_z - SINK
        self.bumper = body.front - self._centre_x  # m ahead of the chassis's centre
        feet = [(axle.x, axle.radius) for axle in body.axles] + [(x, SLIDER_RADIUS) for x in body.sliders]
        self.feet = [Foot(complex(x - self._centre_x, z - self._centre_z), z) for x, z in feet]
        self.wheels = self.feet[: len(body.axles)]
        self.still = Speeds(0.0, [0.0] * len(body.axles))
        self._fit_wheels(self._robot, axles, [axle.radius for axle in body.axles])
        self._motors_in_one = [len(axle.sides) if folded else 1 for axle in body.axles]
        self._left_wheels = [wheels[0] for wheels in axles]
        self._joints = self._motor_joints + pivots
        self._zeros = [[0.0]] * len(self._joints)
        self._slope = math.nan
        self._moved = True
        self._placed: Any = None  # the pose, until a step moves it
        self._just_set: tuple[Any, list[list[float]]] | None = None  # the velocity and spins, until a step

    def set_load(self, load: Load, slope: float, most_friction: float) -> None:
        """Set the payload and the slope (degrees), for which gravity tilts instead of the floor."""
        self._assembly.load(load, most_friction)
        if slope != self._slope:
            self._slope, angle = slope, math.radians(slope)
            pybullet.setGravity(GRAVITY * math.sin(angle), 0, -GRAVITY * math.cos(angle), self._client)

    def stand(self) -> None:
        """Put the robot level at the origin, with no memory of what came before."""
        if self._moved:
            # Contact points outlive a reset, and go only when the wheels are seen clear of the floor.
            self.place(self._centre_z + 10, 0.0)
            pybullet.performCollisionDetection(self._client)
            self._moved = False
        self._placed = (0, 0, self.standing_height), LEVEL
        pybullet.resetBasePositionAndOrientation(self._robot, *self._placed, self._client)
        self._just_set = None

    def place(self, height: float, pitch: float) -> None:
        """Put the chassis's centre at this height over the origin, at this pitch."""
        self._placed = (0, 0, height), (0, math.sin(pitch / 2), 0, math.cos(pitch / 2))
        pybullet.resetBasePositionAndOrientation(self._robot, *self._placed, self._client)
        self._moved, self._just_set = True, None

    def set_speeds(self, speeds: Speeds) -> None:
        """Set the robot moving straight ahead."""
        spins = self._zeros.copy()
        for wheel, axle in enumerate(self._group_of):
            spins[wheel] = [speeds.tyres[axle] / self._radii[axle]]
        linear, angular = (speeds.forward, 0, speeds.rise), (0, speeds.pitch_rate, 0)
        pybullet.resetBaseVelocity(self._robot, linear, angular, self._client)
        pybullet.resetJointStatesMultiDof(self._robot, self._joints, self._zeros, spins, self._client)
        self._just_set = (linear, angular), spins

    def save(self) -> Snapshot:
        """Return the present state."""
        robot, client = self._robot, self._client
        if self._just_set and self._placed:
            return Snapshot(self._placed, self._just_set[0], self._zeros, self._just_set[1])
        joints = pybullet.getJointStates(robot, self._joints, client)
        return Snapshot(
            pybullet.getBasePositionAndOrientation(robot, client),
            pybullet.getBaseVelocity(robot, client),
            [[joint[0]] for joint in joints],
            [[joint[1]] for joint in joints],
        )

    def restore(self, saved: Snapshot) -> None:
        """Go back to a saved state."""
        robot, client = self._robot, self._client
        pybullet.resetBasePositionAndOrientation(robot, *saved.pose, client)
        pybullet.resetBaseVelocity(robot, *saved.velocity, client)
        pybullet.resetJointStatesMultiDof(robot, self._joints, saved.angles, saved.spins, client)

    def track(self, seconds: float, target: float, torques: Sequence[float]) -> Speeds:
        """Take the same step as `step`, for driven tyres that are likely to reach the target.

        Between a motor that holds its speed and a tyre that grips, the solver passes only a wheel's worth of
        momentum in each iteration, and gives up on a heavy robot. So the wheels get flywheels, and an outside
        torque that takes just the flywheels to the target. That changes nothing unless a motor falls short,
        and then the step is taken again without them.
        """
        assembly, before = self._assembly, self.save()
        if not assembly.flywheels:
            assembly.fit_flywheels(fitted=True)
        for wheel, axle, (spin,) in zip(self._motor_joints, self._group_of, before.spins, strict=False):
            torque = assembly.flywheels[axle] * (target / self._radii[axle] - spin) / seconds
            pybullet.applyExternalTorque(
                self._robot, wheel, (0, torque, 0), pybullet.WORLD_FRAME, self._client
            )
        after = self.step(seconds, target, torques, flywheels=True)
        kept_up = max(map(abs, self._lags(after, target))) < SAME_RATE * max(seconds, PROBE)
        _, (_, pitch_rate, _) = before.velocity
        if kept_up and self._motors_suffice((after.pitch_rate - pitch_rate) / seconds, torques):
            return after
        self.restore(before)
        # A motor at its limit pushes alike toward any lower target, and the solver finds that limit at once.
        after = self.step(seconds, target - FAR_SLOWER, torques)
        if min(self._lags(after, target)) >= 0:
            return after
        self.restore(before)
        return self.step(seconds, target, torques)

    def _motors_suffice(self, pitch_acceleration: float, torques: Sequence[float]) -> bool:
        """Whether the motors could have done as much without the flywheels, which pitch with the chassis."""
        if abs(pitch_acceleration) < SAME_RATE:
            return True
        joints = pybullet.getJointStates(self._robot, self._left_wheels, self._client)
        return all(
            abs(joint[3] - flywheel * pitch_acceleration) <= torque * motors
            for joint, flywheel, torque, motors in zip(
                joints, self._assembly.flywheels, torques, self._motors_in_one, strict=True
            )
        )

    def _lags(self, speeds: Speeds, target: float) -> list[float]:
        return [
            tyre - target for axle, tyre in zip(self.body.axles, speeds.tyres, strict=True) if axle.braked
        ]

    def step(
        self, seconds: float, target: float, torques: Sequence[float], *, flywheels: bool = False
    ) -> Speeds:
        """Take one step, and return the new speeds.

        Each axle's motors push their tyres toward `target` (m/s) with at most that axle's torque (N·m).
        Only `track` keeps the `flywheels` on.
        """
        if self._assembly.flywheels and not flywheels:
            self._assembly.fit_flywheels(fitted=False)
        self._advance(seconds, [target] * len(torques), torques)
        self._just_set = None
        if seconds > PROBE or self._moved:
            self._moved, self._placed = True, None
        return self.speeds()

    def speeds(self) -> Speeds:
        """Return the present speeds."""
        linear, angular = pybullet.getBaseVelocity(self._robot, self._client)
        tyres = self._radii.copy()
        for axle, joint in enumerate(pybullet.getJointStates(self._robot, self._left_wheels, self._client)):
            tyres[axle] *= joint[1]
        return Speeds(linear[0], tyres, linear[2], angular[1])

    def straighten(self) -> tuple[float, float]:
        """Remove any turn, and return the height of the chassis's centre and its pitch (rad, nose down).

        With its rear wheels locked, a robot would grow rounding errors into a spin.
        """
        robot, client = self._robot, self._client
        (x, _, z), (_, tilt, turn, w) = pybullet.getBasePositionAndOrientation(robot, client)
        if abs(turn) > 1e-9:
            (forward, _, up), (_, pitch_rate, _) = pybullet.getBaseVelocity(robot, client)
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
        (x, _, _), _ = pybullet.getBasePositionAndOrientation(self._robot, self._client)
        contacts = pybullet.getClosestPoints(
            self._robot,
            -1,
            0.0,
            linkIndexA=-1,
            collisionShapeB=self._wall,
            collisionShapePositionB=(x + self.bumper + gap + WALL_HALF_SIZE, 0, 0),
            physicsClientId=self._client,
        )
        return bool(contacts)
