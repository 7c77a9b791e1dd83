"""The policies that only drive routes: `safe` from measured sweeps, and a Nav2 parameter file."""

import numpy as np

from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.known_limits import other_world
from brakelab.agent.routes.follower import Follower
from brakelab.agent.routes.messages import RouteObservation
from brakelab.agent.routes.nav2_policy import Nav2Policy
from brakelab.agent.routes.safe_route import SENSOR_SHARE, SafeRoute
from brakelab.agent.routes.unseen_things import SitePlan
from brakelab.agent.tasks.route_task import scene_of
from brakelab.common.errors import InputError
from brakelab.common.geometry import Pose
from brakelab.learning import Model
from brakelab.learning.bound.claim import Claim
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.sim import Simulator
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.sensors.source import Scanner, Source
from brakelab.worlds import typical
from brakelab.worlds.distributions import quantile
from brakelab.worlds.schema import MAX_TICKS

# A sweep is made of true poses, so no error of a range changes it.
BESIDE_THE_SWEEPS = (
    "sensor.range_",
    "sensor.noise_",
    "sensor.quantisation",
    "sensor.outlier_",
    "robot.footprint",
    "robot.radius",
)
STUCK = (
    "It will get nowhere, even on an empty floor. Either no slow stop is measured, or the lidars cannot show "
    "that the floor around the robot is free: give them more beams, more range or a wider field of view."
)
HEMMED_IN = (
    "It cannot leave the start, since something may stand just ahead of it where its lidars cannot see. "
    "Start scene.route in the open, or give the lidars a wider field of view."
)


def safe_route(simulator: Simulator, model: Model, risk: float) -> Policy:
    """Return `safe` for the route task."""
    areas, world = model.swept_areas(risk), simulator.world
    driver = SafeRoute(areas, world, _lidars(simulator), simulator.footprint, risk)
    scene, footprint = scene_of(world), simulator.footprint
    start = Follower(world, scene, footprint).start
    # Try it on an empty floor first, over more than its own length, and then at the real start.
    drives = _moves_on(driver, simulator, [Pose(tick * driver.size / 4, 0.0, 0.0) for tick in range(12)])
    driver.site = SitePlan.of(scene, footprint, start, risk * SENSOR_SHARE)
    warnings = (STUCK,) if not drives else () if _moves_on(driver, simulator, [start]) else (HEMMED_IN,)
    uphill = quantile(world.floor.slope, risk) < 0 and "the stops go uphill, and a route may lead down."
    reasons = other_world(simulator, model, BESIDE_THE_SWEEPS), uphill
    claim = areas.claim & Claim((), tuple(each for each in reasons if each), tuple(driver.assumptions))
    return Policy("safe", driver, claim, risk=risk, warnings=warnings)


def _lidars(simulator: Simulator) -> list[Source]:
    return [each for each in simulator.sources if each.kind == "scan"]


def _moves_on(driver: SafeRoute, simulator: Simulator, poses: list[Pose]) -> bool:
    """Whether it would move ahead from each of these poses in turn, if its lidars met nothing."""
    world, footprint = simulator.world, simulator.footprint
    chance, ahead = np.random.default_rng(0), (world.robot.max_speed, 0.0)
    lidars = [Scanner(each, typical(world), chance) for each in _lidars(simulator)]
    driver.reset()
    for time, pose in enumerate(poses):
        scans = tuple(each.scan(time, pose, Surroundings()) for each in lidars)
        seen = RouteObservation(0.0, time, 0.0, ahead[0], 0.0, {}, 0.0, ahead, pose, scans, footprint)
        if not driver(seen).speed:
            return False
    return True


def nav2_file(path: str, simulator: Simulator) -> Policy:
    """Return the policy that runs a file's velocity smoother and collision monitor."""
    world = simulator.world
    setup = Nav2Setup.read(path, simulator.topics, simulator.footprint, simulator.frames)
    left_out = tuple(each.text for each in setup.findings)
    if not setup.lidars:
        raise InputError(" ".join([f"The collision monitor in '{path}' would see nothing.", *left_out]))
    if world.task.time_limit / setup.period > MAX_TICKS:
        raise InputError(
            f"The smoothing_frequency in '{path}', {1 / setup.period:g} Hz, makes over {MAX_TICKS:,} ticks "
            f"of task.time_limit = {world.task.time_limit:g}. Lower one of them."
        )
    return Policy(
        path, Nav2Policy(setup), warnings=left_out, omissions=tuple(setup.findings), rate=1 / setup.period
    )
