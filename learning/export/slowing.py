"""The floor that a zone has to hold. The command picks the zone, but a slowing robot trails its command."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import arcs, as_pairs, as_points, placed
from brakelab.learning.export.clearance import Clearance
from brakelab.learning.export.nav2_robot import ANY, Nav2Robot
from brakelab.learning.sweeps.pose_regions import CHORD_ERROR, covered_points
from brakelab.learning.sweeps.swept_areas import STANDING, SweptAreas
from brakelab.ros.nav2.reachable import BaseResponse, Commands, histories

SCRUBS = 4  # times the braking ahead: if a spin's rim slows faster, more than the brake is at work
SCRUB_ARM = 1.2  # times the body's radius: a skid-steered robot's wheel speed for each rad/s
OWN_RAMP = 1.3  # the same, beyond which no wheel can lie, so that turns must have a gentler ramp of their own
RARE = 4  # standard deviations below a drawn ramp's middle: more covers rarer stops, and lengthens the zones
ACCELERATION = 1.0  # m/s², as in a default world. Stops do not show it, and less lets a turn trail farther


class Reach(NamedTuple):
    """A zone has to lie `spare` m around some `points`. The robot may brake from this `speed` (m/s) ahead."""

    points: Floats
    spare: float
    speed: float


@dataclass(frozen=True)
class Response:
    """The longest stops, as a `delay` (s) and then steady `braking`: in m/s², or for a spin in rad/s²."""

    delay: float
    braking: float

    @classmethod
    def of(cls, speeds: Floats, distances: Floats) -> "Response":
        """Fit the stopping distances from speeds that ascend from 0, erring slow."""
        from scipy.optimize import nnls

        terms = np.vander(speeds, 3, increasing=True)
        weights = 1 / (distances + 0.01 * distances[-1])
        parts = nnls(terms * weights[:, None], distances * weights)[0]
        fast = speeds >= speeds[-1] / 2
        _, delay, square = parts * max((distances[fast] / (terms @ parts)[fast]).max(), 1)
        # A brake that fades is weakest from the top speed.
        half = np.count_nonzero(~fast) - 1
        gained, sooner = distances[-1] - distances[half], delay * (speeds[-1] - speeds[half])
        square = max(square, (gained - sooner) / (speeds[-1] ** 2 - speeds[half] ** 2), 1e-9)
        return cls(float(delay), float(0.5 / square))


@dataclass(frozen=True)
class Slowing:
    """How a `robot` follows its smoother: `ahead`, `around` in a spin, and as it gains speed (m/s²).

    Stops cannot tell a delay from a brake that `fades` as it slows. That trails more, so it is assumed unless
    the world that simulated them rules it out.
    """

    robot: Nav2Robot
    ahead: Response
    around: Response
    acceleration: float
    fades: bool
    own_ramp: bool  # whether turns slow by a ramp of their own, and not with the wheels all together
    reverse: float  # m/s² of braking in reverse, which is at most that ahead

    @classmethod
    def of(cls, robot: Nav2Robot, clearance: Clearance, areas: SweptAreas | None) -> "Slowing":
        """Learn the response from the poses of turning stops, which no sensor blurs, or from the bound."""
        top, limits, radius = clearance.top_speed, clearance.limits, max(robot.footprint.radius, 0.01)
        speeds = np.linspace(0, min(top, limits.speed(math.inf)), 21)
        ahead = Response.of(speeds, np.array([limits.distance(speed) for speed in speeds.tolist()]))
        brake, around = clearance.world.get("brake", {}), None
        reverse = _weakest(brake.get("reverse_deceleration", math.inf))
        if areas:
            spins = _extents(areas, [(0.0, turn) for turn in areas.turn_rates if turn > 0], 2)
            around = Response.of(*spins) if len(spins[0]) > 1 else None
            ahead, reverse = _from_poses(areas, around) or (ahead, reverse)
        reverse = min(reverse, ahead.braking)
        if around is None or around.braking * radius > SCRUBS * ahead.braking:
            # Tyres that scrub end a spin quickly, but hinder a robot that steers.
            around = Response((around or ahead).delay, ahead.braking / (SCRUB_ARM * radius))
        acceleration = clearance.world.get("robot", {}).get(
            "max_acceleration", min(ahead.braking, ACCELERATION)
        )
        own_ramp = (
            bool(brake.get("turn_deceleration") and areas)
            or ahead.braking > OWN_RAMP * radius * around.braking
        )
        return cls(robot, ahead, around, acceleration, brake.get("damping") != 0, own_ramp, reverse)

    def swept(
        self, band: Commands, limits: Commands, clearance: Clearance, areas: SweptAreas | None
    ) -> Reach:
        """Return where the body may go from any motion that can go with a band of commands, within `limits`.

        That is the sweep of the audit's argument, with the model's stops in place of PyBullet's.
        """
        import shapely

        (back, top), (right, left) = limits
        ranges = {"min_velocity": (back, 0.0, right), "max_velocity": (top, 0.0, left)}
        smoother = self.robot.smoother.model_copy(update=ranges | {"max_accel": (ANY, ANY, ANY)})
        early = max(clearance.reaction_time - 1 / smoother.smoothing_frequency, 0.0)
        stale = early * (not self.robot.base_shift_correction)  # an old scan that is taken for the present
        base, (corners, padding) = self._base(limits, stale), self.robot.footprint.outline
        history = histories(band, smoother, base)
        last, passed = history.twists[:, -1], history.poses(history.times[-1])
        if areas:
            stops = areas.poses_from(last, early - base.latency)
        else:  # along its arc, for as long as the faster wheel takes
            braking = (abs(last.real) + base.lever * abs(last.imag)) / self.ahead.braking
            seconds = early - stale + base.lag + (braking + base.reverse_delay(last, 0 * last)) / 2
            stops = arcs(last.real[:, None], last.imag[:, None], seconds[:, None] * np.linspace(0, 1, 12))
        points, slack = covered_points(np.r_[STANDING, stops.reshape(-1, 3)], corners)
        # Any history may end in any of the stops.
        ends = placed(
            passed[:, -1], as_points(shapely.get_coordinates(shapely.LineString(points).convex_hull))
        )
        points = as_pairs(np.append(placed(passed, corners), ends))
        spare = clearance.margin + padding + slack + CHORD_ERROR * float(abs(points).max())
        return Reach(points, spare, min(float(last.real.max()), top))

    def _base(self, limits: Commands, stale: float) -> BaseResponse:
        lag, braking, radius = self.ahead.delay * self.fades, self.ahead.braking, self.robot.footprint.radius
        lever, latency = braking / self.around.braking, self.ahead.delay - lag + stale
        base = BaseResponse(limits, latency, self.acceleration, self.reverse, lever, lag=lag)
        base = replace(base, firmer_ahead=braking / self.reverse)
        if self.own_ramp:  # a tyre still gains speed as if it lay at the rim
            return replace(base, lever=max(radius, 0.01), turn_deceleration=self.around.braking)
        return base

    def advice(self) -> str:
        """Say what the zones allow for, and which ramps the brake could keep up with."""
        (ramp, turn_ramp), ahead = self.robot.ramps, self.ahead
        braking = self.reverse if self.robot.smoother.min_velocity[0] else ahead.braking
        load = ramp / braking + turn_ramp / self.around.braking  # of the brake, by both ramps at once
        said = f"The zones allow for a robot that trails its command, with a delay of {ahead.delay:.2f} s."
        if load <= 1:
            return f"{said} The brake keeps up with these ramps."
        return (
            f"{said} The brake does not keep up with these ramps. "
            f"A max_decel of {_two_digits(ramp / load):g} m/s², with {_two_digits(turn_ramp / load):g} "
            "rad/s² for turns, would give smaller zones."
        )


def _from_poses(areas: SweptAreas, around: Response | None) -> tuple[Response, float] | None:
    """Return the response of the grid's straight stops ahead, if enough, and their braking in reverse."""
    speeds, distances = _extents(areas, [(speed, 0.0) for speed in areas.speeds if speed > 0], 0)
    if len(speeds) <= 3:
        return None
    real = areas.evidence.calibrated or not areas.evidence.simulated
    doubt = _doubt(speeds[1:], distances[1:], around.delay) if real and around else 0.0
    ahead = Response.of(speeds, (distances - doubt).clip(0))
    speeds, distances = _extents(areas, [(speed, 0.0) for speed in areas.speeds[::-1] if speed < 0], 0)
    braked = distances[-1] - doubt - ahead.delay * speeds[-1]
    return ahead, float(speeds[-1] ** 2 / (2 * braked)) if braked > 0 else math.inf


