"""A world that takes its brake and its lidars from a robot's logs, and is otherwise no milder than it was."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from brakelab.agent.calibration.calibrated_world import FEWEST_STOPS, OTHER_BODY, Calibration, calibrate
from brakelab.agent.calibration.controller_limits import combined
from brakelab.agent.calibration.from_driving import CautiousWorld, cautious_world, easiest, settling_test
from brakelab.agent.health import health
from brakelab.common.errors import InputError, WorldError
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning import Stops
from brakelab.learning.logs.extraction import Extraction, listed, naming, search_logs
from brakelab.learning.logs.findings import LoggedStop
from brakelab.learning.recordings.channels import LogColumns
from brakelab.learning.recordings.topic_roles import Topics, choose_roles
from brakelab.ros.bags.reader import Bag
from brakelab.ros.bags.scans import BEARINGS, ScanTopic, read_scans
from brakelab.ros.bags.storage import is_bag, open_storage
from brakelab.sim import Simulator
from brakelab.sim.robot.body import Body
from brakelab.worlds import World, WorldLike, load_world
from brakelab.worlds.distributions import plain_quantity, quantile
from brakelab.worlds.schema import MAX_TICKS
from brakelab.worlds.sensor_keys import SENSOR_LISTS, Lidar

SLOWER = 0.8  # of the fastest stop's speed. Without a stop so slow, a delay and a weak brake look alike
BASES = {"base_footprint": 0.0, "base_link": math.nan}  # the usual frames, and their heights (m) if known


class LoggedWorld(NamedTuple):
    """The `world`, the real `stops` behind its brake, and the topics of the `scanners` that were set.

    `extracted` has every stop in the logs, even if they are too few for a brake.
    """

    world: World
    stops: int
    scanners: tuple[str, ...]
    notes: list[str]
    extracted: Sequence[LoggedStop] = ()


def world_from_logs(world: World, paths: Sequence[PathLike]) -> LoggedWorld:
    """Take the brake from the stops in some bags and tables, and the lidars from the bags' scans."""
    moving, notes, scans = list(map(Path, paths)), [], []
    for path in [each for each in moving if each.exists() and is_bag(each)]:
        with naming(path), open_storage(path) as storage:
            scans += read_scans(*storage)
            try:
                choose_roles(Bag(*storage).types, Topics(), use_pose=True)
            except InputError as error:
                moving.remove(path)
                notes.append(f"'{path}' gives no stops. {str(error).partition('. ')[0]}.")
    world, scanners = _with_lidars(world, scans, notes) if scans else (world, ())
    if not moving:
        return LoggedWorld(world, 0, scanners, notes)
    (found, stops), told = _brake_tests(moving, notes), list[str]()
    fitted, count = _with_brake(world, stops, told) if stops else (world, 0)
    if (not stops or _is_outdone(fitted, moving, notes)) and (
        cautious := cautious_world(world, moving, found, notes)
    ):
        return LoggedWorld(cautious.world, 0, scanners, notes, found.stops)
    return LoggedWorld(fitted, count, scanners, notes + told, found.stops)


def calibrate_logs(
    logs: PathLike | Iterable[PathLike], base: WorldLike | None = None
) -> Calibration | CautiousWorld:
    """Calibrate a world to the brake tests in some bags and tables, or with too few, to the driving."""
    notes, paths, start = list[str](), listed(logs), load_world(World() if base is None else base)
    found, stops = _brake_tests(paths, notes)
    if stops and not _is_outdone((fit := calibrate(stops, start)).world, paths, notes):
        return fit
    if not (cautious := cautious_world(start, paths, found, notes)):
        raise InputError(" ".join(["The logs show no braking ahead that can be measured.", *notes]))
    evidence = cautious.world.evidence
    assert evidence
    top = evidence.speed_range[1]
    keys = {
        "description": f"The cautious ends of everyday driving at up to {top:.3g} m/s.",
        "robot.max_speed": top,
        "robot.max_reverse_speed": evidence.reverse_speed,
    }
    notes.append(settling_test(evidence, top))
    return replace(cautious, world=load_world(cautious.world, keys), notes=notes)


