"""The floor that the robot may sweep if the monitor passes on a command once more, and then stops it."""

import math
from itertools import product

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Outline, Points, Twist, as_pairs, as_points, placed
from brakelab.learning.stops.turning_columns import LEANING
from brakelab.learning.sweeps.pose_regions import MIRROR
from brakelab.ros.nav2.reachable import TURN_MARGIN, BaseResponse, Commands, Histories, turn_steps
from brakelab.sim import Simulator, Stop
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.brakes import MOTOR, brake_law
from brakelab.sim.robot.kinematics import SteeredDrive
from brakelab.worlds import Conditions

# Stops are simulated at so many speeds ahead, speeds in reverse and turn rates each way. Between them they
# are interpolated, which errs long by up to 0.5% of the longest.
AHEAD, REVERSE, TURNS = 7, 3, 4
IN_SPACE = 3, 1, 3  # speeds ahead, in reverse and to each side, on rollers. So few err long by up to 3%
HEADING_STEP, MOST_WAYPOINTS = 0.08, 48  # rad between the poses of a stop: a corner's arc bulges under 0.1%
OFF_CENTRE = 1e-4  # m by which the weight of a symmetric robot may lie to one side
WEAKEST, STRONGEST = 1e-3, 1e3  # m/s², for a brake that cannot stop the robot, and one that is never tried
ENDLESS = 30.0  # m of a stop that never ends, for a piece to stand in


class StopTable:
    """PyBullet's stops from a grid of true twists, with no latency, in one set of `conditions`."""

    def __init__(self, simulator: Simulator, conditions: Conditions, limits: Commands) -> None:
        self.conditions, body, self._steering = conditions, simulator.body, simulator.body.bicycle
        self._sideslip = simulator.world.sideslip
        prompt, overspeed = conditions._replace(latency=0.0, speed_error=0.0), 1 + conditions.speed_error
        (back, ahead), (_, sideways, sharpest) = limits.speeds, map(abs, limits.hardest)
        counts, sharpest = (AHEAD, REVERSE, 0, TURNS), TURN_MARGIN * sharpest
        if sideways:  # as many turn rates as it takes for their stops to end near one another
            seconds = simulator.stop_from(prompt, limits.hardest._replace(turn=0.0)).time
            counts = *IN_SPACE, turn_steps(sharpest * seconds)
        if self._steering:  # the grid is then one of tractions and steering angles
            back, ahead = (
                TURN_MARGIN * self._steering.controls(np.array([back, ahead]), np.array(sharpest))[0]
            )
            sharpest = self._steering.lock * bool(sharpest)
        self._lines = [
            overspeed
            * np.unique(np.r_[np.linspace(back, 0, counts[1] + 1), np.linspace(0, ahead, counts[0] + 1)]),
            overspeed * np.unique(np.linspace(-sideways, sideways, 2 * counts[2] + 1).round(12)),
            np.unique(sharpest * np.arange(-counts[3], counts[3] + 1) / counts[3]),
        ]
        grid = [Twist(*each) for each in product(*(lines.tolist() for lines in self._lines))]
        symmetric = max(abs(body.centre_line), abs(body.origin.imag)) < OFF_CENTRE
        stops = {
            each: simulator.stop_from(prompt, self._twist(each))
            for each in grid
            if each[1:] >= (0, 0) or not symmetric
        }
        held = [stop for stop in stops.values() if stop.outcome == "safe"]
        count = (
            int(
                np.clip(
                    max((abs(stop.end.heading) for stop in held), default=0) / HEADING_STEP, 4, MOST_WAYPOINTS
                )
            )
            + 1
        )
        rows = []  # for each stop: whether it is unsure, how fast it drifts sideways, and its poses
        for point in grid:
            side = 1 if point in stops else -1
            stop = stops[own := Twist(point.ahead, side * point.sideways, side * point.turn)]
            unsure = stop.outcome != "safe" or stop.tilt > LEANING
            if stop.outcome == "unheld":  # the stop without a turn stands in, for the search to start from
                stop = stops[own._replace(turn=0.0)]
            poses = np.array([*stop.path.waypoints(count), stop.end]) * (MIRROR if side < 0 else 1)
            poses *= min(ENDLESS / (stop.distance or 1), 1) if stop.outcome == "timeout" else 1
            slip = side * stop.path.knots[0].velocity.imag - point.sideways
            rows.append([unsure, slip, *_swung(poses, -0.5).ravel()])
        self._table = np.reshape(rows, (*map(len, self._lines), -1))
        self.response = _response(
            simulator, conditions, limits, {self._twist(key): each for key, each in stops.items()}
        )

    def _twist(self, point: Twist) -> Twist:
        if not self._steering:
            return point
        ahead, _, turn = self._steering.twists(point.ahead, point.turn).tolist()
        most = abs(ahead) * self._steering.curvature if self._steering.curvature else math.inf
        return Twist(ahead, 0.0, min(max(turn, -most), most))

    def sweep(self, history: Histories, outline: Outline) -> tuple[Points, bool]:
        """Return points whose hull holds the body's corners up to the stop's end, and whether that is sure.

        Any history may end in any of the stops, since the robot can change its turn meanwhile.
        """
        found, turns = self._between(history.last), history.twists[2, :, -1]
        drift = self._between(history.twists[..., -1])[:, 1]
        passed = history.poses(
            history.times[-1], np.divide(drift, turns, out=0 * turns, where=abs(turns) > 1e-9)
        )
        passed, stops = (self._slipped(each) for each in (passed, _swung(found[:, 2:].reshape(-1, 3), 0.5)))
        stopping = hull_of(placed(stops, outline.corners).ravel())
        ends = placed(passed[:, -1], as_points(shapely.get_coordinates(stopping)))
        return np.append(placed(passed, outline.corners), ends), found[:, 0].max() < 1e-6

    def _slipped(self, poses: Floats) -> Floats:
        """Return each pose as far to the left and to the right as the real robot may be by then."""
        aside = poses[..., 2:] * [0, self._sideslip, 0]
        return np.concatenate([poses + aside, poses - aside]) if self._sideslip else poses

    def _between(self, twists: Floats) -> Floats:
        if self._steering:
            traction, angle = self._steering.controls(twists[0], twists[2])
            twists = np.array([traction, twists[1], angle])
        total = np.zeros((twists.shape[1], self._table.shape[-1]))
        for corner in product(*map(_neighbours, self._lines, twists)):
            index, weights = zip(*corner, strict=True)
            total += np.prod(weights, axis=0)[:, None] * self._table[index]
        return total


