"""Leaps for a robot whose tyres all grip: ask the engine, carry its answer ahead, and have it confirm."""

import math
from itertools import compress, count
from operator import and_, eq, sub

from brakelab.sim.engine.engine import PROBE
from brakelab.sim.robot.motion import BodyMotion, Pair
from brakelab.sim.robot.state import REST, ROUNDING, SAME_SPEED
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.coupling import UNCOUPLED, Coupling, change_rate, coupled, coupling
from brakelab.sim.steppers.turning.engine_step import FAINT, GRIPPING, step
from brakelab.sim.steppers.turning.run import LONGEST_TURN, TurningRun

ARRIVED = 2e-4  # m/s within which a tyre grips, or has reached its target
# A curve along the targets takes no forecast and no first probe if it is shorter than this (s). It is just
# over a tick of 10 Hz control. A longer one would too often be taken again.
CONTROL_TICK = 0.101
SHORTEST = 2e-3  # s; a leap that fails at this length gives way to strides
SLIPPING = 1e-2  # m/s² of slip that mean a tyre is breaking away; less hands solver noise to slow strides
TOLERANCE = 1e-3  # share of its change of speed that a leap may be off by: half of a stop's tolerance
DRIFT = 0.05  # m/s² that are added to that change, so that a steady speed allows some error too
MOST_CHANGE = 0.5  # share that the rates may change by in a Runge-Kutta step; more fails more probes
LEAST_CHANGE = 0.3  # 1/s that are added to how fast they change, which keeps a step under 2 s
FOREGONE = 1e-3  # m; a last leap needs no confirming if its turn can move its end by under half of this
MOST_AIMS = 3  # times that a step is made longer to reach an event; after that, another step goes on

Step = tuple[float, Pair, Pair]  # seconds, and the speeds midway and at the end