def _weakest(ramp: Any) -> float:
    """Return the low end (m/s²) of a ramp as a world records it: a number, or a distribution."""
    match ramp:
        case {"normal": [mean, deviation]}:
            ramp = mean - RARE * deviation
        case {"lognormal": [median, sigma]}:
            ramp = median * math.exp(-RARE * sigma)
        case {"uniform": values} | {"choice": values}:
            ramp = min(values)
    return max(float(ramp), 0.001)


def _extents(areas: SweptAreas, commands: list[tuple[float, float]], axis: int) -> tuple[Floats, Floats]:
    """Return the sizes of straight or spinning commands from 0 up, and how far their stops go on one axis."""
    found = ((abs(sum(command)), areas.extent(*command)) for command in commands)
    sizes, extents = np.transpose([(0, 0), *((size, far[axis]) for size, far in found if far is not None)])
    return sizes, extents


def _doubt(speeds: Floats, distances: Floats, delay: float) -> float:
    """Return the part (m) that all stops share, if the robot is no quicker than a spin's `delay` (s) shows.

    It comes from the noise of a real pose, and would pass for a long delay.
    """
    from scipy.optimize import nnls

    if len(speeds) < 4:
        return 0.0
    terms = np.vander(speeds, 3, increasing=True) / distances[:, None]
    return float(min(nnls(terms, 1 - delay * speeds / distances)[0][0], distances.min()))


def _two_digits(value: float) -> float:
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return math.floor(value / step) * step
