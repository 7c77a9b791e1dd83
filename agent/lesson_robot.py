"""What the classroom page shows of a robot: stops recorded in PyBullet, and the safe policy's speeds."""

import math
from typing import Any

import numpy as np

from brakelab.common.defaults import DEFAULT_RISK
from brakelab.common.errors import InputError
from brakelab.learning import Limits, Stops, fit
from brakelab.learning.lesson import ROUNDING, SPEEDS
from brakelab.sim import Simulator, measure
from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.engine.floor import worst_floors
from brakelab.sim.sensors import range_errors
from brakelab.worlds import Conditions, World, draws, load_world, typical

EPISODES = 100  # that the page plays; more make it larger
CONDITIONS = 20  # sets of drawn conditions that are recorded at every speed; the episodes take them in turn
INTERVALS = 24  # between the samples of a recording; more play smoother, and make the page larger
MEASUREMENTS = 1500  # stops for the safe policy; more prove faster speeds, and take longer
TABLE_SPEEDS, REPEATS = 13, 3  # of the pupil's first table, which has to fit on a screen
WET_SHARE = (0.45, 0.65)  # of the deceleration on the dry floor: low enough that a line learned dry crashes

Recording = dict[str, Any]


def record_robot(world: World, seed: int = 0) -> dict[str, Any]:
    """Simulate all that the page can show, as plain data. Lengths are in m, and speeds in m/s."""
    speeds = [speed for speed in SPEEDS if speed <= world.robot.max_speed]
    if len(speeds) < 3:
        raise InputError(
            f"robot.max_speed = {world.robot.max_speed:g} is too slow for the lesson, whose speeds come in "
            "steps of 0.05 m/s. Raise it with `settings`, to robot.max_speed=0.1 or more."
        )
    floors = {"dry": world, "wet": wet_floor(world, speeds[-1])}
    points = _table(world, speeds, seed)
    # Three round distances for the first screen, near enough to hit at top speed.
    scale = 10.0 ** math.floor(math.log10(max(max(points)[1], 0.01)))
    walls = [round(scale * share, 6) for share in (0.5, 1, 2)]
    evenly = world.robot.max_speed / 20, world.robot.max_speed  # the page's walls call for the faster speeds
    limits = {}
    for name, floor in floors.items():
        table = measure(floor, MEASUREMENTS, speed_range=evenly, seed=seed)
        limits[name] = fit(Stops.from_table(table)).proof_or_estimate()
    episodes = _episodes(world, limits, speeds, seed)
    furthest = max(*walls, *(episode["free"] for episode in episodes))
    stops = {name: _record(floor, speeds, furthest, seed) for name, floor in floors.items()}
    readings = _slide_readings(world, stops["dry"], seed)
    bias = typical(world).range_bias
    exact = np.array([[stop["position"][-1] for stop in row] for row in stops["dry"]]) + bias
    return {
        "points": points,
        "speeds": speeds,
        "walls": walls,
        "bias": bias,
        "noisy": bool(abs(readings - exact).max() > 0.002),
        "risk": DEFAULT_RISK,
        "measured": MEASUREMENTS,
        "proven": {name: limit.proven for name, limit in limits.items()},
        "episodes": episodes,
        "stops": stops,
        "readings": readings,
    }


def wet_floor(world: World, speed: float) -> World:
    """Return the world with a floor slippery enough to lengthen its stops from `speed` (m/s).

    No one friction would do: a robot that brakes gently does not notice a floor on which others skid.
    """
    usual = typical(world)
    with Simulator(world) as simulator:
        stop = simulator.stop(usual, speed)
    if stop.outcome != "safe":
        problem = "tips over" if stop.outcome == "tipped" else "cannot stop"
        raise InputError(
            f"This robot {problem} at {speed:g} m/s, so it has no line to learn. Change its brake or floor."
        )
    grip_used = speed**2 / (2 * stop.distance * GRAVITY)
    to_stand = math.tan(math.radians(max(usual.slope, 0)))
    frictions = [to_stand + share * grip_used for share in WET_SHARE]
    return load_world(world, {"floor.friction": {"uniform": frictions}})


