"""Steps for a robot that slides or leans, and the choice between those and leaps."""

import math
from copy import copy

from brakelab.sim.engine.turning_assembly import DIAGONAL, LIFTING, Setting
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import REST, SAME_SPEED
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.arcs import Arcs
from brakelab.sim.steppers.turning.engine_step import SLIDING, step
from brakelab.sim.steppers.turning.run import LONGEST_TURN, TurningRun

FIRST, FIRST_STEERED = 0.02, 0.051  # s of a first stride: in a stop, and to span a tick of 20 Hz control
SHORTEST = 1e-3  # s; a stride so short stands whatever its error, so that time always passes
LEANING_STEP = 5e-4  # s of the plain steps of a leaning robot, whose error and speed both grow with it
FLAT = 0.02  # rad of lean within which a robot that no longer rocks is level; less costs plain steps
SPEED_TOLERANCE = 1.5e-3  # share of the speed by which a step and two halves may differ; less costs strides
DRIFT_TOLERANCE = 2e-4  # m that a stride's error in speed may add by the end: a tenth of a stop's tolerance
KINK_TOLERANCE = 1e-3  # m that a sudden change of acceleration in a stride may hide; less costs strides
JUMP = 0.25  # share of a jump in the accelerations that counts as an error; more shortens strides
SWING = 0.3  # s of travel over which an error in the turn rate swings the path; more shortens strides
STEERED = 0.04  # s that an error in speed lasts while the motors steer, and so undo it
REVERSING = 4e-3  # s; the engine lets a motor that reverses within a step do so from its start
# A heavier wheel is solved in fewer iterations, but skews the friction of a slide. See `Setting`.
HEAVY_WHEELS = (0.012, 0.3)  # shares of the robot's mass: where some tyre slips fast, and where none does
SLIP_SCALE = 0.002  # m/s; between those ends, a wheel's share is this over the slip
GRIPPING_WHEELS = (0.01, 0.05)  # the least and the most share of a wheel that grips while others slip
SOLVED = 3e-4  # m/s², the solver's tolerance in a stride. Less only costs iterations
SETTLED = 5e-3  # share of the speed within which a steady turn is reached, and then cruised at no cost
MOST_GROWTH = 3.0  # from one stride to the next; more saves strides, but more are taken again
PAST_REST = 1.1  # times the foreseen time to rest, so that one stride ends the stop
FLIPPING = 3.0  # how much tighter they get on rollers, whose friction flips at once; 1 errs by up to 5 mm
MAGNIFYING = 10.0  # how much tighter the tolerances get for a ramped stop at the limit of its grip


