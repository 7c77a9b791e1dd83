"""Closed-form braking, the independent reference for the simulator."""

import math

import numpy as np

from brakelab.worlds import load_world

G = 9.81
REST = 1e-3


def tolerance(distance):
    return max(0.002, 0.002 * distance)


def world(**keys):
    """A default world with keys such as `brake__torque=1` changed."""
    from brakelab.worlds import World

    return load_world(World(), {key.replace("__", "."): value for key, value in keys.items()})


def rolling(speed, mass, radius, torque, damping=0.0, slope=0.0, spin_mass=0.5, wheels=4):
    """Distance to rest with every wheel rolling, where deceleration is a + k v."""
    inertia = mass + spin_mass
    a = (wheels * torque / radius - mass * G * math.sin(math.radians(slope))) / inertia
    k = wheels * damping / radius**2 / inertia
    if a + k * REST <= 0:
        return math.inf
    if k == 0:
        return (speed**2 - REST**2) / 2 / a
    return (speed - REST) / k - a / k**2 * math.log((a + k * speed) / (a + k * REST))


def skid_deceleration(friction, slope=0.0):
    return G * (friction * math.cos(math.radians(slope)) - math.sin(math.radians(slope)))


def skidding(speed, friction, slope=0.0):
    """Distance to rest with every wheel locked."""
    a = skid_deceleration(friction, slope)
    return speed**2 / 2 / a if a > 0 else math.inf


def random_robot(rng):
    """Keys for a robot of 1-200 kg on wheels of 30-170 mm, with a slope and a latency."""
    mass, radius = float(np.exp(rng.uniform(0, math.log(200)))), rng.uniform(0.03, 0.17)
    wheelbase = radius * rng.uniform(3, 7)
    return {
        "robot__mass": mass,
        "robot__wheel_mass": rng.choice([min(0.25, mass / 20), mass * rng.uniform(0.005, 0.05)]).item(),
        "robot__wheel_radius": radius,
        "robot__wheelbase": wheelbase,
        "robot__track": wheelbase * rng.uniform(0.7, 1.4),
        "robot__com_height": wheelbase * rng.uniform(0.1, 0.3),
        "robot__payload": rng.choice([0, mass * rng.uniform(0, 1)]).item(),
        "floor__slope": rng.choice([0, rng.uniform(-6, 6)]).item(),
        "floor__friction": rng.uniform(0.2, 1.0),
        "brake__latency": rng.choice([0, rng.uniform(0, 0.3)]).item(),
    }


def locking_torque(keys):
    """The torque at which an evenly loaded wheel of this robot would lock."""
    weight = (keys["robot__mass"] + keys["robot__payload"]) * G
    return keys["floor__friction"] * weight / 4 * keys["robot__wheel_radius"]