def hull_of(points: Points) -> BaseGeometry:
    """Return the convex hull of some points."""
    return shapely.LineString(as_pairs(np.append(points, points[0]))).convex_hull


def _swung(poses: Floats, share: float) -> Floats:
    """Swing each place about the origin by a share of its heading. Less a half, arcs blend almost exactly."""
    return np.hstack([as_pairs(as_points(poses[:, :2]) * np.exp(1j * share * poses[:, 2])), poses[:, 2:]])


def _neighbours(lines: Floats, values: Floats) -> list[tuple[np.ndarray, Floats]]:
    """Return the index of the line below each value and of that above, each with its weight."""
    place = np.interp(values, lines, np.arange(len(lines)))
    below = place.astype(int)
    return [(below, 1 - place + below), (np.minimum(below + 1, len(lines) - 1), place - below)][: len(lines)]


def _response(
    simulator: Simulator, conditions: Conditions, limits: Commands, stops: dict[Twist, Stop]
) -> BaseResponse:
    """Return how the base follows its commands: as its brake says, but no better than any of its stops."""
    body, steering = simulator.body, simulator.body.bicycle
    lever, side_lever = _levers(body, stops)
    own_ramp = conditions.turn_deceleration > 0 and not steering
    risen = conditions._replace(latency=0.0, speed_error=0.0, rise_time=0.0)
    ahead, around = [conditions.deceleration], [conditions.turn_deceleration]
    back = [conditions.reverse_deceleration] if conditions.reverse_deceleration > 0 else ahead
    fastest, _, sharpest = np.abs(list(stops)).max(axis=0)
    creeping = simulator.turning_stop(risen, fastest / 50, 0.0) if conditions.damping and fastest else None
    lag = creeping.distance / (fastest / 50) if creeping and creeping.outcome == "safe" else 0.0
    for twist, stop in stops.items():
        speed, turn = abs(twist.velocity), abs(twist.turn)
        # In a slow, sharp turn the origin's way is mostly its swing about the wheels.
        if (turn and stop.outcome == "unheld") or not any(twist) or (turn and 0 < speed < fastest / 2):
            continue
        stop = simulator.stop_from(risen, twist) if conditions.rise_time else stop
        if speed:
            tyre = abs(twist.ahead) + side_lever * abs(twist.sideways) + lever * turn * (not own_ramp)
            tyre = abs(float(steering.controls(*np.array(twist[::2]))[0])) if steering else tyre
            braked = max(abs(stop.end.place) - lag * speed, 1e-9)
            rate = speed * tyre / 2 / braked if stop.outcome == "safe" else WEAKEST
            (back if twist.ahead < 0 else ahead).append(rate)
        if turn == sharpest > 0:
            around.append(turn**2 / 2 / max(abs(stop.end.heading), WEAKEST))
    # The outer wheel of a steered robot sets the pace of its ramps.
    kinematics = body.kinematics if steering else None
    outer = max(kinematics.shares(body.lock)) if isinstance(kinematics, SteeredDrive) else 1.0
    weakest = min(*ahead, *back, conditions.deceleration / outer, STRONGEST)
    return BaseResponse(
        limits,
        conditions.latency,
        body.max_acceleration / outer,
        weakest,
        lever,
        min(around) if own_ramp else None,
        conditions.rise_time,
        1 + conditions.speed_error,
        lag,
        min(*ahead, conditions.deceleration / outer, STRONGEST) / weakest if limits.speeds[1] > 0 else 1.0,
        side_lever=side_lever,
        axes_apart=body.holonomic and brake_law(conditions) == MOTOR,
        steering=steering,
    )


def _levers(body: Body, stops: dict[Twist, Stop]) -> tuple[float, float]:
    """Return the most that a tyre needs for 1 rad/s and for 1 m/s sideways, against what it needs ahead."""
    if body.holonomic:
        units = Twist(1.0), Twist(turn=1.0).at(body.kinematics.centre - body.origin), Twist(sideways=1.0)
        ahead, around, sideways = (max(map(abs, body.kinematics.speeds(each))) for each in units)
        return around / ahead, sideways / ahead
    turns = [(twist.turn, stop) for twist, stop in stops.items() if twist.turn and stop.outcome == "safe"]
    levers = [np.ptp(stop.path.knots[0].motion.tyres) / 2 / abs(turn) for turn, stop in turns]
    return float(max(levers, default=body.radius)), 0.0
