"""The floor that the robot may sweep if the monitor passes on a command once more, and then stops it."""

from itertools import product

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Outline, Points, as_pairs, as_points, placed
from brakelab.learning.stops.turning_columns import LEANING
from brakelab.learning.sweeps.pose_regions import MIRROR
from brakelab.ros.nav2.reachable import TURN_MARGIN, BaseResponse, Commands, Histories
from brakelab.sim import Simulator, Stop
from brakelab.worlds import Conditions

# Stops are simulated at so many speeds ahead, speeds in reverse and turn rates each way. Between them they
# are interpolated, which errs long by up to 0.5% of the longest.
AHEAD, REVERSE, TURNS = 7, 3, 4
HEADING_STEP, MOST_WAYPOINTS = 0.08, 48  # rad between the poses of a stop: a corner's arc bulges under 0.1%
OFF_CENTRE = 1e-4  # m by which the weight of a symmetric robot may lie to one side
WEAKEST, STRONGEST = 1e-3, 1e3  # m/s², for a brake that cannot stop the robot, and one that is never tried
ENDLESS = 30.0  # m of a stop that never ends, for a piece to stand in


class StopTable:
    """PyBullet's stops from a grid of true twists, with no latency, in one set of `conditions`."""

    def __init__(self, simulator: Simulator, conditions: Conditions, limits: Commands) -> None:
        self.conditions, body = conditions, simulator.body
        prompt, overspeed = conditions._replace(latency=0.0, speed_error=0.0), 1 + conditions.speed_error
        (back, ahead), (right, left) = limits
        self._speeds = overspeed * np.unique(
            np.r_[np.linspace(back, 0, REVERSE + 1), np.linspace(0, ahead, AHEAD + 1)]
        )
        sharpest = TURN_MARGIN * max(-right, left)
        self._turns = np.unique(sharpest * np.arange(-TURNS, TURNS + 1) / TURNS)
        symmetric = max(abs(body.centre_line), abs(body.origin.imag)) < OFF_CENTRE
        stops = {
            (speed, turn): simulator.turning_stop(prompt, speed, turn)
            for speed, turn in product(self._speeds.tolist(), self._turns.tolist())
            if turn >= 0 or not symmetric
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
        rows = []  # for each stop: whether it is unsure, its sideways speed, and its poses
        for speed, turn in product(self._speeds.tolist(), self._turns.tolist()):
            side = 1 if (speed, turn) in stops else -1
            stop = stops[speed, side * turn]
            unsure = stop.outcome != "safe" or stop.tilt > LEANING
            if stop.outcome == "unheld":  # the straight stop stands in, for the search to start from
                stop = stops[speed, 0.0]
            poses = np.array([*stop.path.waypoints(count), stop.end]) * (MIRROR if side < 0 else 1)
            poses *= min(ENDLESS / (stop.distance or 1), 1) if stop.outcome == "timeout" else 1
            rows.append([unsure, side * stop.path.knots[0].velocity.imag, *_swung(poses, -0.5).ravel()])
        self._table = np.reshape(rows, (len(self._speeds), len(self._turns), -1))
        self.response = _response(simulator, conditions, limits, stops)

    def sweep(self, history: Histories, outline: Outline) -> tuple[Points, bool]:
        """Return points whose hull holds the body's corners up to the stop's end, and whether that is sure.

        Any history may end in any of the stops, since the robot can change its turn meanwhile.
        """
        last = history.twists[:, -1]
        found = self._between(last)
        slip = np.divide(found[:, 1], last.imag, out=np.zeros(len(last)), where=abs(last.imag) > 1e-9)
        passed = history.poses(history.times[-1], slip)
        stopping = hull_of(placed(_swung(found[:, 2:].reshape(-1, 3), 0.5), outline.corners).ravel())
        ends = placed(passed[:, -1], as_points(shapely.get_coordinates(stopping)))
        return np.append(placed(passed, outline.corners), ends), found[:, 0].max() < 1e-6

    def _between(self, twists: Points) -> Floats:
        total = np.zeros((len(twists), self._table.shape[2]))
        rows, columns = _neighbours(self._speeds, twists.real), _neighbours(self._turns, twists.imag)
        for (row, one), (column, other) in product(rows, columns):
            total += (one * other)[:, None] * self._table[row, column]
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
    return [(below, 1 - place + below), (np.minimum(below + 1, len(lines) - 1), place - below)]


def _response(
    simulator: Simulator, conditions: Conditions, limits: Commands, stops: dict[tuple[float, float], Stop]
) -> BaseResponse:
    """Return how the base follows its commands: as its brake says, but no better than any of its stops."""
    held = {command: stop for command, stop in stops.items() if stop.outcome == "safe"}
    levers = [
        np.ptp(stop.path.knots[0].motion.tyres) / 2 / abs(turn) for (_, turn), stop in held.items() if turn
    ]
    lever, own_ramp = float(max(levers, default=simulator.body.radius)), conditions.turn_deceleration > 0
    risen = conditions._replace(latency=0.0, speed_error=0.0, rise_time=0.0)
    ahead, around = [conditions.deceleration], [conditions.turn_deceleration]
    back = [conditions.reverse_deceleration] if conditions.reverse_deceleration > 0 else ahead
    fastest, sharpest = np.abs(list(stops)).max(axis=0)
    creeping = simulator.turning_stop(risen, fastest / 50, 0.0) if conditions.damping and fastest else None
    lag = creeping.distance / (fastest / 50) if creeping and creeping.outcome == "safe" else 0.0
    for (speed, turn), stop in stops.items():
        # In a slow, sharp turn the origin's way is mostly its swing about the wheels.
        if (
            (turn and stop.outcome == "unheld")
            or not (speed or turn)
            or (turn and 0 < abs(speed) < fastest / 2)
        ):
            continue
        stop = simulator.turning_stop(risen, speed, turn) if conditions.rise_time else stop
        if speed:
            tyre = abs(speed) + lever * abs(turn) * (not own_ramp)
            braked = max(abs(stop.end.place) - lag * abs(speed), 1e-9)
            rate = abs(speed) * tyre / 2 / braked if stop.outcome == "safe" else WEAKEST
            (ahead if speed > 0 else back).append(rate)
        if abs(turn) == sharpest > 0:
            around.append(turn**2 / 2 / max(abs(stop.end.heading), WEAKEST))
    acceleration, turning = simulator.body.max_acceleration, min(around) if own_ramp else None
    lags, weakest = (conditions.rise_time, 1 + conditions.speed_error, lag), min(*ahead, *back, STRONGEST)
    firmer = min(*ahead, STRONGEST) / weakest if limits.speeds[1] > 0 else 1.0
    return BaseResponse(limits, conditions.latency, acceleration, weakest, lever, turning, *lags, firmer)
