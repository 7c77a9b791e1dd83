"""The `route` task: follow a route among walls, obstacles and people, and park at its end."""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from brakelab.agent.routes.follower import Follower
from brakelab.agent.routes.messages import Command, RouteObservation, slowed
from brakelab.agent.routes.odometry import DriftingPose, drift_counts
from brakelab.agent.routes.route_record import RouteEnd, RouteRecord
from brakelab.agent.routes.site import Site
from brakelab.agent.tasks.episodes import NEAR_MISS, Bounds, Episode, Result, score
from brakelab.agent.tasks.scenarios import Scenario
from brakelab.agent.tasks.wall_episodes import as_number
from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.common.geometry import Outline, Twist
from brakelab.sim import Simulator
from brakelab.sim.closed_loop import ClosedLoop, within_limits
from brakelab.sim.robot.run_state import Outcome
from brakelab.sim.scene.contact import TOUCH, Contact
from brakelab.sim.scene.free_path import free_path
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.scene.walks import Disc, RobotInSight
from brakelab.sim.scene.walls import walls_of
from brakelab.sim.sensors import noise_counts
from brakelab.sim.sensors.range_errors import NoiseDraws
from brakelab.worlds import World, typical
from brakelab.worlds.scene_keys import Scene
from brakelab.worlds.schema import MAX_SPEED, MAX_TURN_RATE

MOTIONS = 5  # numbers in `as_vector` before the ranges
RECORD_RATE = 50  # poses a second; more draw smoother, and take memory


def scene_of(simulator: Simulator) -> Scene:
    """Return the scene that the task needs, with its route."""
    if (scene := simulator.world.scene) is None:
        raise InputError(
            "The route task needs a world with a [scene], such as 'aisle', 'corner' or 'crossing'."
        )
    return scene if scene.route else _with_route(scene, Outline.of(simulator.footprint).radius)


@lru_cache(maxsize=2)
def _with_route(scene: Scene, radius: float) -> Scene:
    assert scene.start and scene.goal
    route = free_path(walls_of(scene), complex(*scene.start), complex(*scene.goal), radius)
    return scene.model_copy(update={"route": route})