def _is_outdone(world: World, paths: Sequence[Path], notes: list[str]) -> bool:
    """Whether the driving between the stops shows a worse brake than they do. Add to the `notes`."""
    logs = health(paths, world).logs
    worse = [each for log in logs for each in log.worse]
    if not worse:  # or else `cautious_world` names them
        notes += [f"'{log.log}': {finding}" for log in logs for finding in log.findings]
    notes += [f"The stops do not speak for all of the driving. {each}" for each in worse[:1]]
    return bool(worse)


def _brake_tests(paths: Sequence[Path], notes: list[str]) -> tuple[Extraction, Stops | None]:
    """Return what the logs hold, and their stops if those suffice to fit a brake. Add to the `notes`."""
    found = search_logs(paths, LogColumns(), Topics(), True)
    notes += [f"Orders to stop that were no brake test: {len(found.rejected)}."] * bool(found.rejected)
    speeds = [math.hypot(stop.speed, stop.sideways_speed) for stop in found.stops]
    few = len(speeds) < FEWEST_STOPS or min(speeds) > SLOWER * max(speeds)
    if few and all(stop.distance is not None for stop in found.stops):
        notes.append(
            f"A full fit needs {FEWEST_STOPS} stops or more, from slow to fast. The logs hold {len(speeds)}"
            + (", at much the same speed." if len(speeds) >= FEWEST_STOPS else ".")
        )
        return found, None
    return found, Stops.from_table(pa.Table.from_pylist(found.rows()))


def _with_brake(world: World, stops: Stops, notes: list[str]) -> tuple[World, int]:
    """Return the world with the brake of the logs' stops, and their number. Add to the `notes`."""
    base = load_world(world, {**easiest(world), "sensor": {}})
    fit, load = calibrate(stops, base), base.robot.payload
    fitted, evidence = fit.world, fit.world.to_dict()["evidence"]
    brake = fitted.brake.model_dump(exclude_unset=True, exclude_none=True)
    for key, stated in world.brake:  # a key that was not fitted stays drawn
        if stated and f"brake.{key}" not in fit.values and brake.get(key) == quantile(stated, 0.5):
            brake[key] = plain_quantity(stated)
    settings: dict[str, Any] = {"brake": brake, "evidence": evidence}
    if quantile(fitted.floor.friction, 0.5) < quantile(world.floor.friction, 0.5):
        settings["floor.friction"] = combined(np.minimum, world.floor.friction, fitted.floor.friction)
    # The part of the stops' length and scatter that is the same at all speeds acts as an error of range.
    noise, offset = fitted.sensor.range_noise, quantile(fitted.sensor.range_bias, 0.5)
    tables = {f"{kind}.{at}": each for kind in SENSOR_LISTS for at, each in enumerate(getattr(world, kind))}
    for name, table in {"sensor": world.sensor, **tables}.items():
        if table.range_noise is not None and noise > table.range_noise:
            settings[f"{name}.range_noise"] = noise
        if table.range_bias is not None and offset > 0:
            settings[f"{name}.range_bias"] = combined(
                lambda each: each + offset, table.range_bias, upward=True
            )
    notes += [fit.notes[0], *(note for note in fit.notes if OTHER_BODY in note)]
    if fitted.brake.torque is not None:
        notes.append(f"The stops are taken to have been made with {load:.3g} kg of load, and not downhill.")
    return load_world(world, settings), fit.summary()["n"]


