"""A PyBullet client with a floor, and a robot's tyres and motors on it: the only source of forces."""

import math
import weakref
from collections.abc import Sequence
from functools import partial

from brakelab.sim.engine.bullet import pybullet
from brakelab.sim.engine.parts import FLOOR, WHEELS

GRAVITY = 9.81
PROBE = 1e-6  # s; so short a step reports the accelerations of the state that it starts from
SOLVER_TOLERANCE = 1e-6  # m/s²
ITERATIONS = 2000  # that the solver may take in one step
SINK = 1e-6  # m; wheels this deep in the floor are always in contact


class Solver:
    """A PyBullet call costs microseconds, so settings are sent only when they change.

    Wheels come in groups that share their settings: an axle for a straight stop, and each alone in a turn.
    """

    tolerance = SOLVER_TOLERANCE

    def __init__(self, iterations: int = ITERATIONS) -> None:
        self._client = client = pybullet.connect(pybullet.DIRECT)
        self.close = weakref.finalize(self, pybullet.disconnect, client)
        pybullet.setPhysicsEngineParameter(
            numSolverIterations=iterations,
            # Pushing out of a contact would add forces that grow as the step shrinks.
            contactERP=0,
            erp=0,
            frictionERP=0,
            contactSlop=0,
            # The alternative, a pyramid, leaves friction acting on a wheel that has lost its load.
            enableConeFriction=1,
            deterministicOverlappingPairs=1,
            physicsClientId=client,
        )
        plane = pybullet.createCollisionShape(pybullet.GEOM_PLANE, physicsClientId=client)
        self._floor = pybullet.createMultiBody(0, plane, useMaximalCoordinates=True, physicsClientId=client)
        pybullet.setCollisionFilterGroupMask(self._floor, -1, FLOOR, WHEELS, client)
        self._step = self._floor_grip = math.nan
        self._motors: tuple[Sequence[float], Sequence[float]] | None = None
        self._rolling_resistance = 0.0
        self._locked = frozenset[int]()

    def _fit_wheels(self, robot: int, groups: list[list[int]], radii: list[float]) -> None:
        self._robot, self._radii = robot, radii
        self._change = partial(pybullet.changeDynamics, robot, physicsClientId=self._client)
        self._motor_joints = [wheel for wheels in groups for wheel in wheels]
        self._group_of = [number for number, wheels in enumerate(groups) for _ in wheels]
        self._motors_in_one = [1] * len(groups)  # how many real wheels each joint stands for
        self._tyre_grips = self._plain_tyres = [1.0] * len(groups)

    def set_rolling_resistance(self, share: float, locked: frozenset[int] = frozenset()) -> None:
        """Resist the wheels with this share of their load, except on `locked` groups."""
        if (share, locked) != (self._rolling_resistance, self._locked):
            for wheel, group in zip(self._motor_joints, self._group_of, strict=True):
                self._change(wheel, rollingFriction=0 if group in locked else share * self._radii[group])
        self._rolling_resistance, self._locked = share, locked

    def set_grip(self, frictions: Sequence[float]) -> None:
        """Set the friction under each group. Where they differ, it goes on the tyres instead of the floor."""
        # PyBullet multiplies a wheel's rolling friction by the floor's friction, which must then be 1.
        even = frictions.count(frictions[0]) == len(frictions) and not self._rolling_resistance
        floor, tyres = (frictions[0], self._plain_tyres) if even else (1.0, list(frictions))
        if floor != self._floor_grip:
            pybullet.changeDynamics(self._floor, -1, lateralFriction=floor, physicsClientId=self._client)
        if tyres != self._tyre_grips:
            for wheel, group in zip(self._motor_joints, self._group_of, strict=True):
                self._change(wheel, lateralFriction=tyres[group])
        self._floor_grip, self._tyre_grips = floor, tyres

    def _advance(self, seconds: float, targets: Sequence[float], torques: Sequence[float]) -> None:
        """Step, with each group's motors pushing their tyres toward a target (m/s) with at most a torque."""
        client, radii = self._client, self._radii
        if seconds != self._step:
            residual = (self.tolerance * max(seconds, PROBE)) ** 2
            pybullet.setPhysicsEngineParameter(
                seconds, solverResidualThreshold=residual, physicsClientId=client
            )
            self._step, self._motors = seconds, None  # motors store force × step
        if (targets, torques) != self._motors:
            pybullet.setJointMotorControlArray(
                self._robot,
                self._motor_joints,
                pybullet.VELOCITY_CONTROL,
                targetVelocities=[targets[group] / radii[group] for group in self._group_of],
                forces=[torques[group] * self._motors_in_one[group] for group in self._group_of],
                physicsClientId=client,
            )
            self._motors = targets, torques
        pybullet.stepSimulation(client)