class RouteEpisode(Episode[RouteObservation, Command]):
    """A path follower proposes each command, and the policy limits or replaces it."""

    turns, batch, stress_episodes = True, 10, 2000
    blank = Episode.blank._replace(route=RouteEnd("", 0, 0.0, ""))
    unused = ("task.distance", "obstacle.")
    action_name = "a speed limit in m/s, or a speed and a turn rate in rad/s (on rollers, also a twist)"
    stage: RouteRecord

    def __init__(self, simulator: Simulator, scenario: Scenario, *, record: bool = False) -> None:
        super().__init__(simulator, scenario, record=record)
        scene, footprint, drawn = scene_of(simulator), simulator.footprint, self.conditions
        steering, self._holonomic = simulator.body.bicycle, simulator.body.holonomic
        self._site = site = Site.of(self.world)
        people = [
            Disc._make([*values, person.waypoints, person.behaviour])
            for person, values in zip(scene.people, drawn.people, strict=True)
        ]
        people = [
            each._replace(speed=site.people_speed) if each.behaviour == "adversary" else each
            for each in people
        ]
        self._around = Surroundings([*drawn.posts, *people], site.walls, math.inf)
        self._follower = Follower(self.world, scene, footprint, steering.curvature if steering else None)
        feeds = [each.start(drawn, scenario.readings) for each in simulator.sources]
        start = self._follower.start
        self._loop = ClosedLoop(simulator, drawn, feeds, self._around, start, site.harmless_speed, NEAR_MISS)
        sensor = self.world.sensor
        self._drift = DriftingPose(sensor, scenario.readings, start) if drift_counts(sensor) else None
        # Whatever chance has put where the robot stands is left out.
        self._around.leaves[self._loop.contact.gaps(np.zeros(1), np.array([start]))[1][0] <= TOUCH] = 0
        self.stage = RouteRecord(scene.route, footprint, self._around, [], [0.0], [list(start)])
        self._ticks, self._drive, self._held_by = 0, self._loop.drive, ""
        self._clearance, self._radius = self._follower.length, self._loop.contact.reach
        self._seen = self._look(self._follower.command(self._drive.pose, 0.0))

    @classmethod
    def check(cls, simulator: Simulator) -> None:
        """Refuse a world without a scene, and a robot that always starts against something."""
        world, scene = simulator.world, scene_of(simulator)
        start = np.array([Follower(world, scene, simulator.footprint).start])
        posts = zip(scene.obstacles, typical(world).posts, strict=True)
        fixed = [values for post, values in posts if (post.x, post.y) == values[:2]]
        contact = Contact(simulator.footprint, Surroundings(fixed, walls_of(scene)))
        for thing, gaps in zip(("a wall", "an obstacle"), contact.gaps(np.zeros(1), start), strict=True):
            if (gaps <= TOUCH).any():
                raise InputError(
                    f"The robot's footprint touches {thing} where the route starts, at {scene.route[0]}. "
                    "Start the route further from it."
                )

    def observe(self) -> RouteObservation:
        """Return the latest scans that have arrived, the odometry, and the follower's command."""
        return self._seen

    def act(self, action: Command) -> Result | None:
        """Drive for one control period. A crawl at the end parks: the robot brakes to rest, or crashes."""
        allowed = self.allowed(action)
        self._clipped += allowed.twist != action.twist
        self._held_by = next((zone.name for zone in action.zones if zone.acting), self._held_by)
        parks = self._follower.finished and all(
            max(abs(each.velocity), abs(each.turn) * self._radius) <= self._parking_speed
            for each in (allowed.twist, self._drive.run.twist)
        )
        while (result := self._tick(Command(0.0, 0.0) if parks else allowed)) is None and parks:
            pass
        return result

    def _tick(self, allowed: Command) -> Result | None:
        drive, follower, limit = self._drive, self._follower, self.world.task.time_limit
        began, contact, bumps = drive.time, self._loop.contact, self._loop.bumps
        self._ticks += 1
        until = min(self._ticks / self.rate, limit)
        touch = self._loop.step(allowed.twist, until)
        wanted = follower.command(drive.pose, drive.speed)
        arrived = follower.finished and drive.parked
        over = arrived or drive.tipped or until == limit
        touch = touch or (self._loop.first_crash() if over else None)
        now, self.progress = touch.time if touch else drive.time, follower.progress / follower.length
        self._count_incidents(contact.clearance, self._loop.bumps - bumps)
        self._clearance, contact.clearance = min(self._clearance, contact.clearance), math.inf
        if self._record:
            times = np.linspace(began, now, math.ceil((now - began) * RECORD_RATE) + 1)[1:]
            self.stage.ticks.append((self._seen, allowed))
            self.stage.times += times.tolist()
            self.stage.poses += drive.path.poses(times).tolist()
        pose = drive.pose
        velocity = drive.run.twist.velocity * cmath.rect(1, pose.heading)
        self._around.cue(follower.progress, now, RobotInSight(pose, velocity, self._radius))
        self._seen = self._look(wanted)

        if not (touch or over):
            return None
        outcome: Outcome = (
            "crash" if touch else "tipped" if drive.tipped else "safe" if arrived else "timeout"
        )
        speed, impact_speed = follower.progress / (now or 1), touch.speed if touch else 0.0
        points = score(outcome, speed, impact_speed, self.world.robot.max_speed)
        clearance = 0.0 if touch else self._clearance
        measures = (follower.length, speed, clearance, impact_speed, now, points)
        held_by = self._held_by if outcome == "timeout" else ""
        end = RouteEnd(touch.thing if touch else "", self._loop.bumps, follower.progress, held_by)
        return Result(outcome, *measures, self._clipped, drive.run.tilt, None, end)

    def allowed(self, action: Command) -> Command:
        """Return the nearest command within the robot's limits."""
        speed, sideways, turn_rate = within_limits(self.world.robot, action.twist)
        return Command(speed, turn_rate, action.zones, sideways if self._holonomic else 0.0)

    def as_action(self, answer: Any) -> Command | None:
        """Return the follower's command held to a speed, or a pair or a twist in its place."""
        if isinstance(answer, Command):
            return answer
        if isinstance(answer, Twist):
            answer = answer if self._holonomic or answer.sideways else answer[::2]
        if isinstance(answer, np.ndarray) and answer.size in (2, 3):
            answer = answer.ravel().tolist()
        if isinstance(answer, tuple | list) and len(answer) in (2, 2 + self._holonomic):
            numbers = [each for each in map(as_number, answer) if each is not None]
            return (
                Command(numbers[0], numbers[-1], (), *numbers[1:-1]) if len(numbers) == len(answer) else None
            )
        limit = as_number(answer)
        return None if limit is None else Command(*slowed(self._seen.command, limit))

    @staticmethod
    def as_vector(seen: RouteObservation) -> Floats:
        """Return the follower's command, the speed, the turn rate, the scans' age, and every range."""
        motion = (*seen.command, seen.speed, seen.turn_rate, seen.age)
        return np.concatenate([motion, *(scan.ranges for scan in seen.scans)])

    @staticmethod
    def as_columns(seen: RouteObservation, vector: Any) -> dict[str, Any]:
        """Return an observation's fields, with the vector's ranges in place of the scans."""
        ranges = vector[MOTIONS : len(vector) - len(seen.known)]
        fields = {"distance": seen.distance, **seen._asdict(), "ranges": ranges}
        return {
            name: value
            for name, value in fields.items()
            if name not in ("scans", "footprint", "others", "site")
        }

    def as_cell(self, action: Command) -> tuple[float, ...]:
        """Return the speed and the turn rate that the base was told, and then any sideways speed."""
        speed, turn_rate, _, sideways = self.allowed(action)
        return (speed, turn_rate, sideways)[: 2 + self._holonomic]

    @classmethod
    def observation_bounds(cls, world: World) -> Bounds:
        """Return limits under which a beam with no return reads its farthest, and one too near reads 0."""
        motion = [MAX_SPEED, MAX_TURN_RATE] * 2
        ranges = [each.range[1] for each in world.fitted_lidars for _ in range(each.beams)]
        low = [-most for most in motion] + [0.0] * (1 + len(ranges))
        return low, [*motion, world.task.time_limit + 1, *ranges]

    @classmethod
    def action_bounds(cls, world: World) -> Bounds:
        """Return the range of the speed and of the turn rate."""
        robot = world.robot
        return [-robot.top_reverse_speed, -robot.max_turn_rate], [robot.max_speed, robot.max_turn_rate]

    @classmethod
    def noise_counts(cls, world: World) -> dict[str, int]:
        """Return the draws of the sensors, and of the pose's drift."""
        return noise_counts(world) | drift_counts(world.sensor)

    @classmethod
    def readings(cls, world: World, count: int, noise: NoiseDraws) -> Sequence[NoiseDraws]:
        """Return each episode's share of those draws."""
        return [
            {key: values.reshape(count, -1)[index] for key, values in noise.items()} for index in range(count)
        ]

    @classmethod
    def describe(cls, stage: RouteRecord, result: Result) -> list[str]:
        """Say how far the robot came."""
        assert result.route is not None
        way = f"{result.route.progress:.2f} m of a {result.free_distance:.2f} m route"
        return [f"It drove {way}, at a {cls.speed_name} of {result.speed:.3f} m/s."]

    def _look(self, wanted: tuple[float, float]) -> RouteObservation:
        drive, scale = self._drive, 1 + self.conditions.speed_error
        now, pose = drive.time, drive.pose
        messages, lidars = self._loop.sense(), len(self.world.fitted_lidars)
        if drift := self._drift:
            drift.advance(pose)
            pose = drift.believed(pose)
            messages = tuple(each._replace(pose=drift.believed(each.pose)) for each in messages)
        scans = messages[:lidars]
        return RouteObservation(
            self._loop.odometry.ahead,
            now,
            now - min(scan.time for scan in scans),
            self.world.robot.max_speed,
            drive.controller.run.odometry.ahead / scale,
            dict(self.known),
            drive.turn_rate,
            wanted,
            pose,
            scans,
            self.stage.footprint,
            messages[lidars:],
            self._site,
            self._loop.odometry.sideways,
        )
