"""The floor that a zone has to hold. The command picks the zone, but a slowing robot trails its command."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Bicycle, arcs, as_pairs, as_points, placed
from brakelab.learning.export.clearance import Clearance
from brakelab.learning.export.nav2_robot import ANY, Nav2Robot
from brakelab.learning.sweeps.pose_regions import CHORD_ERROR, covered_points
from brakelab.learning.sweeps.sideways_areas import SidewaysAreas
from brakelab.learning.sweeps.swept_areas import STANDING, SweptAreas
from brakelab.ros.nav2.reachable import BaseResponse, Commands, histories

SCRUBS = 4  # times the braking ahead: if a spin's rim slows faster, more than the brake is at work
SCRUB_ARM = 1.2  # times the body's radius: a skid-steered robot's wheel speed for each rad/s
OWN_RAMP = 1.3  # the same, beyond which no wheel can lie, so that turns must have a gentler ramp of their own
RARE = 4  # standard deviations below a drawn ramp's middle: more covers rarer stops, and lengthens the zones
SIDE_LEVER = 1.16  # a tyre's m/s for each m/s sideways: 1 on mecanum wheels, and this on three omni ones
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
    steering: Bicycle | None
    axes_apart: bool  # whether a holonomic base ramps each axis by itself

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
        rim = OWN_RAMP * radius * (math.sqrt(2) if robot.holonomic else 1)  # a roller adds its x to its y
        own_ramp = bool(brake.get("turn_deceleration") and areas) or ahead.braking > rim * around.braking
        fades, ramped = brake.get("damping") != 0, "deceleration" in brake and "torque" not in brake
        drive = clearance.steering, robot.holonomic and ramped and not fades
        return cls(
            robot, ahead, around, acceleration, fades, own_ramp and not clearance.steering, reverse, *drive
        )

    def gentler(self) -> "Slowing":
        """Return it with ramps that each wheel can follow, even if the command changes on all three axes."""
        most = self.reverse / 4  # a third would do, but the turn then trails far while the monitor holds it
        ramps = map(
            min,
            self.robot.ramps,
            (_two_digits(most), _two_digits(most * self.around.braking / self.ahead.braking)),
        )
        return replace(self, robot=replace(self.robot, max_decel=next(ramps), max_turn_decel=next(ramps)))

    def swept(
        self, band: Commands, limits: Commands, clearance: Clearance, areas: SweptAreas | None
    ) -> Reach:
        """Return where the body may go from any motion that can go with a band of commands, within `limits`.

        That is the sweep of the audit's argument, with the model's stops in place of PyBullet's.
        """
        import shapely

        ranges = dict(zip(("min_velocity", "max_velocity"), map(tuple, limits.box.T), strict=True))
        at_once = {} if self.robot.holonomic else {"max_accel": (ANY, ANY, ANY)}
        smoother = self.robot.smoother.model_copy(update=ranges | at_once)
        early = max(clearance.reaction_time - 1 / smoother.smoothing_frequency, 0.0)
        stale = early * (not self.robot.base_shift_correction)  # an old scan that is taken for the present
        base, (corners, padding) = self._base(limits, stale), self.robot.footprint.outline
        history = histories(band, smoother, base)
        last, stops = history.last, [STANDING]
        passed = history.poses(history.times[-1], self.steering.offset if self.steering else 0.0)
        if measured := areas and (areas.sideways if self.robot.holonomic else areas):
            stops.append(measured.poses_from(last, early - base.latency))
        if self.steering or not measured:  # its steering may stand further over than any command had it
            stops.append(self._along_arcs(last, base, early - stale))
        points, slack = covered_points(np.concatenate(stops), corners)
        slack += measured.bulge(last) if isinstance(measured, SidewaysAreas) else 0.0
        # Any history may end in any of the stops.
        ends = placed(
            passed[:, -1], as_points(shapely.get_coordinates(shapely.LineString(points).convex_hull))
        )
        points = as_pairs(np.append(placed(passed, corners), ends))
        spare = clearance.margin + padding + slack + CHORD_ERROR * float(abs(points).max())
        return Reach(points, spare, min(float(last[0].max()), limits.speeds[1]))

    def _along_arcs(self, twists: Floats, base: BaseResponse, early: float) -> Floats:
        """Return the poses of stops that keep to their arcs for as long as the fastest wheel takes."""
        ahead, sideways, turn = twists
        braking = base.scale @ abs(twists) / self.ahead.braking
        if self.steering:  # its driven wheels are no faster than the traction and half of its width allow
            traction, width = (
                self.steering.controls(ahead, turn)[0],
                self.robot.footprint.left + self.robot.footprint.right,
            )
            braking = (abs(traction) + (1 - self.steering.pull) * width / 2 * abs(turn)) / self.ahead.braking
        seconds = early + base.lag + (braking + base.reverse_delay(ahead, 0 * ahead)) / 2
        velocity = ahead + 1j * (sideways + turn * (self.steering.offset if self.steering else 0.0))
        # Rollers that brake by friction slow the faster axis first, and so may carry the other twice as far.
        lesser = np.where(abs(ahead) < abs(sideways), ahead, 1j * sideways)
        ways = np.array([velocity, velocity + lesser * braking / (2 * seconds + 1e-12)])[..., None]
        return arcs(ways, turn[:, None], seconds[:, None] * np.linspace(0, 1, 12)).reshape(-1, 3)

    def _base(self, limits: Commands, stale: float) -> BaseResponse:
        lag, braking, radius = self.ahead.delay * self.fades, self.ahead.braking, self.robot.footprint.radius
        lever, latency = braking / self.around.braking, self.ahead.delay - lag + stale
        base = BaseResponse(limits, latency, self.acceleration, self.reverse, lever, lag=lag)
        base = replace(base, firmer_ahead=braking / self.reverse, axes_apart=self.axes_apart)
        base = replace(base, side_lever=SIDE_LEVER * self.robot.holonomic)
        if self.steering:  # the outer wheel sets the pace of a ramp
            ahead, _, turn = self.steering.twists(1.0, self.steering.lock)
            outer = max(float(ahead + (1 - self.steering.pull) * radius * abs(turn)), 1.0)
            return replace(
                base,
                steering=self.steering,
                acceleration=self.acceleration / outer,
                deceleration=self.reverse / outer,
            )
        if self.own_ramp:  # a tyre still gains speed as if it lay at the rim
            return replace(base, lever=max(radius, 0.01), turn_deceleration=self.around.braking)
        return base

    def advice(self) -> str:
        """Say what the zones allow for, and which ramps the brake could keep up with."""
        (ramp, turn_ramp), ahead = self.robot.ramps, self.ahead
        braking = self.reverse if self.robot.smoother.min_velocity[0] else ahead.braking
        load = (
            ramp / braking * (1 + self.robot.holonomic) + turn_ramp / self.around.braking
        )  # of the brake, by all ramps at once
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
