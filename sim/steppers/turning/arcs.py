"""Leaps for a robot whose tyres all grip: ask the engine, carry its answer ahead, and have it confirm."""

import math

from brakelab.sim.engine.engine import PROBE
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import REST, ROUNDING, SAME_SPEED
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.coupling import UNCOUPLED, Coupling, Pair, change_rate, coupled, coupling
from brakelab.sim.steppers.turning.engine_step import GRIPPING, step
from brakelab.sim.steppers.turning.run import LONGEST_TURN, TurningRun

ARRIVED = 2e-4  # m/s within which a tyre grips, or has reached its target
# A leap along the targets that is shorter than this (s) takes no forecast and no first probe. It is just over
# a tick of 10 Hz control. A longer one would too often be taken again.
CONTROL_TICK = 0.101
SHORTEST = 2e-3  # s; a leap that fails at this length gives way to strides
SLIPPING = 1e-2  # m/s² of slip that mean a tyre is breaking away; less hands solver noise to slow strides
TOLERANCE = 1e-3  # share of the speed that a leap may be off by: half of a stop's tolerance
MOST_CHANGE = 0.5  # share that the rates may change by in a Runge-Kutta step; more fails more probes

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
        if self._rates is None and until - run.time < CONTROL_TICK and self._follow(until):
            return True
        rates, self._rates = self._rates, None
        if rates is None and (rates := self._begin()) is None:
            return False
        speeds = run.motion.velocity, run.motion.turn
        run.feel(rates[0])
        while True:
            steps, span, expected, event = self._forecast(speeds, rates, min(until - run.time, self._trust))
            tracked, end = self._tracked, steps[-1][2]
            turned = sum(seconds * midway[1] for seconds, midway, _ in steps)
            ahead = max(span - 2 * PROBE, 0.0)
            found = self._probe(self._on_target(end, run.time + ahead, 0.0), ahead, turned)
            if found is not None:
                miss = _plus(found, expected, -1.0)
                self._growth = _plus(self._growth, miss, 1 / span)
                error = (abs(miss[0]) + abs(miss[1]) * self._stance.radius) * span
                if error <= TOLERANCE * (run.pace + 0.1) and tracked == self._tracked:
                    break
            if span < 2 * SHORTEST:
                return False
            self._trust = span / 2
        began = run.time
        for seconds, midway, end in steps:
            if not event:  # the miss grew steadily. Before an event, making up for it would pass that
                midway = _plus(midway, miss, (run.time - began + seconds / 2) ** 2 / (2 * span))
                end = _plus(end, miss, (run.time - began + seconds) ** 2 / (2 * span))
            run.move(
                seconds, self._rolling(midway, run.time + seconds / 2), self._rolling(end, run.time + seconds)
            )
        run.jump_to(self._on_target(end, run.time))
        run.feel(found[0])
        if not event and self._command.next_change(run.time - 20 * PROBE) > run.time + PROBE:
            self._rates, self._trust = found, max(2 * span, self._trust)
        return True

    def _follow(self, until: float) -> bool:
        """Move briefly as the targets do, if every tyre is on its own and the engine agrees at the end."""
        run, stance, command, seconds = self.run, self._stance, self._command, until - self.run.time
        now, odometry = run.motion, stance.kinematics.odometry
        if seconds < SHORTEST or abs(now.turn) * seconds > LONGEST_TURN or (stance.scrubs and now.turn):
            return False

        def on_target(time: float) -> BodyMotion:
            angle = command.angle(time, now.angle)
            return stance.moving_at(odometry(command.targets(time), angle), angle)

        start = on_target(run.time)
        apart = abs(now.velocity - start.velocity) + abs(now.turn - start.turn) * stance.radius
        if apart + math.dist(now.tyres, start.tyres) > ARRIVED:
            return False
        midway, last, end = map(on_target, (run.time + seconds / 2, until - 2 * PROBE, until))
        if stance.scrubs and end.turn:
            return False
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
        run.move(seconds, midway, end)
        run.feel(rate)
        return True

    def _begin(self) -> Pair | None:
        """Start afresh from the engine's rates, and return them if the tyres grip."""
        run, stance = self.run, self._stance
        near, speeds = REST if stance.scrubs else ARRIVED, (run.motion.velocity, run.motion.turn)
        if max(stance.slips(run.motion)) > near:
            return None
        self._tracked = [abs(gap) < near for gap in self._gaps(speeds, run.time)]
        motion = self._on_target((speeds[0], 0.0) if stance.scrubs else speeds, run.time)
        if stance.scrubs and motion.turn:
            return None
        run.jump_to(motion)
        if (rates := self._probe(motion, 0.0, 0.0)) is None:
            return None
        self._growth, self._trust = (0j, 0.0), math.inf
        self._coupling = self._expect_coupling()
        return rates

    def _expect_coupling(self) -> Coupling:
        run, command = self.run, self._command
        if all(self._tracked):
            return UNCOUPLED
        risen, dampings = run.time > command.since + command.rise_time - PROBE, list[float | None]()
        for number, (wheel, tyre) in enumerate(zip(run.robot.wheels, run.motion.tyres, strict=True)):
            if wheel.kind != "driven":
                dampings.append(0.0)
            elif self._tracked[number]:
                dampings.append(None)
            else:
                dampings.append(risen * command.law_for(number, tyre).damping(abs(tyre) / wheel.radius))
        return coupling(self._stance, run.robot.mass, run.motion.angle, tuple(dampings))

    def _runge_kutta(self, speeds: Pair, rates: Pair, rest: Pair, seconds: float) -> tuple[Pair, Pair]:
        """Return the speeds and their rates after a step. `rest` is the part of the rates that only grows."""
        (velocity, turn), half, terms = speeds, seconds / 2, self._coupling
        middle, last = _plus(rest, self._growth, half), _plus(rest, self._growth, seconds)
        second = coupled(terms, middle, velocity + rates[0] * half, turn + rates[1] * half)
        third = coupled(terms, middle, velocity + second[0] * half, turn + second[1] * half)
        fourth = coupled(terms, last, velocity + third[0] * seconds, turn + third[1] * seconds)
        velocity += (rates[0] + 2 * (second[0] + third[0]) + fourth[0]) * seconds / 6
        turn += (rates[1] + 2 * (second[1] + third[1]) + fourth[1]) * seconds / 6
        return (velocity, turn), coupled(terms, last, velocity, turn)

    def _forecast(self, speeds: Pair, rates: Pair, horizon: float) -> tuple[list[Step], float, Pair, bool]:
        """Return Runge-Kutta steps, their seconds, the rates after them, and if a tyre has arrived."""
        now, time, steps = self.run.time, 0.0, list[Step]()
        rest, gaps = _plus(rates, coupled(self._coupling, (0j, 0.0), *speeds), -1.0), self._gaps(speeds, now)
        while True:
            soon = self._gaps(_plus(speeds, rates, PROBE), now + time + PROBE)
            change = change_rate(self._coupling, *speeds)
            seconds = min(horizon - time, min(MOST_CHANGE, LONGEST_TURN) / (change + 0.5))
            closing = [
                wheel for wheel, gap in enumerate(gaps) if not self._tracked[wheel] and abs(gap) > SAME_SPEED
            ]
            if not steps and len(closing) + sum(self._tracked) < len(gaps):
                seconds = min(seconds, SHORTEST)  # to see which way a wheel leaves its target
            for wheel in closing:
                # Newton's method aims just short, since past the target the rates are rightly different.
                if (pace := (abs(gaps[wheel]) - abs(soon[wheel])) / PROBE) > 0:
                    seconds = min(seconds, max((abs(gaps[wheel]) - ARRIVED / 2) / pace, 4 * PROBE))
            while True:
                end, end_rates = self._runge_kutta(speeds, rates, _plus(rest, self._growth, time), seconds)
                ends = self._gaps(end, now + time + seconds)
                overshot = [wheel for wheel in closing if ends[wheel] / gaps[wheel] < 0]
                if not overshot or seconds <= 4 * PROBE:
                    break
                seconds *= min(
                    max(1 - ARRIVED / 2 / abs(gaps[wheel]), 0.5) / (1 - ends[wheel] / gaps[wheel])
                    for wheel in overshot
                )
            mean = (speeds[0] + end[0]) / 2, (speeds[1] + end[1]) / 2
            steps.append((seconds, _plus(mean, _plus(rates, end_rates, -1.0), seconds / 8), end))
            arrived = any(abs(ends[wheel]) < min(ARRIVED, abs(gaps[wheel])) for wheel in closing)
            event = arrived or bool(overshot)
            speeds, rates, gaps, time = end, end_rates, ends, time + seconds
            if event or time >= horizon - 1e-12:
                return steps, time, rates, event

    def _rolling(self, speeds: Pair, time: float) -> BodyMotion:
        return self._stance.rolling(*speeds, self._command.angle(time, self.run.motion.angle))

    def _gaps(self, speeds: Pair, time: float) -> list[float]:
        """Return by how much each driven tyre is faster than its target."""
        (velocity, turn), gaps = speeds, [*self._command.targets(time)]
        angle = self._command.angle(time, self.run.motion.angle)
        for wheel, (along, around) in enumerate(self._stance.gains(angle, driven=True)):
            gaps[wheel] = (velocity * along).real + turn * around - gaps[wheel]
        return gaps

    def _on_target(self, speeds: Pair, time: float, near: float = ARRIVED) -> BodyMotion:
        """Return the motion, with each tyre that is tracked or `near` its target exactly on it."""
        if not (near or any(self._tracked)):
            return self._rolling(speeds, time)
        if self.run.body.steers:  # the forecast need not have kept to its arc
            speeds = (motion := self._rolling(speeds, time)).velocity, motion.turn
        gaps, off = self._gaps(speeds, time), False
        for wheel, gap in enumerate(gaps):
            gaps[wheel] = gap if self._tracked[wheel] or abs(gap) < near else math.nan
            off |= abs(gaps[wheel]) > ROUNDING
        if off:
            kinematics = self._stance.kinematics
            excess = kinematics.odometry(gaps, self._command.angle(time, self.run.motion.angle))
            speeds = (
                speeds[0] - excess.velocity + 1j * excess.turn * kinematics.centre,
                speeds[1] - excess.turn,
            )
        return self._rolling(speeds, time)

    def _probe(self, start: BodyMotion, ahead: float, turned: float) -> Pair | None:
        """Return the engine's rates `ahead` s from now, or None if a tyre slips or lifts.

        A wheel whose motor falls behind its target is no longer tracked.
        """
        run = self.run
        end = step(run, self._command, start, ahead, PROBE, GRIPPING, turned)
        if end.lean or max(self._stance.slips(end)) > SLIPPING * PROBE:
            return None
        if any(self._tracked):
            gaps = self._gaps((end.velocity, end.turn), run.time + ahead + PROBE)
            self._tracked = [
                was and abs(gap) < SLIPPING * PROBE for was, gap in zip(self._tracked, gaps, strict=True)
            ]
        if self._stance.scrubs:
            return complex(end.velocity.real - start.velocity.real) / PROBE, 0.0
        return (end.velocity - start.velocity) / PROBE, (end.turn - start.turn) / PROBE


def _plus(one: Pair, other: Pair, share: float) -> Pair:
    return one[0] + share * other[0], one[1] + share * other[1]
