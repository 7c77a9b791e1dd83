"""The references for the simulator: closed-form braking and, where there is none, converged plain steps."""

import math

import numpy as np

from brakelab.sim import Simulator, Stop
from brakelab.worlds import World, load_world, typical

G = 9.81
REST = 1e-3
CLOSED_FORMS = ("rolling", "damped", "skid")
STEPPED_KINDS = ("partial", "damped partial", "strongly damped", "tall")
TIMESTEPS = (4e-4, 1e-4, 2e-5, 1e-5)


def tolerance(distance):
    return max(0.002, 0.002 * distance)


def world(**keys):
    """A default world with keys such as `brake__torque=1` changed."""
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


def stop(keys, speed, wall=math.inf, timestep=None, record=False):
    with Simulator(world(**keys), timestep) as simulator:
        return simulator.stop(typical(simulator.world), speed, wall, record)


def drive(keys, speed, wall=math.inf, timestep=None):
    """Speed up, ease off, speed up again and brake, with a command every 0.1 s as in `approach`.

    The robot starts 0.4 m further from the wall than a stop would, for a run-up.
    """
    with Simulator(world(**keys), timestep) as simulator:
        motors = simulator.start(typical(simulator.world), 0.0, wall + 0.4)
        for tick, share in enumerate([1, 1, 1, 1, 0.5, 1, 0, 0, 0, 0], 1):
            motors.command(share * speed)
            motors.advance(tick / 10)
        return Stop.of(motors.run, motors.run.accident or "safe")


def converged(simulate, *case):
    """Shorten plain steps until the result moves by under a tenth of the tolerance. None if it never does."""
    coarse = simulate(*case, timestep=TIMESTEPS[0])
    for timestep in TIMESTEPS[1:]:
        fine = simulate(*case, timestep=timestep)
        settled = abs(fine.distance - coarse.distance) < tolerance(fine.distance) / 10
        if fine.outcome == coarse.outcome and (settled or fine.outcome == "tipped"):
            return fine
        coarse = fine
    return None


def closed_form_case(seed, kind):
    """Return a robot's keys, a speed, and its stopping distance."""
    rng = np.random.default_rng(seed)
    keys, speed = random_robot(rng), [0.05, 5.0, rng.uniform(0.05, 5), rng.uniform(0.05, 5)][seed % 4]
    lock, radius, slope = locking_torque(keys), keys["robot__wheel_radius"], keys["floor__slope"]
    if kind == "skid":
        keys["brake__torque"] = [10_000.0, 4 * lock][seed % 3 == 0]
        braking = skidding(speed, keys["floor__friction"], slope)
    else:
        mass = keys["robot__mass"] + keys["robot__payload"]
        pull = max(mass * G * math.sin(math.radians(slope)), 0) * radius / 4
        keys["floor__friction"] += 0.2  # room for the slope's pull
        keys["brake__torque"] = pull + lock * rng.uniform(0.01, 0.2)
        keys["brake__damping"] = lock * rng.uniform(0.02, 0.25) * radius / speed if kind == "damped" else 0.0
        spin_mass = 2 * keys["robot__wheel_mass"]
        braking = rolling(
            speed, mass, radius, keys["brake__torque"], keys["brake__damping"], slope, spin_mass
        )
    return keys, speed, braking + speed * keys["brake__latency"]


def ramp_case(seed, limit):
    """Return the keys, speed and stopping distance of a ramp that is `limit`ed by nothing, torque or grip."""
    rng = np.random.default_rng([seed, 1])
    keys, speed = random_robot(rng), rng.uniform(0.05, 4)
    keys["floor__friction"] += 0.2  # room for the slope's pull
    friction, slope, radius = keys["floor__friction"], keys["floor__slope"], keys["robot__wheel_radius"]
    mass, grip = keys["robot__mass"] + keys["robot__payload"], skid_deceleration(friction, slope)
    if limit == "grip":
        keys["brake__deceleration"] = grip * rng.uniform(1.05, 3)
        braking = skidding(speed, friction, slope)
    elif limit == "torque":
        pull = max(mass * G * math.sin(math.radians(slope)), 0) * radius / 4
        keys["brake__torque"] = pull + locking_torque(keys) * rng.uniform(0.02, 0.2)
        braking = rolling(speed, mass, radius, keys["brake__torque"], 0, slope, 2 * keys["robot__wheel_mass"])
        keys["brake__deceleration"] = speed**2 / 2 / braking * rng.uniform(1.05, 3)
    else:
        keys["brake__deceleration"] = grip * rng.uniform(0.05, 0.9)
        braking = speed**2 / 2 / keys["brake__deceleration"]
    return keys, speed, braking + speed * keys["brake__latency"]