def _with_lidars(world: World, scans: list[ScanTopic], notes: list[str]) -> tuple[World, tuple[str, ...]]:
    """Return the world with the lidars that the scans show, and their topics. Add to the `notes`."""
    with Simulator(world) as simulator:
        world, body = simulator.world, simulator.body
    lidars, topics = {each.topic: each for each in world.lidars}, []
    for topic in dict.fromkeys(each.topic for each in scans):
        scan = ScanTopic.worst([each for each in scans if each.topic == topic])
        names = (topic.strip("/"), topic.removeprefix(scan.namespace).strip("/"))
        stated = next(
            (each for name in names for each in world.lidars if each.topic.strip("/") == name), None
        )
        lidar = stated or Lidar(topic=topic)
        keys: dict[str, Any] = {"beams": scan.beams, "field_of_view": round(math.degrees(scan.view), 3)}
        keys |= {"range": scan.range, "rate": min(1 / scan.period, MAX_TICKS / world.task.time_limit)}
        if masked := _dead_sectors(scan, max(scan.range[0], body.radius)):
            keys["masked"] = masked + (lidar.masked or [])
            notes.append(f"Some beams of '{topic}' never read beyond the robot, so they count as blind.")
        if placed := _place(scan, body):
            keys |= placed
        elif stated:
            keys |= _aim(scan, stated, body, notes)
        else:
            notes.append(f"'{topic}' is left out: neither /tf_static nor the world says where that lidar is.")
            continue
        keys["delay"] = scan.age if scan.timed else max(scan.age, world.sensor_of(lidar).delay)
        if not scan.timed:
            notes.append(
                f"'{topic}' was not stamped by the recorder's clock, so its delay is taken for "
                f"{keys['delay']:.2g} s. Record on the robot itself to measure it."
            )
        lidars[lidar.topic] = lidar.model_copy(update=keys)
        topics.append(lidar.topic)
    tables = [each.model_dump(exclude_unset=True, exclude_none=True) for each in lidars.values()]
    try:
        return load_world(world, {"lidars": tables} if topics else None), tuple(topics)
    except WorldError as error:
        raise InputError(f"The scans in the logs give a lidar that cannot be simulated: {error}") from None


def _dead_sectors(scan: ScanTopic, least: float) -> list[list[float]]:
    """Return the degrees from the view's middle at which it never read `least` m, as behind a filter.

    Each comes mirrored too, since the lidar may hang upside down.
    """
    (beams,), sectors = np.nonzero(~np.isnan(scan.longest)), []
    half = math.degrees(scan.view / scan.beams) / 2 + 180 / BEARINGS
    for dead, run in groupby(beams.tolist(), lambda bearing: scan.longest[bearing] < least):
        if dead:
            angles = np.array(list(run)) * 360 / BEARINGS - math.degrees(scan.middle)
            low, high = angles[[0, -1]] + (-half, half) - 360 * round(angles.mean() / 360)
            sectors += [[round(float(end), 2) for end in ends] for ends in ((low, high), (-high, -low))]
    return sectors


def _place(scan: ScanTopic, body: Body) -> dict[str, Any]:
    """Return the keys that a bag's transform gives a lidar, if it leads to a frame of the base."""
    heights = body.base_heights | {key: each for key, each in BASES.items() if key not in body.base_heights}
    mounts = {name.rpartition("/")[2]: frame for name, frame in scan.mounts.items()}
    if not (base := next((name for name in heights if name in mounts), None)):
        return {}
    x, y, z = mounts[base].position.round(6).tolist()
    tilt = round(math.degrees(math.acos(min(abs(mounts[base].rotation[2, 2]), 1.0))), 1)
    keys = {"position": [x, y], "heading": mounts[base].heading(scan.middle), "tilt": tilt}
    return keys | ({"height": z + heights[base]} if z + heights[base] > 0 else {})


def _aim(scan: ScanTopic, lidar: Lidar, body: Body, notes: list[str]) -> dict[str, Any]:
    """Return the keys that point a bag's angles from the mount of a world's lidar."""
    for each in body.sensors:
        if all(each.keys[key] == getattr(lidar, key) for key in ("topic", "position", "heading")):
            return {"heading": each.frame.heading(scan.middle)}
    middle, view = (round(math.degrees(each), 3) for each in (scan.middle, scan.view))
    if lidar.field_of_view < 360 and abs(middle) > 1:  # a degree is within a beam of centred
        notes.append(
            f"The angles of '{scan.topic}' are not centred, and the world's heading may or may not allow for "
            "that. Only what it sees either way counts. Record /tf_static to settle it."
        )
        middle, view = middle / 2, max(view - abs(middle), 0.1)
    return {"heading": math.remainder(lidar.heading + middle, 360), "field_of_view": view}
