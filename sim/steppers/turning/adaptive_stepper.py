"""Steps for a robot that slides or leans, and the choice between those and leaps."""

import math
from copy import copy

from brakelab.sim.engine.turning_assembly import ASKEW, LIFTING, Setting
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import INSTANT, REST, SAME_SPEED
from brakelab.sim.steppers.turning.arcs import Arcs
from brakelab.sim.steppers.turning.engine_step import SLIDING, Order
from brakelab.sim.steppers.turning.run import LONGEST_TURN, Journey

FIRST, FIRST_STEERED, SHORTEST = 0.02, 0.051, 1e-3  # s
LEANING_STEP = 5e-4  # s
FLAT = 0.02  # rad of lean within which a robot that no longer rocks is back on its feet
SPEED_TOLERANCE = 1.5e-3  # share of the speed by which one step and two halves may differ
DRIFT_TOLERANCE, KINK_TOLERANCE = 2e-4, 1e-3  # m
JUMP = 0.25  # share of a jump in the accelerations that counts as an error
SWING, STEERED = 0.3, 0.04  # s
REVERSING = 4e-3  # s; the engine lets a motor that reverses within a step do so from its start
HEAVY_WHEELS, SLIP_SCALE = (0.012, 0.3), 0.002  # shares of the robot's mass, and m/s
GRIPPING_WHEELS = (0.01, 0.05)  # shares of the robot's mass
SOLVED = 3e-4  # m/s², the solver's tolerance in a stride
SETTLED = 5e-3  # share of the speed
MOST_GROWTH, PAST_REST = 3.0, 1.1
MAGNIFYING = 10.0  # times the care that a driven stop needs at the limit of its grip