def _table(world: World, speeds: list[float], seed: int) -> list[tuple[float, float]]:
    """Return a few (speed, measured distance) pairs at each of up to 13 evenly spaced speeds."""
    stride = math.ceil((len(speeds) - 1) / (TABLE_SPEEDS + 1))
    chosen = sorted(speeds[:0:-stride][:TABLE_SPEEDS])
    stops = Stops.from_table(measure(world, REPEATS * len(chosen), speeds=chosen, seed=seed))
    speed, distance = stops.speed[stops.stopped].tolist(), stops.distance[stops.stopped].round(3).tolist()
    if len(set(speed)) < 2:
        raise InputError(
            "Too few of this world's stops gave a distance to fit a line. Lower sensor.dropout_rate."
        )
    return list(zip(speed, distance, strict=True))


def _episodes(
    world: World, limits: dict[str, Limits], speeds: list[float], seed: int
) -> list[dict[str, Any]]:
    """Return each wall's true distance, its reading, and the speed of `safe` as learned on each floor."""

    def on_grid(limit: Limits, reading: float) -> float:
        fastest = limit.speed(reading) + ROUNDING
        return max(speed for speed in speeds if speed <= fastest)

    free = [round(drawn.distance, 3) for drawn in draws.sample(world, seed, "evaluate", range(EPISODES))]
    return [
        {
            "free": wall,
            "reading": reading,
            "safe": {name: on_grid(limit, reading) for name, limit in limits.items()},
        }
        for wall, reading in zip(free, _read(world, free, seed), strict=True)
    ]


def _read(world: World, distances: list[float], seed: int) -> list[float]:
    """Return one reading of each distance. The page has no use for a lost one, so none is lost."""
    count, reliable = len(distances), world.sensor.model_copy(update={"dropout_rate": 0.0})
    noise = range_errors.draw_noise(reliable, seed, "evaluate", range(count))
    bias = np.array([drawn.range_bias for drawn in draws.sample(world, seed, "evaluate", range(count))])
    return list(range_errors.read_all(reliable, np.array(distances), bias, noise).round(3).tolist())


def _slide_readings(world: World, recordings: list[list[Recording]], seed: int) -> list[list[float]]:
    """Return a reading of the slide for each set of conditions and each speed."""
    slides = [stop["position"][-1] for row in range(CONDITIONS) for stop in recordings[row % len(recordings)]]
    return list(np.reshape(_read(world, slides, seed), (CONDITIONS, -1)).tolist())


def _record(world: World, speeds: list[float], wall: float, seed: int) -> list[list[Recording]]:
    """Record each set of conditions at each speed. The page cuts a recording short at a nearer wall."""
    # A recording serves every wall, so it is made on the slipperiest floor.
    varied = [
        worst_floors(drawn)[0]._replace(distance=wall, obstacle=())
        for drawn in draws.sample(world, seed, "evaluate", range(CONDITIONS))
    ]
    with Simulator(world) as simulator:
        return [
            [_recording(simulator, conditions, speed, wall) for speed in speeds]
            for conditions in (varied if len(set(varied)) > 1 else varied[:1])
        ]


def _recording(simulator: Simulator, conditions: Conditions, speed: float, wall: float) -> Recording:
    stop = simulator.stop(conditions, speed, wall, record=True)
    samples = stop.path.sample(INTERVALS / stop.time if stop.time else 1)
    series = {
        "position": np.ceil(samples.position * 1000) / 1000,  # upward, so that rounding never hides a crash
        "speed": samples.speed.round(2),
        "wheel": samples.wheel_angles[:, 0].round(1),
    }
    # A robot that never moved has one sample, and the page needs two to read between.
    lists = {name: np.resize(values, max(len(values), 2)).tolist() for name, values in series.items()}
    return {"outcome": stop.outcome, "seconds": round(stop.time, 3), **lists}
