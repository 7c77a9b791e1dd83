"""What a verdict rests on, in words: each fact about the robot with its source, remarks, and assumptions."""

import math
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from brakelab.agent.audit.argument import Argument
from brakelab.agent.audit.cells import limits_of
from brakelab.agent.audit.described_robot import DescribedRobot
from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.learning.export.nav2 import AXES_APART
from brakelab.ros.controllers import BaseController
from brakelab.sim.sensors.source import Source
from brakelab.worlds import World
from brakelab.worlds.distributions import quantile
from brakelab.worlds.schema import UNITS

ASSUMED, UNKNOWN = "assumed", "unknown"
SENSOR_KEYS = ("position", "field_of_view", "beams", "range", "rate", "delay")  # named if they are assumed


class Fact(NamedTuple):
    """Something that the verdict rests on, in words, with its `source`."""

    name: str
    value: str
    source: str


def facts_of(robot: DescribedRobot, argument: Argument, base: BaseController | None) -> Iterator[Fact]:
    """Yield what an argument takes the robot to be."""

    def fact(name: str, *keys: str, otherwise: str = ASSUMED) -> Fact:
        source = _source(robot, *keys) or otherwise
        return Fact(name, "not stated" if source == UNKNOWN else _listed(robot.world, keys), source)

    simulator, outline, urdf = argument.simulator, argument.outline, Path(robot.world.robot.urdf or "").name
    shape = "x from {0:.3f} to {2:.3f} m, y from {1:.3f} to {3:.3f} m".format(*argument.body.bounds)
    shape = f"round, with a radius of {outline.radius:.3f} m" if outline.padding else shape
    drawn = _source(robot, "robot.footprint", "robot.radius") or urdf or _source(robot, "robot.track")
    yield Fact("Outline", shape, drawn if robot.has_body else UNKNOWN)
    weighed = urdf or _source(robot, "robot.mass") or ASSUMED
    yield Fact(
        "Drive", f"{simulator.body.drive}, since {robot.reason}; {simulator.body.mass:.3g} kg", weighed
    )
    if simulator.body.steers:
        stated = _source(robot, "robot.max_steering_angle") or urdf or ASSUMED
        yield Fact(
            "Steering", f"any angle up to {math.degrees(simulator.body.lock):.3g}°, at any time", stated
        )
    sensors = [_sensor(robot, each, urdf) for each in robot.sensors(simulator)]
    yield from sensors or [Fact("Lidar", "not stated", UNKNOWN)]
    yield fact("Brake's delay", "brake.latency", otherwise=UNKNOWN)
    strengths = [f"brake.{key}" for key, value in robot.world.brake if key != "latency" and value]
    yield fact("Brake's strength", *strengths * robot.has_strength, otherwise=UNKNOWN)
    if base:
        yield Fact("Base controller", base.describe().removeprefix(f"{base.name}: "), base.name)
        if robot.has_brake and simulator.world.brake != robot.world.brake:
            keys = [f"brake.{key}" for key, value in simulator.world.brake if value]
            yield Fact("Brake as tested", _listed(simulator.world, keys), "the weaker of the two")
    if slip := robot.world.sideslip:
        yield Fact(
            "Sideways slip", f"{slip:g} m for each radian of a stop, beside the path shown", "real turns"
        )
    yield fact("Acceleration", "robot.max_acceleration")
    yield fact("Floor", "floor.friction", "floor.slope")
    yield fact("Load", "robot.payload")
    if simulator.body.between_casters:
        yield fact("Weight on the wheels", "robot.wheel_load")
    yield fact("Odometry", "sensor.odometry_rate")
    yield _top_speeds(argument)


def _top_speeds(argument: Argument) -> Fact:
    setup, source = argument.setup, "Nav2's defaults, or the bands' or the base's limits"
    source = "the smoother" if setup.smoother_given else "the controller" if setup.controller else source
    source += ", clipped by the base controller or your settings" * (argument.limits != limits_of(setup))
    return Fact("Top speeds", str(argument.limits), source)


