"""Holds a simulated stop of a built-in robot against the separate planar model."""

import cmath
import math

import numpy as np

from brakelab.common.geometry import Twist
from brakelab.worlds import typical
from planar.robot import PlanarRobot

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


def random_case(seed, drives):
    """Return a world's keys and a command."""
    rng = np.random.default_rng(seed)
    even = rng.uniform

    def spread(low, high):
        return math.exp(even(math.log(low), math.log(high)))

    mass, friction = spread(2, 300), even(0.15, 0.9)
    size = 0.15 * mass ** (1 / 3)
    robot = {
        "drive": str(rng.choice(drives)),
        "mass": mass,
        "wheel_mass": mass * spread(0.003, 0.05),
        "wheel_radius": size * even(0.15, 0.35),
        "wheelbase": size * even(0.8, 1.4),
        "track": size * even(0.8, 1.4),
        "com_height": size * even(0.1, 0.45),
    }
    locking = friction * mass * 9.81 * robot["wheel_radius"] / 4
    brake = [
        {"torque": locking * even(0.2, 1.5)},
        {"torque": locking * spread(3, 100)},
        {"torque": locking * even(0.1, 0.2), "damping": locking * robot["wheel_radius"] * spread(0.3, 5)},
        {"deceleration": spread(0.5, 6)},
        {"deceleration": spread(0.5, 4), "turn_deceleration": spread(0.5, 5)},
        {"deceleration": spread(0.5, 4), "torque": locking * even(0.2, 1)},
    ][rng.integers(6)] | {"rise_time": even(0.05, 0.4) * (even() < 0.3)}
    floor = {
        "friction": friction,
        "rolling_resistance": even(0, 0.03) * (even() < 0.25),
        "slope": even(-1.5, 1.5) * (even() < 0.25),
    }
    speed = float(rng.choice([0, even(-0.6, 0), even(0, 2)], p=[0.2, 0.2, 0.6]))
    command = Twist(speed, 0.0, even(-1.5, 1.5))
    if robot["drive"] in ("mecanum", "omni"):
        sideways = rng.choice([0, speed, -speed, even(-1.5, 1.5)], p=[0.1, 0.2, 0.1, 0.6])
        command = Twist(speed, float(sideways), command.turn * bool(even() < 0.6 or not speed))
    elif robot["drive"] in ("ackermann", "tricycle"):
        robot |= {"payload": mass * even(0, 1.5) * (even() < 0.5), "payload_height": size * even(0.2, 0.7)}
        brake.pop("turn_deceleration", None)
        if robot["drive"] == "ackermann":
            speed = speed or 1.0
            command = Twist(speed, 0.0, speed * math.tan(even(-0.6, 0.6)) / robot["wheelbase"])
    return {"robot": robot, "brake": brake, "floor": floor}, command
