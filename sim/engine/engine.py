"""A PyBullet client with a floor and one robot on it: the only source of forces."""

import math
import weakref
from collections.abc import Sequence
from functools import partial
from operator import itemgetter, mul, truediv
from typing import NamedTuple

from brakelab.sim.engine.bullet import pybullet
from brakelab.sim.engine.parts import FLOOR, LEVEL, WHEELS, Part, Vector, create, yawed

GRAVITY = 9.81
PROBE = 1e-6  # s; so short a step reports the accelerations of the state that it starts from
SOLVER_TOLERANCE = 1e-6  # m/s² by which the last iteration may still change a speed; less costs iterations
SINK = 1e-6  # m; wheels this deep in the floor are always in contact
MIRROR = (1.0, -1.0, 0.0)  # the anisotropic friction of a floor that mirrors its axes

Spins = Sequence[Sequence[float]]  # rad/s of each joint, as PyBullet takes them


class Motor(NamedTuple):
    """Wheels that share their settings: an axle in a straight run, and each wheel alone in a turn."""

    joints: list[int]
    radius: float
    wheels_in_one: int = 1  # how many real wheels each joint stands for
    tyre: int | None = None  # the link that touches the floor, if not that of the joint


class Engine:
    """Holds a robot of these `parts`, whose `hinges` turn freely, within a `hull` of (half sizes, middle).

    A PyBullet call costs microseconds, so settings are sent only when they change. Lists hold a value for
    each of the `motors`.
    """

    def __init__(
        self,
        mass: float,
        parts: list[Part],
        motors: list[Motor],
        hinges: list[int],
        hull: tuple[Vector, Vector] | None = None,
    ) -> None:
        self.client = client = pybullet.connect(pybullet.DIRECT)
        self.close = weakref.finalize(self, pybullet.disconnect, client)
        pybullet.setPhysicsEngineParameter(
            # Pushing out of a contact would add forces that grow as the step shrinks.
            contactERP=0,
            erp=0,
            frictionERP=0,
            contactSlop=0,
            # The alternative, a pyramid, leaves friction acting on a wheel that has lost its load.
            enableConeFriction=1,
            deterministicOverlappingPairs=1,
            collisionFilterMode=0,  # two bodies touch only if each one's mask allows it
            physicsClientId=client,
        )
        self._floors: list[int] = []
        self.floor = self._lay_floor(FLOOR)
        self._groups: dict[int, int] = {}  # the collision group of each foot that has a floor of its own
        shape = -1
        if hull:
            shape = pybullet.createCollisionShape(
                pybullet.GEOM_BOX, halfExtents=hull[0], collisionFramePosition=hull[1], physicsClientId=client
            )
        self.robot = robot = create(mass, shape, parts, client)
        pybullet.setCollisionFilterGroupMask(robot, -1, 0, 0, client)

        self.motors, self.radii = motors, [motor.radius for motor in motors]
        self._wheel_joints = [joint for motor in motors for joint in motor.joints]
        self._motor_of = [number for number, motor in enumerate(motors) for _ in motor.joints]
        # Turns a value for each motor into one for each of its joints.
        self._by_joint = itemgetter(*self._motor_of) if len(self._motor_of) > len(motors) else tuple
        self._joint_radii = self._by_joint(self.radii)
        self._wheels_in_one = self._by_joint([motor.wheels_in_one for motor in motors])
        self._tyres = [motor.tyre or joint for motor in motors for joint in motor.joints]
        self.joints = self._wheel_joints + hinges
        self.zeros = [[0.0]] * len(self.joints)
        self._still_hinges = self.zeros[: len(hinges)]
        self.change = partial(pybullet.changeDynamics, robot, physicsClientId=client)
        self.pose = partial(pybullet.getBasePositionAndOrientation, robot, client)
        self.velocity = partial(pybullet.getBaseVelocity, robot, client)
        # Those of one wheel for each motor, and then those of the hinges.
        self.joint_states = partial(
            pybullet.getJointStates, robot, [motor.joints[0] for motor in motors] + hinges, client
        )

        self._step = self._floor_grip = self._tolerance = math.nan
        self._commanded: tuple[Sequence[float], Sequence[float]] | None = None
        self._gravity: Vector | None = None
        self._tyre_grips = self._plain_tyres = [1.0] * len(motors)
        self._iterations, self._rolling_resistance, self._locked = 0, 0.0, frozenset[int]()

    def _lay_floor(self, group: int) -> int:
        plane = pybullet.createCollisionShape(pybullet.GEOM_PLANE, physicsClientId=self.client)
        floor: int = pybullet.createMultiBody(
            0, plane, useMaximalCoordinates=True, physicsClientId=self.client
        )
        pybullet.setCollisionFilterGroupMask(floor, -1, group, WHEELS, self.client)
        self._floors.append(floor)
        return floor

    def own_floor(self, foot: int) -> int:
        """Return a new floor that carries only this link, and whose friction `aim_friction` can turn."""
        self._groups[foot] = WHEELS << len(self._floors)
        floor = self._lay_floor(self._groups[foot])
        pybullet.changeDynamics(floor, -1, anisotropicFriction=MIRROR, physicsClientId=self.client)
        self.set_touching(foot)
        return floor

    def aim_friction(self, floor: int, angle: float) -> None:
        """Turn the first axis of friction on an `own_floor` from x to this angle (rad).

        PyBullet scales the world's axes by the floor's anisotropy, so a negative one mirrors them.
        """
        pybullet.resetBasePositionAndOrientation(floor, (0, 0, 0), yawed(angle / 2), self.client)

    def set_touching(self, foot: int, *, touches: bool = True) -> None:
        """Let a link stand on its floor, or pass through it."""
        group = self._groups.get(foot, FLOOR) * touches
        pybullet.setCollisionFilterGroupMask(self.robot, foot, WHEELS, group, self.client)

    def set_solver(self, iterations: int, tolerance: float = SOLVER_TOLERANCE) -> None:
        """Let the solver take so many iterations in a step, unless it settles to `tolerance` m/s² sooner."""
        if tolerance != self._tolerance:
            self._tolerance, self._step = tolerance, math.nan
        if iterations != self._iterations:
            pybullet.setPhysicsEngineParameter(numSolverIterations=iterations, physicsClientId=self.client)
            self._iterations = iterations

    def set_gravity(self, gravity: Vector) -> None:
        """Set gravity in m/s². On a slope it tilts, and the floor stays level."""
        if gravity != self._gravity:
            pybullet.setGravity(*gravity, self.client)
            self._gravity = gravity

    def set_rolling_resistance(self, share: float, locked: frozenset[int] = frozenset()) -> None:
        """Resist the wheels with this share of their load, except those of `locked` motors."""
        if (share, locked) != (self._rolling_resistance, self._locked):
            for wheel, motor in zip(self._tyres, self._motor_of, strict=True):
                self.change(wheel, rollingFriction=0 if motor in locked else share * self.radii[motor])
        self._rolling_resistance, self._locked = share, locked

    def set_grip(self, frictions: Sequence[float]) -> None:
        """Set the friction under the wheels. Where they differ, it goes on the tyres instead of the floor."""
        # PyBullet multiplies a wheel's rolling friction by the floor's friction, which must then be 1.
        even = frictions.count(frictions[0]) == len(frictions) and not self._rolling_resistance
        floor, tyres = (frictions[0], self._plain_tyres) if even else (1.0, list(frictions))
        for each in self._floors if floor != self._floor_grip else ():
            pybullet.changeDynamics(each, -1, lateralFriction=floor, physicsClientId=self.client)
        if tyres != self._tyre_grips:
            for wheel, motor in zip(self._tyres, self._motor_of, strict=True):
                self.change(wheel, lateralFriction=tyres[motor])
        self._floor_grip, self._tyre_grips = floor, tyres

    def place(self, height: float, orientation: Sequence[float] = LEVEL) -> None:
        """Put the chassis's centre at this height over the origin, turned by a quaternion."""
        pybullet.resetBasePositionAndOrientation(self.robot, (0, 0, height), orientation, self.client)

    def forget_contacts(self) -> None:
        """Lift the robot clear. Contact points outlive a reset, and go only when they are seen apart."""
        self.place(100.0)
        pybullet.performCollisionDetection(self.client)

    def set_speeds(self, linear: Vector, angular: Vector, tyres: Sequence[float]) -> Spins:
        """Set the chassis's velocity and the tyres' speeds (m/s). Return each joint's spin."""
        spins = [*zip(map(truediv, self._by_joint(tyres), self._joint_radii)), *self._still_hinges]
        pybullet.resetBaseVelocity(self.robot, linear, angular, self.client)
        pybullet.resetJointStatesMultiDof(self.robot, self.joints, self.zeros, spins, self.client)
        return spins

    def apply_torque(self, link: int, torque: Vector) -> None:
        """Twist a link from outside during the next step, in N·m about the world's axes."""
        pybullet.applyExternalTorque(self.robot, link, torque, pybullet.WORLD_FRAME, self.client)

    def step(self, seconds: float, targets: Sequence[float], torques: Sequence[float]) -> None:
        """Step, with each motor pushing its tyres toward a target (m/s) with at most a torque (N·m)."""
        client = self.client
        if seconds != self._step:
            residual = (self._tolerance * max(seconds, PROBE)) ** 2
            pybullet.setPhysicsEngineParameter(
                seconds, solverResidualThreshold=residual, physicsClientId=client
            )
            self._step, self._commanded = seconds, None  # motors store force × step
        if (targets, torques) != self._commanded:
            pybullet.setJointMotorControlArray(
                self.robot,
                self._wheel_joints,
                pybullet.VELOCITY_CONTROL,
                targetVelocities=[*map(truediv, self._by_joint(targets), self._joint_radii)],
                forces=[*map(mul, self._by_joint(torques), self._wheels_in_one)],
                physicsClientId=client,
            )
            self._commanded = targets, torques
        pybullet.stepSimulation(client)
