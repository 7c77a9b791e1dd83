"""Where a payload rides, and how far it raises the centre of mass."""

import math
from typing import NamedTuple

from brakelab.common.errors import WorldError
from brakelab.sim.robot.body import TALLEST, Body
from brakelab.worlds import Conditions
from brakelab.worlds.distributions import quantile
from brakelab.worlds.schema import MAX_HEIGHT, Robot


class Load(NamedTuple):
    """One stop's payload. Heights are in metres above the floor."""

    payload: float  # kg
    height: float  # of the payload's centre
    com_height: float  # of robot and payload together
    apart: float  # kg·m² of pitch inertia that come of the payload lying apart from the empty robot's centre
    feedback: float  # the share of its load that a sliding wheel's friction takes off it, at a friction of 1

    @classmethod
    def on(cls, body: Body, payload: float, height: float) -> "Load":
        """Return this payload on this body."""
        com_height = body.com_height + (height - body.com_height) * payload / (body.mass + payload)
        apart = payload * (height - com_height) * (height - body.com_height)
        pitch = body.pitch_inertia / body.mass + apart / (body.mass + payload)
        feedback = max([com_height * abs(axle.x) / (pitch + axle.x**2) for axle in body.axles])
        return cls(payload, height, com_height, apart, feedback)


class Deck:
    """Carries a world's payloads straight above or below the empty robot's centre of mass.

    PyBullet cannot move a fixed link, so a payload whose height may vary is shared between two `mounts`.
    """

    def __init__(self, robot: Robot, body: Body) -> None:
        self._body, self._usual_height = body, body.height if robot.urdf else body.com_height
        self.mounts: tuple[float, ...] = (0.0, max(MAX_HEIGHT, body.height))  # m above the floor
        if robot.payload == 0:
            self.mounts = ()
        elif robot.payload_height is None:
            self.mounts = (self._usual_height,)
        height = self._usual_height if robot.payload_height is None else quantile(robot.payload_height, 0.999)
        tallest = Load.on(body, quantile(robot.payload, 0.999), height)
        self.heaviest = tallest.payload  # kg
        self._latest = tallest  # most worlds have one load for every stop
        self.highest_centre = max(tallest.com_height, body.com_height)  # m
        if self.highest_centre > TALLEST * body.wheelbase:
            raise WorldError(
                f"With robot.payload_height = {height:g} m the centre of mass is {self.highest_centre:.3g} m "
                f"high, over the limit of {TALLEST} times the robot's wheelbase ({body.wheelbase:g} m)."
            )

    def load(self, conditions: Conditions) -> Load:
        """Return the payload under these conditions."""
        height = self._usual_height if math.isnan(conditions.payload_height) else conditions.payload_height
        if (conditions.payload, height) != self._latest[:2]:
            self._latest = Load.on(self._body, conditions.payload, height)
        return self._latest

    def split(self, load: Load) -> list[tuple[float, float]]:
        """Return the kilograms on each mount, and how far that is from the payload's centre."""
        if len(self.mounts) < 2:
            return [(load.payload, 0.0) for _ in self.mounts]
        upper = load.payload * load.height / self.mounts[1]
        return [(load.payload - upper, load.height), (upper, self.mounts[1] - load.height)]