def rising(speed, deceleration, rise_time, steady=0.0):
    """Distance to rest where `deceleration` grows over `rise_time`, on top of a `steady` one."""
    growth = deceleration / rise_time
    time = min((math.sqrt(steady**2 + 2 * growth * speed) - steady) / growth, rise_time)
    left = speed - steady * time - growth * time**2 / 2
    return speed * time - steady * time**2 / 2 - growth * time**3 / 6 + left**2 / 2 / (deceleration + steady)


FLOOR_KINDS = ("coast", "rise", "rising ramp", "resisted skid", "sliding", "ramp grips", "ramp slides", "all")


def floor_case(seed, kind):
    """Return the keys, speed and stopping distance of a stop with a rising brake or a less simple floor."""
    rng = np.random.default_rng([seed, 2])
    keys, speed = random_robot(rng), rng.uniform(0.05, 4)
    keys["floor__friction"] += 0.3  # room for the slope's pull
    friction, slope, radius = keys["floor__friction"], keys["floor__slope"], keys["robot__wheel_radius"]
    mass, angle = keys["robot__mass"] + keys["robot__payload"], math.radians(slope)
    inertia, share, rise = mass + 2 * keys["robot__wheel_mass"], rng.uniform(0.5, 0.95), rng.uniform(0.02, 1)
    resistance = rng.uniform(0.01, 0.06) + (max(math.tan(angle), 0) if kind == "coast" else 0)
    if kind in ("coast", "resisted skid", "all"):
        keys["floor__rolling_resistance"] = resistance
    if kind in ("sliding", "ramp grips", "ramp slides", "all"):
        keys["floor__sliding_share"] = share
    steady = mass * skid_deceleration(keys.get("floor__rolling_resistance", 0), slope) / inertia
    if kind == "coast":
        keys["brake__torque"], braking = 0.0, speed**2 / 2 / steady
    elif kind in ("rise", "all"):
        torque = max(mass * G * math.sin(angle), 0) * radius / 4 + locking_torque(keys) * rng.uniform(
            0.02, 0.2
        )
        keys |= {"brake__torque": torque, "brake__rise_time": rise}
        if kind == "all":
            keys["robot__payload_height"] = keys["robot__wheelbase"] * rng.uniform(0, 0.5)
        braking = rising(speed, 4 * torque / radius / inertia, rise, steady)
    elif kind == "rising ramp":
        keys |= {"brake__deceleration": rng.uniform(0.3, 3), "brake__rise_time": rise}
        braking = rising(speed, keys["brake__deceleration"], rise)
    elif kind == "ramp grips":  # harder than sliding tyres could brake
        keys["brake__deceleration"] = skid_deceleration(friction * (1 + share) / 2, slope)
        braking = speed**2 / 2 / keys["brake__deceleration"]
    else:
        hard = {"brake__deceleration": skid_deceleration(friction, slope) * rng.uniform(1.05, 3)}
        keys |= (
            hard if kind == "ramp slides" else {"brake__torque": [1e4, 4 * locking_torque(keys)][seed % 2]}
        )
        braking = skidding(speed, friction * keys.get("floor__sliding_share", 1), slope)
    return keys, speed, braking + speed * keys["brake__latency"]