class Arcs:
    """Takes the leaps of one command."""

    def __init__(self, run: TurningRun, command: WheelCommand) -> None:
        self.run, self._command, self._stance = run, command, run.stance
        self._tracked = [False] * len(command.goals)  # for each driven tyre, whether it keeps to its target
        self._coupling = UNCOUPLED
        self._rates: Pair | None = None  # the engine's last answer, while it still holds
        self._growth: Pair = 0j, 0.0
        self._trust = math.inf

    def leap(self, until: float) -> bool:
        """Move on to the next event, or as far as can be trusted. Return False if the tyres do not grip."""
        run = self.run
        # A tyre that has less friction while it slides may never end even a faint scrub.
        if (
            run.conditions.sliding_share < 1
            and run.stance.scrubs
            and max(run.stance.slips(run.motion)) > FAINT
        ):
            return False
        if self._rates is None and self._follow(until):
            return True
        rates, self._rates = self._rates, None
        if rates is None and (rates := self._begin()) is None:
            return False
        speeds = run.motion.velocity, run.motion.turn
        run.feel(rates[0])
        while True:
            steps, span, expected, event = self._forecast(speeds, rates, min(until - run.time, self._trust))
            if event and self._is_foregone(steps[-1][2], span):
                self._take(steps, None)
                run.feel(expected[0])
                return True
            end, turned = steps[-1][2], sum([seconds * midway[1] for seconds, midway, _ in steps])
            ahead = max(span - 2 * PROBE, 0.0)
            if answer := self._probe(self._on_target(end, run.time + ahead, 0.0), ahead, turned):
                found, tracked = answer
                miss, change = _plus(found, expected, -1.0), _plus(end, speeds, -1.0)
                if same := tracked == self._tracked:
                    self._growth = _plus(self._growth, miss, 1 / span)
                if (error := self._size(miss) / (TOLERANCE * (self._size(change) / span + DRIFT))) <= 1:
                    break
            if span < 2 * SHORTEST:
                return False
            self._trust = span / 2
        # The miss grew steadily. Before an event, making up for it would pass that.
        self._take(steps, None if event else _plus((0j, 0.0), miss, 0.5 / span))
        run.feel(found[0])
        if same and not event and self._command.next_change(run.time - 20 * PROBE) > run.time + PROBE:
            self._rates, self._trust = found, span * min(0.8 / (error + 1e-9) ** 0.5, 3.0)
        return True

    def _is_foregone(self, end: Pair, seconds: float) -> bool:
        """Whether a leap ends at rest, under forces that cannot have changed since the engine gave them.

        Under a constant brake they change only with the turn: by its centripetal pull, and a slope's.
        """
        run, command = self.run, self._command
        if self._size(end) > REST or command.varies or command.ramps or any(command.goals):
            return False
        pull = run.pace + abs(run.gravity(0.0)) * seconds
        return abs(run.motion.turn) * pull * seconds**2 < FOREGONE

    def _take(self, steps: list[Step], correction: Pair | None) -> None:
        """Move along a forecast that ends at an event, or else add a `correction` times the time squared."""
        run, stance, angle_at, began = self.run, self._stance, self._command.angle, self.run.time
        for each in steps:
            (seconds, midway, end), time, angle = each, run.time, run.motion.angle
            if correction:
                midway = _plus(midway, correction, (time - began + seconds / 2) ** 2)
                end = _plus(end, correction, (time - began + seconds) ** 2)
            if each is not steps[-1]:
                last = stance.rolling(*end, angle_at(time + seconds, angle))
            else:  # without an event, a tyre that is near its target is slowly falling behind it
                last = self._on_target(end, time + seconds, 0.0 if correction else ARRIVED)
            run.move(seconds, last, stance.kinematics.gripping(*midway, angle_at(time + seconds / 2, angle)))

    def _follow(self, until: float) -> bool:
        """Move as the targets do, if every tyre is on its own and the engine agrees at the end.

        That is enough for a moment, and for a straight line, whose end asks the most of the tyres and motors.
        But a brake that still rises is weakest at the start.
        """
        run, stance, command, seconds = self.run, self._stance, self._command, until - self.run.time
        now, odometry = run.motion, stance.kinematics.odometry
        gap = max(map(abs, map(sub, now.tyres, command.targets(run.time))))
        if gap > ARRIVED or seconds < SHORTEST or (command.varies and command.growth_left(run.time)):
            return False

        def on_target(time: float) -> BodyMotion:
            angle = command.angle(time, now.angle)
            return stance.moving_at(odometry(command.targets(time), angle), angle)

        start = on_target(run.time)
        apart = abs(now.velocity - start.velocity) + abs(now.turn - start.turn) * stance.radius
        if apart + math.dist(now.tyres, start.tyres) > ARRIVED:
            return False
        end = on_target(until)
        turn = max(abs(start.turn), abs(end.turn))
        curves = turn or start.angle != end.angle
        if curves and (stance.scrubs or seconds > CONTROL_TICK or turn * seconds > LONGEST_TURN):
            return False
        midway, last = on_target(run.time + seconds / 2), on_target(until - 2 * PROBE)
        turned = midway.turn * seconds
        found = step(run, command, last, seconds - 2 * PROBE, PROBE, GRIPPING, turned)
        targets = command.targets(run.time + (seconds - 2 * PROBE) + PROBE)
        if (
            found.lean
            or found.tyres[: len(targets)] != targets
            or max(stance.slips(found)) > SLIPPING * PROBE
        ):
            return False
        rate = (found.velocity - last.velocity) / PROBE
        run.feel(rate)
        run.move(seconds, end, (midway.velocity, midway.turn))
        run.feel(rate)
        return True

    def _begin(self) -> Pair | None:
        """Start afresh from the engine's rates, and return them if the tyres grip."""
        run, stance = self.run, self._stance
        near, motion = REST if stance.scrubs else ARRIVED, run.motion
        if (slip := max(stance.slips(motion))) > near:
            return None
        gaps = [*map(abs, map(sub, motion.tyres, self._command.targets(run.time)))]
        self._tracked = [gap < near for gap in gaps]
        if max([slip, stance.scrubs * abs(motion.turn), *compress(gaps, self._tracked)]) > ROUNDING:
            motion = self._on_target((motion.velocity, 0.0 if stance.scrubs else motion.turn), run.time)
            if stance.scrubs and motion.turn:
                return None
            run.jump_to(motion)
        if not (answer := self._probe(motion, 0.0, 0.0)):
            return None
        rates, self._tracked = answer
        # A slope's pull turns with the robot. The forecast follows that only as a steady growth.
        swing = abs(motion.turn) if run.conditions.slope else 0.0
        self._growth, self._trust = (0j, 0.0), LONGEST_TURN / swing if swing else math.inf
        self._coupling = self._expect_coupling()
        return rates

    def _expect_coupling(self) -> Coupling:
        run, command = self.run, self._command
        if all(self._tracked):
            return UNCOUPLED
        wheels, dampings = run.robot.wheels, [None if each else 0.0 for each in self._tracked]
        if command.varies and run.time > command.since + command.rise_time - PROBE:
            for number, tyre in enumerate(run.motion.tyres[: len(dampings)]):
                if not self._tracked[number]:
                    dampings[number] = command.law_for(number, tyre).damping(
                        abs(tyre) / wheels[number].radius
                    )
        dampings += [0.0] * (len(wheels) - len(dampings))
        mass = float(f"{run.robot.mass:.3g}")  # so that drawn payloads share their couplings
        return coupling(self._stance, mass, run.motion.angle, tuple(dampings))

    def _runge_kutta(
        self, speeds: Pair, rates: Pair, rest: Pair, time: float, seconds: float
    ) -> tuple[Pair, Pair]:
        """Return the speeds and their rates after a step, which starts `time` s into a forecast.

        `rest` is the part of the rates that only grows, as it was at the start of the forecast.
        """
        (velocity, turn), (rate, turning), half, terms = speeds, rates, seconds / 2, self._coupling
        push, twist = _plus(rest, self._growth, time + half)
        rate2, turning2 = coupled(terms, push, twist, velocity + rate * half, turn + turning * half)
        rate3, turning3 = coupled(terms, push, twist, velocity + rate2 * half, turn + turning2 * half)
        push, twist = _plus(rest, self._growth, time + seconds)
        rate4, turning4 = coupled(terms, push, twist, velocity + rate3 * seconds, turn + turning3 * seconds)
        velocity += (rate + 2 * (rate2 + rate3) + rate4) * (seconds / 6)
        turn += (turning + 2 * (turning2 + turning3) + turning4) * (seconds / 6)
        return (velocity, turn), coupled(terms, push, twist, velocity, turn)

    def _forecast(self, speeds: Pair, rates: Pair, horizon: float) -> tuple[list[Step], float, Pair, bool]:
        """Return Runge-Kutta steps, their seconds, the rates after them, and if a tyre has arrived."""
        now, time, steps = self.run.time, 0.0, list[Step]()
        rest, gaps = _plus(rates, coupled(self._coupling, 0j, 0.0, *speeds), -1.0), self._gaps(speeds, now)
        while True:
            soon = self._gaps(_plus(speeds, rates, PROBE), now + time + PROBE)
            change = change_rate(self._coupling, *speeds) + math.sqrt(abs(rates[1])) / 2  # the turn may grow
            longest = min(horizon - time, MOST_CHANGE / (change + LEAST_CHANGE))
            closing = [
                (wheel, gap, (soon[wheel] / gap - 1) / PROBE)
                for wheel, gap in enumerate(gaps)
                if not self._tracked[wheel] and abs(gap) > SAME_SPEED
            ]
            if not steps and len(closing) + sum(self._tracked) < len(gaps):
                longest = min(longest, SHORTEST)  # to see which way a wheel leaves its target
            seconds = _first_arrival(closing, longest)
            for tries in count():
                end, end_rates = self._runge_kutta(speeds, rates, rest, time, seconds)
                ends = self._gaps(end, now + time + seconds)
                overshot = event = False
                for wheel, gap, _ in closing:
                    overshot |= (left := ends[wheel] / gap) < 0
                    event |= left < 1 and left * abs(gap) < ARRIVED
                settled = event or seconds == longest or tries >= MOST_AIMS
                if seconds <= 4 * PROBE or (settled and not overshot):
                    break
                seconds = _first_arrival(closing, longest, ends, seconds)
            velocity = (speeds[0] + end[0]) / 2 + (rates[0] - end_rates[0]) * (seconds / 8)
            turn = (speeds[1] + end[1]) / 2 + (rates[1] - end_rates[1]) * (seconds / 8)
            steps.append((seconds, (velocity, turn), end))
            speeds, rates, gaps, time = end, end_rates, ends, time + seconds
            if event or time >= horizon - 1e-12:
                return steps, time, rates, event

    def _size(self, speeds: Pair) -> float:
        return abs(speeds[0]) + abs(speeds[1]) * self._stance.radius

    def _gaps(self, speeds: Pair, time: float) -> list[float]:
        """Return by how much each driven tyre is faster than its target."""
        (velocity, turn), gaps = speeds, [*self._command.targets(time)]
        gains = self._stance.gains(self._command.angle(time, self.run.motion.angle))
        for wheel, target in enumerate(gaps):
            along, around = gains[wheel]
            gaps[wheel] = (velocity * along).real + turn * around - target
        return gaps

    def _on_target(self, speeds: Pair, time: float, near: float = ARRIVED) -> BodyMotion:
        """Return the motion, with each tyre that is tracked or `near` its target exactly on it."""
        motion, off = self._stance.rolling(*speeds, self._command.angle(time, self.run.motion.angle)), False
        if not (near or any(self._tracked)):
            return motion
        gaps = [*map(sub, motion.tyres, self._command.targets(time))]
        for wheel, gap in enumerate(gaps):
            if self._tracked[wheel] or abs(gap) < near:
                off |= abs(gap) > ROUNDING
            else:
                gaps[wheel] = math.nan
        if not off:
            return motion
        kinematics = self._stance.kinematics
        excess = kinematics.odometry(gaps, motion.angle)
        velocity = motion.velocity - excess.velocity + 1j * excess.turn * kinematics.centre
        return self._stance.rolling(velocity, motion.turn - excess.turn, motion.angle)

    def _probe(self, start: BodyMotion, ahead: float, turned: float) -> tuple[Pair, list[bool]] | None:
        """Return the engine's rates `ahead` s from now, and which of the tracked tyres still keep up.

        None means that a tyre slips or lifts.
        """
        run, tracked = self.run, self._tracked
        end = step(run, self._command, start, ahead, PROBE, GRIPPING, turned)
        if end.lean or max(self._stance.slips(end)) > SLIPPING * PROBE:
            return None
        if any(tracked):
            targets = self._command.targets(run.time + ahead + PROBE)
            tracked = [*map(and_, tracked, map(eq, end.tyres, targets))]
        rate, turning = (end.velocity - start.velocity) / PROBE, (end.turn - start.turn) / PROBE
        return (complex(rate.real), 0.0) if self._stance.scrubs else (rate, turning), tracked


def _first_arrival(
    closing: list[tuple[int, float, float]],
    longest: float,
    ends: list[float] | None = None,
    tried: float = 0.0,
) -> float:
    """Return the seconds, at most the `longest`, in which the first of some tyres will be at its target.

    Each has its number, its gap, and the share by which that grows in a second. If a step of `tried` s has
    left the gaps at `ends`, they follow parabolas. The aim is just short, since past the target the rates
    are rightly different.
    """
    for wheel, gap, growth in closing:
        bend = (ends[wheel] / gap - 1 - growth * tried) / (tried * tried) if ends else 0.0
        share = 1 - ARRIVED / 2 / size if (size := abs(gap)) > ARRIVED else 0.5
        square = growth * growth - 4 * bend * share
        if square >= 0 and (pace := math.sqrt(square) - growth) * longest > 2 * share:
            longest = min(longest, max(2 * share / pace, 4 * PROBE))
    return longest


def _plus(one: Pair, other: Pair, share: float) -> Pair:
    return one[0] + share * other[0], one[1] + share * other[1]
