"""The robot as the user's files describe it, and what nobody has said of it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from brakelab.agent.calibration.controller_limits import limited
from brakelab.agent.calibration.from_driving import settling_test
from brakelab.agent.calibration.from_logs import LoggedWorld, world_from_logs
from brakelab.common.geometry import Twist
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning.health.log_health import WHEELS
from brakelab.learning.health.troubles import SECOND_PUBLISHER
from brakelab.learning.logs.findings import LoggedStop
from brakelab.ros.controllers import BaseController
from brakelab.ros.descriptions.links import read_links
from brakelab.ros.descriptions.packages import HOW_TO_ADD
from brakelab.ros.nav2.bringup import IF_WIRED
from brakelab.ros.nav2.findings import Finding
from brakelab.ros.nav2.reachable import BaseResponse, Commands
from brakelab.ros.parameters.files import ParameterFile
from brakelab.sim import Simulator
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.urdf.declared import load_described, with_declared
from brakelab.sim.robot.urdf.drive_of import modelled, named_drive, with_controller
from brakelab.sim.robot.urdf.urdf_robot import UrdfRobot, describe, read_urdf
from brakelab.sim.scene.surroundings import PIECE_HEIGHT
from brakelab.sim.sensors.source import Source
from brakelab.worlds import World, WorldLike, load_world
from brakelab.worlds.schema import BUILT_IN_BODY, Robot
from brakelab.worlds.sensor_keys import SENSOR_LISTS
from brakelab.worlds.toml_files import Settings, parsed_settings

# It stands in for a lidar that nobody has described. No lidar could see a piece much better.
BEST_LIDAR = {"beams": 3600, "range": [0.0, 100.0]}
BEYOND = 1.03  # times the fastest real stop, since a robot runs a little under its command
POSE_ERROR = 0.03  # m by which a logged stop may seem longer than it was
BYPASSED = f"The logs suggest a second publisher on the base's command, which no zone would stop. {IF_WIRED}"
NO_BODY = (
    "The robot's body is only brakelab's default. Give its URDF, or set robot.footprint or robot.radius."
)
TOO_HIGH = (
    f"Every lidar of the monitor looks over the test piece, which is {PIECE_HEIGHT:g} m high. Mount one "
    "lower, or add a source that sees it."
)
NO_LIDAR = (
    "Nothing describes the lidar. Declare it in the URDF, give a bag of its scans in `logs`, or state it in "
    "[[lidars]], or by `settings`, as in lidars.0.beams=360."
)
NO_BRAKE = (
    "Give `logs` of its stops, or state it by `settings`, as in brake.latency=0.1 and brake.deceleration=1. "
    "A torque needs a URDF, or robot.mass and robot.wheel_radius."
)
BrakeKeys = dict[str, float] | None  # to try in place of the robot's own


@dataclass(frozen=True)
class DescribedRobot:
    """The `given` world, and what its description (the `body`) and its logs (`logged`) add.

    `changed` are the keys that the user set beside the world.
    """

    given: World
    changed: frozenset[str]
    body: Body
    logged: LoggedWorld
    reason: str  # for its drive
    omissions: tuple[Finding, ...]  # from its description

    @classmethod
    def of(
        cls, world: WorldLike, settings: Settings | None, logs: Sequence[PathLike], files: ParameterFile
    ) -> "DescribedRobot":
        """Read a world or a URDF, and then the logs. The user's `settings` outrank both."""
        changes = dict(parsed_settings(settings))
        # A change to one key of a declared or recorded sensor must not replace the whole of it.
        first = {key: value for key, value in changes.items() if key.partition(".")[0] not in SENSOR_LISTS}
        given = load_world(world, first).model_copy(update={"scene": None})
        given, reason = _with_drive(given, files)
        urdf = read_urdf(given.robot) if given.robot.urdf else None
        with Simulator(given, body=urdf.body if urdf else None) as simulator:
            sensing = {key: value for key, value in changes.items() if key not in first}
            described = with_declared(load_described(given, sensing), simulator.body.sensors)
        logged = world_from_logs(described, logs) if logs else LoggedWorld(described, 0, (), [])
        return cls(
            given,
            frozenset(changes),
            simulator.body,
            logged._replace(world=load_world(logged.world, changes)),
            reason,
            tuple(_omissions(urdf)) if urdf else (),
        )

    @property
    def world(self) -> World:
        """All that is known of the robot."""
        return self.logged.world

    @property
    def has_body(self) -> bool:
        """Whether its outline was stated. A calibration once wrote down the default body as if it were."""
        robot = self.world.robot
        default = all(getattr(robot, key) == Robot.model_fields[key].default for key in BUILT_IN_BODY)
        sized = self.world.states("robot.wheelbase") and self.world.states("robot.track")
        return bool(
            robot.urdf or robot.footprint or robot.radius or (sized and not (default and self.world.evidence))
        )

    @property
    def has_brake(self) -> bool:
        """Whether the brake's delay and its strength were both stated or measured."""
        return self.world.states("brake.latency") and self.has_strength

    @property
    def has_strength(self) -> bool:
        """Whether it is known how hard the robot brakes."""
        world, brake = self.world, self.world.brake
        stated = world.states("brake.torque") or (brake.torque is None and brake.damping != 0)
        # A torque says how hard the robot brakes only together with its mass and its wheels.
        weighed = (
            world.robot.urdf or world.evidence or all(map(world.states, ("robot.mass", "robot.wheel_radius")))
        )
        return brake.deceleration is not None or bool(stated and weighed)

    def untested(self, limits: Commands) -> tuple[float, float] | None:
        """Return the speeds (m/s) between which it made real stops, if the `limits` go beyond those."""
        if not (evidence := self.world.evidence):
            return None
        known = 0.0 - evidence.reverse_speed, evidence.speed_range[1] * evidence.ahead
        back, ahead = limits.speeds
        ahead = max(ahead, abs(limits.hardest.sideways))
        return known if back < BEYOND * known[0] or ahead > BEYOND * known[1] else None

    def driven(self, commands: Commands, base: BaseController | None, brake: BrakeKeys = None) -> World:
        """Return the world that follows all these commands, as far as its base and the user's settings allow.

        A world's own top speeds do not count, since they may be our defaults.
        """
        (back, ahead), (right, left) = (
            (max(low, least), min(high, most))
            for (low, high), (least, most) in zip(
                commands[:2], (base.speeds, base.turn_rates) if base else commands[:2], strict=True
            )
        )
        tops = {
            "robot.max_speed": max(ahead, -back, 0.02),
            "robot.max_reverse_speed": max(-back, 0.0) + 0.0,
            "robot.max_turn_rate": max(left, -right, 0.0) + 0.0,
        }
        tops |= {"robot.max_sideways_speed": abs(commands.hardest.sideways)} if self.body.holonomic else {}
        unset: dict[str, Any] = {key: value for key, value in tops.items() if key not in self.changed}
        if brake:  # which replaces a friction brake
            kept = self.world.brake.model_fields_set - {"torque", "damping"}
            unset |= {"brake": self.world.brake.model_dump(include=kept, exclude_none=True), **brake}
        world = load_world(self.world, unset)
        return limited(world, base, self.body) if base and (brake or self.has_brake) else world

    def unknowns(self, base: BaseResponse, sources: Sequence[Source], *, wired: bool) -> Iterator[Finding]:
        """Yield what a pass needs and nobody has said, for a base's response and the monitor's `sources`."""
        yield from (each for each in self.omissions if each.level == "conditional")
        if not wired and any(SECOND_PUBLISHER in each for each in self.logged.notes):
            yield Finding(BYPASSED, "conditional")
        if not self.has_body:
            yield Finding(NO_BODY, "conditional")
        if not self.world.lidars and any(each.kind == "scan" for each in sources):
            yield Finding(NO_LIDAR, "conditional")
        if sources and all(
            each.kind == "scan" and each.reach(PIECE_HEIGHT) < each.nearest for each in sources
        ):
            yield Finding(TOO_HIGH, "fails")
        limit = self.world.turn_evidence.get("turn_limit", math.inf)
        if max(map(abs, base.limits.turn_rates)) > BEYOND * limit:
            yield Finding(
                f"Above {limit:g} rad/s the simulated robot does not stop as the real one did, and the files "
                "allow more. Lower the smoother's limits, or calibrate again with the robot's true body.",
                "conditional",
            )
        if not self.has_brake:
            known_parts = {"delay": self.world.states("brake.latency"), "strength": self.has_strength}
            parts = [part for part, is_known in known_parts.items() if not is_known]
            yield Finding(f"Nothing states the brake's {' or '.join(parts)}. {NO_BRAKE}", "conditional")
        elif stop := self.outrunning(base):
            speed = math.hypot(stop.speed, stop.sideways_speed)
            yield Finding(
                f"A stop in the logs took {stop.distance:.2f} m from {speed:.2f} m/s, which is "
                "more than the stated brake would. Correct that, or record enough stops to replace it.",
                "conditional",
            )
        elif known := self.untested(base.limits):
            yield Finding(
                f"The real stops reach only {known[1]:g} m/s ahead and {abs(known[0]):g} m/s in reverse, "
                "and the files allow more. Record stops from there, or lower the smoother's limits.",
                "conditional",
            )

    def outrunning(self, base: BaseResponse) -> LoggedStop | None:
        """Return a real stop that is clearly longer than a stated brake allows, if there is one."""
        if self.logged.stops and not any(key.startswith("brake") for key in self.changed):
            return None
        for stop in self.logged.extracted:
            twist = Twist(stop.speed, stop.sideways_speed, stop.turn_rate)
            allowed = abs(twist.velocity) * (base.delay + base.stop_time(twist) / 2)
            if (stop.distance or 0.0) > allowed + POSE_ERROR:
                return stop
        return None

    def notes(self, limits: Commands) -> Iterator[Finding]:
        """Yield what the logs showed or left open, and name the declared sensors that the world overrides."""
        yield from (each for each in self.omissions if each.level == "caveat")
        yield from (Finding(each) for each in self.logged.notes if each != WHEELS)
        if (real := self.world.evidence) and real.everyday:
            (back, ahead), known = limits.speeds, self.untested(limits)
            test = settling_test(real, back if known and ahead <= BEYOND * known[1] else ahead)
            yield Finding(test, "note" if real.zero_tested else "caveat")
        if real and real.source == "wheels":
            yield Finding(WHEELS, "caveat")
        if real and not real.independent:
            yield Finding("The real stops may have drifted, so later ones may be longer still.", "caveat")
        for kind in dict.fromkeys(
            each.listed_in for each in self.body.sensors if getattr(self.given, each.listed_in)
        ):
            yield Finding(
                f"The world's [[{kind}]] replace the description's whole, even in the keys that they omit."
            )

    def sensors(self, simulator: Simulator) -> list[Source]:
        """Return a simulator's sensors, without a lidar that only stands in."""
        return simulator.sources[not self.world.lidars :]