class AdaptiveStepper:
    """Leaps, strides or cruises, as the motion allows. With a `timestep` (s) it takes only plain steps."""

    def __init__(self, timestep: float | None) -> None:
        self.timestep = timestep
        self._arcs: Arcs | None = None  # of the latest command

    def _begin(self, run: TurningRun, command: WheelCommand) -> Arcs:
        """Forget what was learned under the last command."""
        self._command, self._stops = command, not any(command.goals)
        self._seconds = FIRST / 8 if command.rise_time else FIRST if self._stops else FIRST_STEERED
        # Ramps keep driving the tyres through a hard turn, and such a slide magnifies every error.
        self._strictness = (
            1 + MAGNIFYING * min(run.grip_used(run.motion), 1) ** 2 if self._stops and command.ramps else 1
        )
        if self._stops and run.stance.kinematics.holonomic:
            self._strictness = max(self._strictness, FLIPPING)
        self._last: tuple[BodyMotion, float] | None = None  # the last stride's middle, and the seconds since
        return Arcs(run, command)

    def fork(self) -> "AdaptiveStepper":
        """Return one that can go on with the command in a fork of the run."""
        fork = copy(self)
        fork._arcs = copy(self._arcs)
        return fork

    def advance(self, run: TurningRun, command: WheelCommand, until: float) -> None:
        """Move on until a time, a fall, or a rest that the command asked for."""
        if self._arcs is None or command is not self._command:
            self._arcs = self._begin(run, command)
        self._run = self._arcs.run = run
        while run.lasts(until) and not (self._stops and run.at_rest):
            end = min(until, command.next_change(run.time))
            if run.motion.lean or self.timestep:
                self._plain_step(min(self.timestep or LEANING_STEP, end - run.time))
            elif self._has_settled():
                run.cruise(until)
            elif self._arcs.leap(end):
                self._last = None
            else:
                self._stride(end - run.time)

    def _has_settled(self) -> bool:
        """Whether the robot has reached the command's steady turn. If so, put it exactly there."""
        run, steady = self._run, self._command.steady
        if not steady or self._command.next_change(run.time) < math.inf:
            return False
        if settled := _apart(run.motion, steady, run.stance.radius) < SETTLED * (run.pace + 0.05):
            run.jump_to(steady)
        return settled

    def _plain_step(self, seconds: float) -> None:
        run, start = self._run, self._run.motion
        shares = [each * SLIDING.wheel_shares[0] / HEAVY_WHEELS[0] for each in self._wheel_shares()]
        end = step(run, self._command, start, 0.0, seconds, Setting(DIAGONAL, shares))
        self._last, landed = None, False
        if start.lean and end.lean:
            still = (
                max(abs(lean.tumble) + abs(lean.rise) for lean in (start.lean, end.lean)) < LIFTING * seconds
            )
            touch = abs(run.body.overhang.pitch) if run.body.overhang else math.inf
            flat = math.hypot(end.lean.roll, end.lean.pitch) < min(FLAT, touch / 2)
            rocks = run.body.only_rocks(end.lean.pitch, end.lean.roll)
            # Held level while its tyres still slip, it could be jolted into rocking a second time.
            landed = still and rocks and max(run.stance.slips(end)) < REST
            if landed or (still and flat):
                end.lean = None
        # PyBullet moves by the speed at the end of a step, which is short by v·dt/2. We move by the mean.
        run.move(seconds, start.toward(end, 0.5), end)
        run.feel((end.velocity - start.velocity) / seconds)
        run.landed |= landed

    def _stride(self, limit: float) -> None:
        """Take one step and two halves, and reach second order by Richardson extrapolation.

        The engine's step is implicit in its friction, so it may outlast a wheel's grip or lock.
        """
        run, command, start = self._run, self._command, self._run.motion
        radius, whole = run.stance.radius, None
        seconds = min(self._seconds, limit, LONGEST_TURN / (abs(start.turn) + 0.5))
        setting = Setting(DIAGONAL, self._wheel_shares(), SOLVED, capped=True)
        # A heavy wheel skews the friction of a slide. Half steps get wheels half as heavy, so that this error
        # halves with the step and the extrapolation removes it. A wheel that grips may stay heavy.
        lightest = [GRIPPING_WHEELS[0] * (slip < REST) for slip in run.stance.slips(start)]
        while True:
            whole = whole or step(run, command, start, 0.0, seconds, setting)
            half = halves = whole
            shares = zip(setting.wheel_shares, lightest, strict=True)
            setting = setting._replace(
                wheel_shares=[max(share / 2, min(share, least)) for share, least in shares]
            )
            if not whole.lean:
                half = halves = step(run, command, start, 0.0, seconds / 2, setting)
            if not half.lean:
                halves = step(run, command, half, seconds / 2, seconds / 2, setting, start.turn * seconds / 2)
            if halves.lean and seconds <= 2 * SHORTEST:
                return self._plain_step(min(LEANING_STEP, limit))
            error = self._error(seconds, whole, half, halves)
            if not halves.lean and (error <= 1 or seconds <= SHORTEST):
                break
            seconds, whole = seconds / 2, None if whole.lean else half
        if seconds == self._seconds or seconds < limit:
            self._seconds = max(seconds * min(0.8 / math.sqrt(error + 1e-9), MOST_GROWTH), SHORTEST)
        if self._stops:  # a stride that outlasts the stop has a kink, and would be taken again
            left = _to_nothing(run.pace, halves.pace(radius), seconds) - seconds
            self._seconds = max(min(self._seconds, PAST_REST * left), SHORTEST)
        targets = self._command.targets(run.time + seconds)
        same = all(
            (one in targets) == (other in targets)
            for one, other in zip(whole.tyres, halves.tyres, strict=True)
        )
        end = whole.toward(halves, 2.0) if same and halves.pace(radius) > REST else halves
        velocity, turn = (end.velocity - halves.velocity) / 2, (end.turn - halves.turn) / 2
        midway = BodyMotion(half.velocity + velocity, half.turn + turn, half.tyres, None, half.angle)
        self._last = midway, seconds / 2
        run.move(seconds, midway, end)
        run.feel(2 * (half.velocity - start.velocity) / seconds, half)
        return run.feel(2 * (halves.velocity - half.velocity) / seconds, halves)

    def _error(self, seconds: float, whole: BodyMotion, half: BodyMotion, halves: BodyMotion) -> float:
        """Return a stride's error as a share of what is allowed."""
        start, radius, pace = self._run.motion, self._run.stance.radius, self._run.pace
        # An error in the speed costs distance only until the robot is at rest, or the motors undo it.
        to_rest = _to_nothing(pace, halves.pace(radius), seconds) if self._stops else STEERED
        # An error in the turn rate swings the rest of the path too. It lasts only as long as the turn.
        lever, lasts = radius + abs(start.velocity) * SWING, 1.0
        if self._stops and self._run.stance.scrubs:
            swerve, later = (abs(each.velocity.imag) + abs(each.turn) * radius for each in (start, halves))
            lasts = min(_to_nothing(swerve, later, seconds) * (2 * radius / to_rest + pace) / lever, 1.0)
        drift = _apart(whole, halves, lever, lasts)
        if self._last:  # a change early in a stride escapes both estimates, but breaks the earlier trend
            before, lasted = self._last
            drift += JUMP * _apart(half, before.toward(start, 1 + seconds / 2 / lasted), radius, lasts)
        allowed = max(SPEED_TOLERANCE * (pace + 0.05), DRIFT_TOLERANCE / to_rest) / self._strictness
        kink = _apart(half, start.toward(halves, 0.5), radius) * seconds / KINK_TOLERANCE
        return max(drift / allowed, kink, (seconds / REVERSING) ** 2 * self._reverses(start, halves, seconds))

    def _wheel_shares(self) -> list[float]:
        """Return each tracked wheel's share of the mass. The slower the slip, the more it needs."""
        run, robot = self._run, self._run.robot
        most = min(HEAVY_WHEELS[1], robot.largest_flywheel / robot.mass / robot.wheels[0].radius ** 2)
        slips = run.stance.slips(run.motion)
        if run.stance.kinematics.holonomic:  # a roller's friction has one direction, which nothing can skew
            return [most] * len(slips)
        common = max(SLIP_SCALE / max(*slips, 1e-9), HEAVY_WHEELS[0])
        return [
            min(max(common, min(SLIP_SCALE / max(slip, 1e-9), GRIPPING_WHEELS[1])), most) for slip in slips
        ]

    def _reverses(self, start: BodyMotion, end: BodyMotion, seconds: float) -> bool:
        """Whether some wheel has passed from one side of its target to the other."""
        run = self._run
        before, after = self._command.targets(run.time), self._command.targets(run.time + seconds)
        return any(
            (start.tyres[wheel] - first) * (end.tyres[wheel] - last) < -SAME_SPEED
            for wheel, (first, last) in enumerate(zip(before, after, strict=True))
        )


def _apart(one: BodyMotion, other: BodyMotion, radius: float, swerving: float = 1.0) -> float:
    """Return the most that a corner's speed differs. `swerving` weights the sideways speed and the turn."""
    gap = one.velocity - other.velocity
    return math.hypot(gap.real, gap.imag * swerving) + abs(one.turn - other.turn) * radius * swerving


def _to_nothing(before: float, after: float, seconds: float) -> float:
    """Return the seconds in which a speed would be gone, if it went on falling as it has."""
    return seconds * before / max(before - after, 1e-9)
