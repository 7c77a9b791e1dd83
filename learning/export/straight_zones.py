"""Zones for a robot whose turns were not measured: rectangles ahead, and one square for all else."""

import math
from collections.abc import Iterator
from itertools import pairwise

from brakelab.learning.export.clearance import Clearance
from brakelab.learning.export.nav2_robot import ANY, Band, Nav2Robot
from brakelab.learning.export.slowing import Slowing
from brakelab.learning.sweeps.command_grid import STEERING
from brakelab.learning.sweeps.rounding import round_down, round_up
from brakelab.ros.nav2.reachable import Commands

BANDS = 10
UNMEASURED = "unmeasured_direction"


def straight_zones(clearance: Clearance, robot: Nav2Robot, slowing: Slowing) -> Iterator[Band]:
    """Yield the zones in the order that the monitor is to try them."""
    body, top = robot.footprint, clearance.top_speed
    edges = sorted({round_down(top * band / BANDS) for band in range(BANDS)} | {top})
    box, turning = [0.0] * 4, max(robot.smoother.max_velocity[2], -robot.smoother.min_velocity[2])
    limits = Commands((-min(top, abs(robot.smoother.min_velocity[0])), top), (-turning, turning))

    def swept(band: Commands) -> tuple[list[float], float]:
        """Return how far (m) the body may reach each way, and the speed that it may brake from."""
        points, spare, speed = slowing.swept(band, limits, clearance, None)
        (back, front), (right, left) = ((axis.min(), axis.max()) for axis in points.T)
        return [float(each + spare) for each in (front, -back, left, -right)], max(speed, band.speeds[1])

    for band, (low, high) in enumerate(pairwise(edges), start=1):
        trailing, speed = swept(Commands((low, high), (-STEERING, STEERING)))
        travel = clearance.room(speed) - clearance.margin
        # Steady braking takes twice as long as covering its distance at full speed.
        turn = min(STEERING * 2 * travel / speed, math.pi / 2)
        spare = clearance.margin + body.radius * turn  # the corners swing as the heading turns
        side = spare + travel * math.sin(turn / 2)
        own = (body.front + spare + travel, body.back + spare, body.left + side, body.right + side)
        box = list(map(max, box, own, trailing))  # the robot may be slower than its command
        yield Band(f"forward_{band}", (low, high), (-STEERING, STEERING), rectangle(*box))
    reach = max(body.radius + clearance.room(top), *box, *swept(limits)[0])
    yield Band(UNMEASURED, (-top, top), (-ANY, ANY), rectangle(*[reach] * 4))


def rectangle(front: float, back: float, left: float, right: float) -> list[list[float]]:
    """Return the corners of a rectangle that reaches so far (m) each way, rounded outward."""
    front, back, left, right = map(round_up, (front, back, left, right))
    return [[front, left], [front, -right], [-back, -right], [-back, left]]