def stepped_case(seed, kind):
    """Return the keys and speed of a stop that has no closed form."""
    rng = np.random.default_rng([seed, len(kind)])
    keys, speed = random_robot(rng), rng.uniform(0.3, 5)
    lock = locking_torque(keys)
    keys["brake__torque"] = lock * rng.uniform(0.7, 1.6)
    if "damped" in kind:
        strength = math.exp(rng.uniform(1, 8) if "strongly" in kind else rng.uniform(-3, 1))
        keys["brake__damping"] = lock * strength * keys["robot__wheel_radius"] / speed
        keys["brake__torque"] *= 0.7
    if kind == "tall":
        keys["robot__com_height"] = keys["robot__wheelbase"] * rng.uniform(0.4, 0.9)
    return keys, speed


def dive_case(seed):
    """Return the keys and speed of a tall robot that lifts its rear. Those of odd seeds are damped."""
    rng = np.random.default_rng([seed, 4])
    keys = random_robot(rng) | {"floor__friction": rng.uniform(0.6, 1)}
    keys["robot__com_height"] = keys["robot__wheelbase"] * rng.uniform(0.55, 1.1) / keys["floor__friction"]
    speed, lock = rng.uniform(0.3, 1.2) * math.sqrt(G * keys["robot__wheelbase"]), locking_torque(keys)
    keys["brake__torque"] = lock * (rng.uniform(0.1, 1.5) if seed % 2 else math.exp(rng.uniform(0.5, 4)))
    if seed % 2:
        keys["brake__damping"] = lock * math.exp(rng.uniform(0, 3)) * keys["robot__wheel_radius"] / speed
    return keys, speed


def mixed_case(seed):
    """Return the keys and speed of a hard stop with any mix of drives, floors and raised payloads."""
    rng = np.random.default_rng([seed, 3])
    keys, speed = random_robot(rng), rng.uniform(0.3, 2.5)
    keys["floor__friction"] += 0.15
    lock = locking_torque(keys)
    options = {
        "brake__torque": lock * rng.uniform(0.5, 2),
        "brake__deceleration": G * keys["floor__friction"] * rng.uniform(0.4, 1.5),
        "brake__damping": lock * math.exp(rng.uniform(-3, 1)) * keys["robot__wheel_radius"] / speed,
        "brake__rise_time": rng.uniform(0.02, 0.5),
        "floor__rolling_resistance": rng.uniform(0.005, 0.08),
        "floor__sliding_share": rng.uniform(0.6, 0.98),
        "robot__payload_height": keys["robot__wheelbase"] * rng.uniform(0, 1.5),
    }
    keys |= {key: value for key, value in options.items() if rng.random() < 0.55}
    if "brake__deceleration" not in keys:
        keys["brake__torque"] = options["brake__torque"]
    return keys, speed


def patched_case(seed):
    """Return the keys, speed and wall of a tall robot that brakes hard across patches. Some are damped."""
    rng = np.random.default_rng(seed)
    keys, speed = random_robot(rng), rng.uniform(0.5, 2.5)
    keys["floor__friction"] += 0.15
    keys["brake__latency"] /= 10
    keys["robot__com_height"] = keys["robot__wheelbase"] * rng.uniform(0.4, 1.2)
    keys["robot__max_acceleration"] = rng.uniform(1, 5)
    lock = locking_torque(keys)
    keys["brake__torque"] = lock * math.exp(rng.uniform(0, rng.choice([2.5, 7], p=[0.8, 0.2])))
    if rng.random() < 0.3:
        keys["brake__torque"] = lock * rng.uniform(0.1, 1.2)
        keys["brake__damping"] = lock * math.exp(rng.uniform(-1.5, 4)) * keys["robot__wheel_radius"] / speed
    wall = 0.05 + skidding(speed, keys["floor__friction"]) * rng.uniform(1, 3)
    span = wall + keys["robot__wheelbase"] * rng.uniform(0.2, 1.2)
    keys["floor__patches"] = [
        {"distance": distance * span, "length": length * span, "friction": friction}
        for distance, length, friction in rng.uniform([0, 0.02, 0.1], [1, 0.3, 1.1], (6, 3)).tolist()
    ]
    return keys, speed, wall