def _sensor(robot: DescribedRobot, sensor: Source, urdf: str) -> Fact:
    kind, table = sensor.key.partition(".")[0], sensor.table
    used = {
        "the world": sensor.topic in (each.topic for each in robot.given.sensors),
        urdf: not getattr(robot.given, kind) and any(each.listed_in == kind for each in robot.body.sensors),
        "the logs": sensor.topic in robot.logged.scanners,
        "your settings": any(key == kind or f"{key}.".startswith(f"{sensor.key}.") for key in robot.changed),
    }
    unsaid = (key for key in SENSOR_KEYS if hasattr(table, key) and key not in table.model_fields_set)
    assumed = ", ".join(key for key in unsaid if not robot.given.states(f"sensor.{key}"))
    source = ", ".join(filter(used.get, used)) + f"; {ASSUMED}: {assumed}" * bool(assumed)
    name = kind.removesuffix("s").replace("_", " ").capitalize()
    return Fact(f"{name} on {sensor.topic}", sensor.describe(), source)


def _source(robot: DescribedRobot, *keys: str) -> str:
    """Say where the values of some keys came from, if from anywhere."""
    real, found = robot.world.evidence, []
    by_logs = real != robot.given.evidence
    for key in keys:
        if key in robot.changed:
            found.append("your settings")
        elif real and key.startswith("brake.") and not (by_logs and _is_as_given(robot, key)):
            basis = (
                "everyday driving, at the cautious end"
                if real.everyday
                else f"{real.real_stops:,} real stops"
            )
            found.append(basis + ", by the wheels" * (real.source == "wheels"))
        elif robot.given.states(key):
            found.append("the world")
    return ", ".join(dict.fromkeys(found))


def _is_as_given(robot: DescribedRobot, key: str) -> bool:
    return bool(attrgetter(key)(robot.world) == attrgetter(key)(robot.given)) and robot.given.states(key)


def _listed(world: World, keys: Sequence[str]) -> str:
    """Word some keys with their values. A distribution is given from its first percentile to its last."""
    said = []
    for key in keys:
        name, value = key.partition(".")[2], attrgetter(key)(world)
        ends = dict.fromkeys(f"{quantile(value, end):.3g}" for end in (0.01, 0.99))
        said.append(f"{name.replace('_', ' ')} {' to '.join(ends)} {UNITS.get(key, '')}".strip())
    return ", ".join(said).replace("^2", "²")


def remarks(argument: Argument, base: BaseController | None) -> Iterator[str]:
    """Yield what a user should know of the sensors and the base, though it fails no file."""
    setup, top = argument.setup, argument.limits.speeds[1]
    seeing = " and ".join(map(repr, argument.sight.lying_piece()))
    yield f"A piece lying on the floor, 200 mm thick, is seen by {seeing or 'no source, as far as is known'}."
    if base and base.timeout < math.inf:
        yield f"Without commands, the base drives on for {base.timeout:g} s, or {top * base.timeout:.2f} m."
    elif base:
        yield "Without commands, the base drives on for good, since its cmd_vel_timeout is off."
    for name, feed in argument.sight.feeds.items():
        if feed.source.hidden.any():
            yield (
                f"The robot's own parts are in the view of {name!r}. Their returns are taken to be filtered "
                "out, or they would set off any zone that holds them."
            )
        age, timeout = feed.source.bounds(0.5).age, setup.timeout(name)
        if not setup.stale_stops(name):
            yield f"The robot would drive on if the sensor of {name!r} died."
        elif age > timeout + 1e-9:
            yield f"Scans of {name!r} grow {age:.3g} s old, so source_timeout will keep stopping the robot."


def assumptions(argument: Argument) -> Iterator[str]:
    """Yield what else the verdict takes for granted."""
    yield (
        f"The test piece is {2000 * PIECE_RADIUS:g} mm thick, stands still, and reflects every beam. It may "
        f"stand as near as {1000 * argument.clear_at_start:.0f} mm as the robot starts from rest."
    )
    yield (
        "The worst conditions take each drawn key, and each error of a sensor, so far out that worse has a "
        f"chance of {100 * argument.chance:.2g}%, all at once and with the worst timing."
    )
    if argument.response.axes_apart:
        yield AXES_APART
    if argument.wait:
        yield f"The monitor waits up to {argument.wait:.3g} s for odometry."
    if argument.simulator.world.floor.patches:
        yield "The slipperiest patch of the floor was taken to lie under every stop."
    yield "Both of Nav2's nodes are active, and nothing else commands the base."
    yield "The stops are simulated, and hold for a real robot only as far as its facts describe it."
    yield "This is no safety certification."
