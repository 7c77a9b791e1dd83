"""The policies that only drive routes: `safe`, the textbook's rule, and a Nav2 parameter file."""

from collections.abc import Callable, Iterator

import numpy as np
import shapely

from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.known_limits import other_world
from brakelab.agent.routes.follower import Follower
from brakelab.agent.routes.messages import RouteObservation
from brakelab.agent.routes.nav2_policy import Nav2Policy
from brakelab.agent.routes.odometry import drift_counts
from brakelab.agent.routes.safety.people_grid import PERSON_RADIUS
from brakelab.agent.routes.safety.safe_route import PEOPLE_ZONE, SENSOR_SHARE, STOP_ZONE, SafeRoute
from brakelab.agent.routes.site import Site
from brakelab.agent.tasks.route_task import scene_of
from brakelab.agent.worst_case import worst_conditions
from brakelab.common.errors import InputError
from brakelab.common.geometry import as_pairs, as_points
from brakelab.learning import Model
from brakelab.ros.nav2.reachable import Commands
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.sim import Simulator
from brakelab.sim.hard_changes import lifting_changes
from brakelab.worlds.distributions import quantile
from brakelab.worlds.scene_keys import Person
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
WHY_IT_WAITS = {
    PEOPLE_ZONE: "someone could have reached it. A higher task.harmless_speed, such as 0.3 m/s, lets it pass",
    STOP_ZONE: "its way was blocked, or not seen to be free. If nothing stands there, give the lidars more "
    "beams, range or field of view, or raise task.smallest_obstacle or task.clear_at_start",
}
# The textbook's rule:
LANE_MARGIN = 0.1  # m beside the body that count as its path, or by a wall as that wall; more closes gaps
WARNING_FIELD = 4.0  # m within which a return beside the path counts; more matters only to fast robots
OWN_SHARE = 0.75  # of the room to such a return, which may walk toward it; less is safer and slower
PASSING = 0.15  # of the top speed, to which such a return slows it at most; less wastes time
STRAIGHT = 1e-6  # rad/m of curvature


def safe_route(simulator: Simulator, model: Model, risk: float) -> Policy:
    """Return `safe` for the route task. Only its label, and never its driving, depends on the scene."""
    world, site = simulator.world, Site.of(simulator.world)
    driver = SafeRoute(model, world.model_copy(update={"scene": None}), risk)
    reasons = (
        other_world(simulator, model, BESIDE_THE_SWEEPS),
        quantile(world.floor.slope, risk) < 0 and "the stops go uphill, and a route may lead down.",
        _may_tip(simulator, model, risk)
        and "the robot lifts a wheel in some changes of command, and may tip.",
        bool(drift_counts(world.sensor))
        and "the pose drifts, so the map and earlier scans may be misplaced.",
        *_worse_than_declared(simulator, site, risk * SENSOR_SHARE, has_blind_side=driver.has_blind_side),
    )
    claim = driver.claim.doubting(*(each for each in reasons if each))
    promise = f"it touches nothing that stands and is at least {site.smallest_obstacle:g} m across"
    if site.people_speed:
        promise = (
            f"nobody who walks at up to {site.people_speed:g} m/s meets it while it moves faster than "
            f"{site.harmless_speed:g} m/s"
        )
    promise += f", beyond a risk of {100 * risk:g}%"
    return Policy("safe", driver, claim, risk=risk, promise=promise, why_it_waits=WHY_IT_WAITS)


def _may_tip(simulator: Simulator, model: Model, risk: float) -> bool:
    """Whether a change between the hardest commands that `safe` allows lifts the robot, at its harshest."""
    areas, period = model.swept_areas(risk), 1 / simulator.world.task.control_rate
    limits = Commands(*((each[0], each[-1]) for each in (areas.speeds, areas.turn_rates)))
    allowed = [each for each in limits.extremes if areas.allows((each.ahead,) * 2, (each.turn,) * 2)]
    worst = worst_conditions(simulator, limits, risk) if allowed else []
    return any(any(lifting_changes(simulator, each, allowed, period)) for each in worst)


def _worse_than_declared(
    simulator: Simulator, site: Site, chance: float, *, has_blind_side: bool
) -> Iterator[str]:
    """Say how the scene goes beyond what its site declares, with more than this chance."""
    scene, footprint = scene_of(simulator), simulator.footprint
    start = Follower(simulator.world, scene, footprint).start
    body = shapely.Polygon(as_pairs(start.to_world(as_points(footprint))))
    discs = [*scene.obstacles, *scene.people]
    rare = chance / max(len(discs), 1)
    for disc in discs:
        width = 2 * quantile(disc.radius, rare)
        if width < site.smallest_obstacle:
            yield f"the scene has something thinner than task.smallest_obstacle = {site.smallest_obstacle:g}."
        if isinstance(disc, Person) and width < 2 * PERSON_RADIUS:
            yield f"the scene has someone under {2 * PERSON_RADIUS:g} m across."
        speed = quantile(disc.speed, 1 - rare) if isinstance(disc, Person) else 0.0
        if getattr(disc, "behaviour", "") != "adversary" and speed > site.people_speed:
            yield f"someone in the scene may walk faster than task.people_speed = {site.people_speed:g}."
        corners = [(quantile(disc.x, end), quantile(disc.y, end)) for end in (rare, 1 - rare)]
        gap = shapely.MultiPoint(corners).envelope.distance(body) - quantile(disc.radius, 1 - rare)
        if has_blind_side and gap < site.clear_at_start:
            yield f"something may start unseen, within task.clear_at_start = {site.clear_at_start:g}."


def along_the_path(speed_for: Callable[[float], float], seen: RouteObservation) -> float:
    """Return the speed that can stop short of the nearest return along the arc of the follower's command.

    As in a safety scanner's warning field, a return beside that path slows it too, unless it is on the map.
    """
    (speed, turn_rate), body = seen.command, as_points(seen.footprint)
    returns = as_points(np.concatenate([scan.points(seen.pose) for scan in seen.scans]))
    x, y = returns.real, returns.imag
    if speed and abs(curvature := turn_rate / speed) > STRAIGHT:
        around = 1 + 1j * curvature * returns  # x becomes the way along the arc, and y the gap to its left
        x, y = np.angle(around) / curvature, (1 - np.abs(around)) / curvature
    beside = np.maximum(y - body.imag.max(), body.imag.min() - y).clip(0)
    rooms = np.where(x > body.real.min(), np.hypot((x - body.real.max()).clip(0), beside), np.inf)
    farthest = max(scan.farthest for scan in seen.scans)
    in_lane = rooms[(beside < LANE_MARGIN) & (x > 0)].min(initial=farthest)
    walls, places = seen.site.walls.lines(seen.pose.place, WARNING_FIELD), seen.pose.to_world(returns)
    near = np.abs(returns) < WARNING_FIELD
    mapped = shapely.dwithin(walls, shapely.points(as_pairs(places[near])), LANE_MARGIN)
    passing = max(speed_for(OWN_SHARE * rooms[near][~mapped].min(initial=np.inf)), PASSING * seen.max_speed)
    return min(speed_for(in_lane), passing, seen.max_speed)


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