def _omissions(urdf: UrdfRobot) -> Iterator[Finding]:
    """Yield what the description was read without. Only a name suggests that any of it does not matter."""
    dropped, unused = map(", ".join, urdf.description.omissions)
    if dropped:
        lack = f"The description is read without {dropped}, which may hold parts, sensors or the drive."
        yield Finding(f"{lack} {HOW_TO_ADD} Or remove what needs it.", "conditional")
    if unused:
        yield Finding(
            f"The description is read without {unused}. No macro of theirs is called, so they are taken to "
            f"add nothing to the robot. {HOW_TO_ADD}",
            "caveat",
        )
    if urdf.undrawn:
        yield Finding(
            f"A visual of {', '.join(urdf.undrawn)} cannot be read, so it is taken to lie within the "
            "outline, and to block no sensor.",
            "caveat",
        )


def _with_drive(world: World, files: ParameterFile) -> tuple[World, str]:
    """Return the world with the drive that a base controller shows, if nothing else does, and the reason."""
    robot = world.robot
    if robot.states_drive:
        return world, "robot.drive says so"
    named = (
        named_drive(description := describe(robot), read_links(description), robot) if robot.urdf else None
    )
    if (sign := with_controller(named, files, robot)) is named:
        return (
            world,
            named.reason
            if named
            else "it has plain, unsteered wheels"
            if robot.urdf
            else "that is the default",
        )
    assert sign
    return load_world(world, {"robot.drive": modelled(sign, robot).drive}), sign.reason