class AdaptiveStepper:
    """Carries out one order. With a `timestep` (s) it takes plain steps of that length, and no short cut."""

    def __init__(self, journey: Journey, order: Order, timestep: float | None) -> None:
        self.order, self._journey, self._timestep = order, journey, timestep
        self._arcs, self._stops = Arcs(journey, order), order.goals == (0, 0)
        self._seconds = FIRST / 8 if order.rise_time else FIRST if self._stops else FIRST_STEERED
        # Ramps keep driving the tyres through a hard turn, and such a slide magnifies every error.
        self._care = (
            1 + MAGNIFYING * min(journey.grip_used(journey.motion), 1) ** 2
            if self._stops and order.slews
            else 1
        )
        self._last: tuple[BodyMotion, float] | None = None  # the last stride's middle, and the seconds since

    def fork(self, journey: Journey) -> "AdaptiveStepper":
        """Return one that goes on with the order in a fork of the journey."""
        fork = copy(self)
        fork._arcs = copy(self._arcs)
        fork._journey = fork._arcs.journey = journey
        return fork

    def advance(self, until: float) -> None:
        """Move on until a time, a fall, or a rest that the order asked for."""
        journey, order = self._journey, self.order
        while journey.time < until - INSTANT and not journey.tipped and not (self._stops and journey.at_rest):
            end = min(until, order.next_change(journey.time))
            if journey.motion.lean or self._timestep:
                self._plain_step(min(self._timestep or LEANING_STEP, end - journey.time))
            elif self._has_settled():
                journey.cruise(until)
            elif self._arcs.leap(end):
                self._last = None
            else:
                self._stride(end - journey.time)

    def _has_settled(self) -> bool:
        """Whether the robot has reached the order's steady turn. If so, put it exactly there."""
        journey, steady = self._journey, self.order.steady
        if not steady or self.order.targets(journey.time) != self.order.goals:
            return False
        if settled := _apart(journey.motion, steady, journey.stance.radius) < SETTLED * (journey.pace + 0.05):
            journey.jump_to(steady)
        return settled

    def _plain_step(self, seconds: float) -> None:
        journey, start = self._journey, self._journey.motion
        shares = [each * SLIDING.wheel_shares[0] / HEAVY_WHEELS[0] for each in self._wheel_shares()]
        end = self.order.step(journey, start, 0.0, seconds, Setting(ASKEW, shares))
        self._last = None
        if start.lean and end.lean:
            still = (
                max(abs(lean.tumble) + abs(lean.rise) for lean in (start.lean, end.lean)) < LIFTING * seconds
            )
            if still and math.hypot(end.lean.roll, end.lean.pitch) < FLAT:
                end.lean = None
        # PyBullet moves by the speed at the end of a step, which is short by v·dt/2. We move by the mean.
        journey.move(seconds, start.toward(end, 0.5), end)
        journey.feel((end.velocity - start.velocity) / seconds)

    def _stride(self, limit: float) -> None:
        """Take one step and two halves, and extrapolate from their difference, which is second order.

        The engine's step is implicit in its friction, so it may outlast a wheel's grip or lock.
        """
        journey, step, start = self._journey, self.order.step, self._journey.motion
        radius, whole = journey.stance.radius, None
        seconds = min(self._seconds, limit, LONGEST_TURN / (abs(start.turn) + 0.5))
        # What a heavy wheel bends is then in proportion to the step too, and the extrapolation removes it.
        setting = Setting(ASKEW, self._wheel_shares(), SOLVED, hurried=True)
        # A wheel that grips bends nothing, and so may stay heavy.
        lightest = [GRIPPING_WHEELS[0] * (slip < REST) for slip in journey.stance.slips(start)]
        while True:
            whole = whole or step(journey, start, 0.0, seconds, setting)
            half = halves = whole
            shares = zip(setting.wheel_shares, lightest, strict=True)
            setting = setting._replace(
                wheel_shares=[max(share / 2, min(share, least)) for share, least in shares]
            )
            if not whole.lean:
                half = halves = step(journey, start, 0.0, seconds / 2, setting)
            if not half.lean:
                halves = step(journey, half, seconds / 2, seconds / 2, setting, start.turn * seconds / 2)
            if halves.lean and seconds <= 2 * SHORTEST:
                return self._plain_step(min(LEANING_STEP, limit))
            error = self._error(seconds, whole, half, halves)
            if not halves.lean and (error <= 1 or seconds <= SHORTEST):
                break
            seconds, whole = seconds / 2, None if whole.lean else half
        if seconds == self._seconds or seconds < limit:
            self._seconds = max(seconds * min(0.8 / math.sqrt(error + 1e-9), MOST_GROWTH), SHORTEST)
        if self._stops:  # a stride that outlasts the stop has a kink, and would be taken again
            left = _to_nothing(journey.pace, halves.pace(radius), seconds) - seconds
            self._seconds = max(min(self._seconds, PAST_REST * left), SHORTEST)
        targets = self.order.targets(journey.time + seconds)
        same = all(
            (one in targets) == (other in targets)
            for one, other in zip(whole.tyres, halves.tyres, strict=True)
        )
        end = whole.toward(halves, 2.0) if same and halves.pace(radius) > REST else halves
        velocity, turn = (end.velocity - halves.velocity) / 2, (end.turn - halves.turn) / 2
        midway = BodyMotion(half.velocity + velocity, half.turn + turn, half.tyres)
        self._last = midway, seconds / 2
        journey.move(seconds, midway, end)
        journey.feel(2 * (half.velocity - start.velocity) / seconds, half)
        return journey.feel(2 * (halves.velocity - half.velocity) / seconds, halves)

    def _error(self, seconds: float, whole: BodyMotion, half: BodyMotion, halves: BodyMotion) -> float:
        """Return a stride's error as a share of what is allowed."""
        start, radius, pace = self._journey.motion, self._journey.stance.radius, self._journey.pace
        # An error in the speed costs distance only until the robot is at rest, or the motors undo it.
        to_rest = _to_nothing(pace, halves.pace(radius), seconds) if self._stops else STEERED
        # An error in the turn rate swings the rest of the path too. It lasts only as long as the turn.
        lever, lasts = radius + abs(start.velocity) * SWING, 1.0
        if self._stops and self._journey.stance.scrubs:
            swerve, later = (abs(each.velocity.imag) + abs(each.turn) * radius for each in (start, halves))
            lasts = min(_to_nothing(swerve, later, seconds) * (2 * radius / to_rest + pace) / lever, 1.0)
        drift = _apart(whole, halves, lever, lasts)
        if self._last:  # both ways miss a change early in the stride, which shows as a jump from the last one
            before, lasted = self._last
            drift += JUMP * _apart(half, before.toward(start, 1 + seconds / 2 / lasted), radius, lasts)
        allowed = max(SPEED_TOLERANCE * (pace + 0.05), DRIFT_TOLERANCE / to_rest) / self._care
        kink = _apart(half, start.toward(halves, 0.5), radius) * seconds / KINK_TOLERANCE
        return max(drift / allowed, kink, (seconds / REVERSING) ** 2 * self._reverses(start, halves, seconds))

    def _wheel_shares(self) -> list[float]:
        """Return each tracked wheel's share of the mass. A slow slip is hard to solve, and bends little."""
        journey, rig = self._journey, self._journey.rig
        most = min(HEAVY_WHEELS[1], rig.largest_flywheel / rig.mass / rig.wheels[0].radius ** 2)
        slips = journey.stance.slips(journey.motion)
        common = max(SLIP_SCALE / max(*slips, 1e-9), HEAVY_WHEELS[0])
        return [
            min(max(common, min(SLIP_SCALE / max(slip, 1e-9), GRIPPING_WHEELS[1])), most) for slip in slips
        ]

    def _reverses(self, start: BodyMotion, end: BodyMotion, seconds: float) -> bool:
        """Whether some wheel has passed from one side of its target to the other."""
        journey = self._journey
        before, after = self.order.targets(journey.time), self.order.targets(journey.time + seconds)
        return any(
            (first - before[wheel.side]) * (last - after[wheel.side]) < -SAME_SPEED
            for wheel, first, last in zip(journey.rig.wheels, start.tyres, end.tyres, strict=True)
            if wheel.side is not None
        )


def _apart(one: BodyMotion, other: BodyMotion, radius: float, swerving: float = 1.0) -> float:
    """Return the most that the speed of a corner differs between two motions, with a share of a swerve."""
    gap = one.velocity - other.velocity
    return math.hypot(gap.real, gap.imag * swerving) + abs(one.turn - other.turn) * radius * swerving


def _to_nothing(before: float, after: float, seconds: float) -> float:
    """Return the seconds in which a speed would be gone, if it went on falling as it has."""
    return seconds * before / max(before - after, 1e-9)
