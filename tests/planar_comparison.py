"""Holds a simulated stop of a built-in robot against the separate planar model."""

import cmath
import math

import numpy as np
from planar_robot import PlanarRobot

from brakelab.worlds import typical

BRAKE = ("torque", "damping", "deceleration", "turn_deceleration", "rise_time")


def wheels_of(robot, command):
    """What design says of each drive's wheels, worked out anew."""
    half, side, (ahead, _, turn) = robot.wheelbase / 2, robot.track / 2, command
    corners = [(x, y) for x in (half, -half) for y in (side, -side)]
    if robot.drive == "mecanum":
        return {"wheels": corners, "rollers": tuple(np.radians([-45, 45, 45, -45]))}
    if robot.drive == "omni":
        headings = tuple(np.radians([-30, 30, 90]))
        wheels = [(half * 2 / 3, side), (half * 2 / 3, -side), (-half * 4 / 3, 0)]
        return {"wheels": wheels, "headings": headings, "rollers": headings}
    wheels = corners if robot.drive == "ackermann" else [(half, 0), *corners[2:]]
    way = -1 if ahead < 0 else 1
    headings = tuple(
        math.atan2(way * turn * (x + half), way * (ahead - turn * y)) * (x > 0) for x, y in wheels
    )
    driven = tuple((x < 0) == (robot.drive == "ackermann") for x, _ in wheels)
    return {"wheels": wheels, "headings": headings, "driven": driven, "origin": complex(-half)}


def worst_miss(simulator, command):
    """Whether a tyre slid, and the worst corner's miss as a share of its tolerance. None without a stop."""
    world, body, conditions = simulator.world, simulator.body, typical(simulator.world)
    stop, robot = simulator.stop_from(conditions, command), world.robot
    if stop.outcome != "safe":
        return None
    mass, wheel = body.mass + conditions.payload, stop.path.wheels[0]
    makings = {
        "mass": mass,
        "yaw_inertia": body.inertia[2] * mass / body.mass,
        "height": (body.mass * body.com_height + conditions.payload * (robot.payload_height or 0)) / mass,
        "radius": wheel.radius,
        "spin_inertia": wheel.inertia,
        "friction": conditions.friction,
        "rolling_resistance": conditions.rolling_resistance,
        "slope": math.radians(conditions.slope),
        "downhill": cmath.phase(command.velocity),
        **{key: getattr(world.brake, key) for key in BRAKE if getattr(world.brake, key) is not None},
    }
    if robot.drive in ("skid", "differential"):
        rows, weight_x = body.stance(math.copysign(1, command.ahead))
        wheels, casters = (
            [(row.x, side * row.track / 2) for row in rows if row.kind == kind for side in (1, -1)]
            for kind in ("driven", "caster")
        )
        start = stop.path.knots[0].motion
        reference = PlanarRobot(wheels=wheels, casters=casters, weight_x=weight_x, **makings)
        place, heading, length = reference.stop(command.ahead, command.turn, (start.velocity, start.tyres))
    else:
        reference = PlanarRobot(**wheels_of(robot, command), **makings)
        velocity = command.velocity - 1j * command.turn * reference.origin
        tyres = reference.rolling(velocity, command.turn)
        place, heading, length = reference.stop_from(velocity, tyres, command.turn)
    swing = cmath.rect(1, stop.end.heading) - cmath.rect(1, heading)
    miss = max(abs(stop.end.place - place + complex(*corner) * swing) for corner in simulator.footprint)
    stance = simulator.steer(conditions).run.stance
    slid = any(max(stance.slips(knot.motion)) > 1e-3 for knot in stop.path.knots)
    return slid, miss / max(length, 1) / (0.003 if slid else 0.002)
