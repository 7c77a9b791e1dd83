"""One drive at the test piece, with Nav2 in the loop."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Literal

import numpy as np
import shapely

from brakelab.agent.audit.band_commands import LONGEST_SLOWING, NUDGE, Motion
from brakelab.agent.audit.lanes import PIECE_RADIUS, grown
from brakelab.agent.audit.shared_runs import HALT, Command, Cruise, SharedRun, compose, relative, seen_from
from brakelab.common.arrays import Floats
from brakelab.common.geometry import ORIGIN, Pose, Twist
from brakelab.ros.nav2.chain import Nav2Chain
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.sim.scene.scanner import Scan

LONGEST_TRIAL = 300.0  # s, in which a robot that is slowed to 1 cm/s crosses a zone of 3 m
LONGEST_STOP = 90.0  # s
# Noise makes a robot twitch before an approach zone. It stands once it gains so little (m) in so long (s).
TWITCH, TWITCHING = 0.001, 10.0
Ending = Literal["clear", "touch", "tipped", "moving"]
Sense = Callable[[float], tuple[Pose, Mapping[str, Scan]]]  # from a time to what the monitor is given then


class Drive:
    """The robot's poses, a step apart. With a `side` of -1 they are the mirror image of its run's."""

    def __init__(self, run: SharedRun, side: int = 1) -> None:
        self.run, self.step, self.moment, self._side = run, run.track.step, run.start, side
        velocity, turn_rate = run.cruise
        self.cruise = Cruise(complex(velocity.real, side * velocity.imag), side * turn_rate)
        self.poses, self._base = [ORIGIN], ORIGIN

    @property
    def time(self) -> float:
        """The seconds driven so far."""
        return (len(self.poses) - 1) * self.step

    @property
    def turn_rate(self) -> float:
        """The true turn rate, in rad/s."""
        return self._side * self.moment.turn_rate

    @property
    def odometry(self) -> Twist:
        """The velocity as the robot measures it."""
        return Twist(self.moment.speed / (1 + self.run.conditions.speed_error), 0.0, self.turn_rate)

    def advance(self, command: Command) -> None:
        """Drive for one step."""
        moment = self.run.following(self.moment, (command[0], self._side * command[1]))
        x, y, heading = moment.pose
        self.poses.append(compose(self._base, Pose(x, self._side * y, self._side * heading)))
        self.moment = moment.rejoins or moment
        if moment.rejoins:
            self._base = self.poses[-1]

    def halt(self) -> Floats:
        """Brake to a rest, if the robot can. Return a row for each pose of that, seen from the first."""
        begun, start = len(self.poses) - 1, self.poses[-1]
        while not (self.moment.parked or self.moment.tipped or self.time > LONGEST_STOP):
            self.advance(HALT)
        return np.array([relative(start, pose) for pose in self.poses[begun:]])

    def present_cruise(self) -> Cruise:
        """Return the steady motion at the present speeds."""
        if self.moment is self.run.start:
            return self.cruise
        return Cruise(complex(self.moment.speed), self.turn_rate * (abs(self.turn_rate) > NUDGE))

    def pose_at(self, time: float) -> Pose:
        """Return the pose at any time so far. Before the start, the robot cruised."""
        if time <= 0:
            return self.cruise.pose(time)
        index, part = divmod(time / self.step, 1)
        if index >= len(self.poses) - 1:
            return self.poses[-1]
        (x, y, heading), after = self.poses[int(index)], self.poses[int(index) + 1]
        return Pose(
            x + part * (after.x - x), y + part * (after.y - y), heading + part * (after.heading - heading)
        )

    def poses_at(self, times: Floats) -> Floats:
        """Return a row of `pose_at` for each time."""
        return np.array([self.pose_at(time) for time in times.tolist()])

    def odometry_at(self, time: float, now: float) -> Pose:
        """Return where odometry puts the robot at a past time, if it is right about `now`."""
        return self.pose_at(now - (now - time) / (1 + self.run.conditions.speed_error))


@dataclass
class Trial:
    """A drive at a piece under a `motion`, which has begun by the time `start` (s)."""

    drive: Drive
    chain: Nav2Chain
    motion: Motion
    start: float = 0.0
    piece: complex = 0j
    ending: Ending = "moving"
    gap: float = math.inf  # the least room between the body and the piece, in m
    # The time, the robot's speed and turn rate, the command, and the zone that acted, at each step.
    log: list[tuple[float, float, float, Command, str | None]] = field(default_factory=list)

    @classmethod
    def begin(cls, run: SharedRun, setup: Nav2Setup, motion: Motion) -> "Trial":
        """Bring the robot to the moment at which its command is the motion's.

        While it slows to that, the larger zones of the faster commands get no credit for seeing the piece.
        """
        drive = Drive(run, motion.side if run.track.symmetric else 1)
        if motion.before:
            together = setup.smoother.model_copy(update={"scale_velocities": True})  # so an arc is kept
            ramp = Nav2Chain(
                replace(setup, smoother=together), Twist(motion.before[0], 0.0, motion.before[1])
            )
            while drive.time < 5 * LONGEST_SLOWING:
                ramp.step(drive.time, motion.twist, drive.poses[-1], drive.odometry, {})
                if math.dist(ramp.smoothed, motion.twist) < 1e-9:
                    break
                drive.advance((ramp.smoothed[0], ramp.smoothed[2]))
        return cls(drive, Nav2Chain(setup, motion.twist), motion, drive.time)

    @property
    def impact(self) -> float:
        """The speed (m/s) at which the piece met the body, or -1 if the trial ended clear."""
        earlier, last = (seen_from(pose, self.piece) for pose in self.drive.poses[-2:])
        return -1.0 if self.ending == "clear" else abs(last - earlier) / self.drive.step

    def warning(self, body: shapely.Polygon) -> float:
        """Return for how many seconds the robot had been told to stop when it touched, or else inf."""
        if self.ending != "touch":
            return math.inf
        told = sum(1 for _ in takewhile(lambda tick: tick[3] == HALT, reversed(self.log)))
        places = [seen_from(pose, self.piece) for pose in self.drive.poses[-2:]]
        last = shapely.LineString([(place.real, place.imag) for place in places])
        too_late = last.intersection(grown(body)).length / last.length if last.length else 0.0
        return max(told - float(too_late), 0.0) * self.drive.step

    def put(self, place: complex) -> None:
        """Stand the piece at a place in the robot's present frame."""
        x, y, _ = compose(self.drive.poses[-1], Pose(place.real, place.imag, 0.0))
        self.piece = complex(x, y)

    def tick(self, sense: Sense) -> Command:
        """Run Nav2 once, and drive for a step."""
        drive = self.drive
        pose, scans = sense(drive.time)
        speed, _, turn = self.chain.step(drive.time, self.motion.twist, pose, drive.odometry, scans)
        acting = self.chain.monitor.acting
        self.log.append((drive.time - self.start, drive.moment.speed, drive.turn_rate, (speed, turn), acting))
        drive.advance((speed, turn))
        return speed, turn

    def finish(self, sense: Sense, body: shapely.Polygon, way: float, patience: float) -> None:
        """Drive until the robot touches, tips, has stood for `patience` seconds, or is well past the piece.

        The touch would come once the piece has come `way` metres, if nothing slowed the robot.
        """
        drive, touching, standing, driven = self.drive, grown(body), 0.0, 0.0
        places = [seen_from(drive.poses[-1], self.piece)]
        zones = (zone for zone in self.chain.monitor.zones if zone.settings.action_type == "approach")
        approaching = {shape.name for zone in zones for shape in zone.shapes}
        set_off = let_go = drive.poses[-1].heading
        nearest, reach = math.inf, PIECE_RADIUS + float(np.hypot(*np.array(body.exterior.coords).T).max())
        while self.ending == "moving" and drive.time < self.start + LONGEST_TRIAL:
            command = self.tick(sense)
            places.append(place := seen_from(drive.poses[-1], self.piece))
            standing = standing + drive.step if command == HALT and drive.moment.parked else 0.0
            driven += abs(place - places[-2])
            # A turn may come to circle the piece: once without being held up, or twice in any case.
            heading = drive.poses[-1].heading
            let_go = heading if self.chain.monitor.acting else let_go
            laps = max(abs(heading - let_go), abs(heading - set_off) / 2) / math.tau
            # A piece that is left behind can only come round again as at the start of another test.
            nearest = min(nearest, abs(place))
            behind = abs(places[0]) > nearest + reach and abs(place) > max(nearest, reach) + reach
            # An approach zone ends with a command too slow to move the robot, and would go no further.
            held = command == HALT or self.chain.monitor.acting in approaching
            if drive.moment.tipped:
                self.ending = "tipped"
            elif shapely.contains_xy(touching, place.real, place.imag):
                self.ending = "touch"
            elif (
                standing >= patience
                or behind
                or driven > 2 * way + body.length
                or laps > 1.2
                or (held and _only_twitches(places, round(TWITCHING / drive.step), touching))
            ):
                self.ending = "clear"
        line = shapely.linestrings(np.array(places).view(float).reshape(-1, 2))
        self.gap = max(float(shapely.distance(body, line)) - PIECE_RADIUS, 0.0)
        if not self.gap:
            self.ending = "touch"


def _only_twitches(places: list[complex], steps: int, touching: shapely.Geometry) -> bool:
    """Tell whether the piece has kept its place for so many steps, too far off for creeping to matter."""
    if len(places) <= steps or abs(places[-1] - places[-1 - steps]) > TWITCH:
        return False
    return bool(shapely.distance(touching, shapely.Point(places[-1].real, places[-1].imag)) > 10 * TWITCH)
