"""Leaps for a robot whose tyres all grip: ask the engine, carry its answer ahead, and have it confirm.

Such a robot has two speeds, forward and turn. They are kept in one complex number, forward + turn·j.
"""

import math

from brakelab.sim.engine.engine import PROBE
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import REST, SAME_SPEED
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.engine_step import GRIPPING, step
from brakelab.sim.steppers.turning.run import LONGEST_TURN, TurningRun

ARRIVED = 2e-4  # m/s within which a tyre grips, or has reached its target
# A leap along the targets that is shorter than this (s) skips its first probe, which saves a tenth of a
# route's time. It is just over a tick of 10 Hz control. A longer leap would too often be taken again.
CONTROL_TICK = 0.101
SHORTEST = 2e-3  # s; a leap that fails at this length gives way to strides
SLIPPING = 1e-2  # m/s² of slip that mean a tyre is breaking away; less hands solver noise to slow strides
TOLERANCE = 1e-3  # share of the speed that a leap may be off by: half of a stop's tolerance
MOST_CHANGE = 0.5  # share that the rates may change by in a Runge-Kutta step; more fails more probes

Step = tuple[float, complex, complex]  # seconds, and the speeds midway and at the end


class Arcs:
    """Takes the leaps of one command."""

    def __init__(self, run: TurningRun, command: WheelCommand) -> None:
        self.run, self._command, self._stance = run, command, run.stance
        self._tracked = [False] * len(command.goals)  # for each driven tyre, whether it keeps to its target
        self._pull = self._sway = self._forward_fade = self._turn_fade = 0.0
        self._rates: complex | None = None  # the engine's last answer, while it still holds
        self._growth, self._trust = 0j, math.inf

    def leap(self, until: float) -> bool:
        """Move on to the next event, or as far as can be trusted. Return False if the tyres do not grip."""
        run = self.run
        rates, self._rates = self._rates, None
        if rates is None and (rates := self._begin(until - run.time)) is None:
            return False
        speeds = _speeds_of(run.motion)
        run.feel(complex(rates.real, -rates.imag * self._stance.axle))
        while True:
            steps, span, expected, event = self._forecast(speeds, rates, min(until - run.time, self._trust))
            tracked, end = self._tracked, steps[-1][2]
            turned = sum(seconds * midway.imag for seconds, midway, _ in steps)
            found = self._probe(end, max(span - 2 * PROBE, 0.0), turned)
            if found is not None:
                miss = found - expected
                self._growth += miss / span
                error = (abs(miss.real) + abs(miss.imag) * self._stance.radius) * span
                if error <= TOLERANCE * (run.pace + 0.1) and tracked == self._tracked:
                    break
            if span < 2 * SHORTEST:
                return False
            self._trust = span / 2
        rolling = self._stance.rolling
        for seconds, midway, end in steps:
            run.move(seconds, rolling(midway.real, midway.imag), rolling(end.real, end.imag))
        run.jump_to(self._on_target(steps[-1][2], run.time))
        run.feel(complex(found.real, -found.imag * self._stance.axle))
        if not event and self._command.next_change(run.time - 20 * PROBE) > run.time + PROBE:
            self._rates, self._trust = found, max(2 * span, self._trust)
        return True

    def _begin(self, horizon: float) -> complex | None:
        """Start afresh from the engine's rates, and return them if the tyres grip."""
        run, stance, targets = self.run, self._stance, self._command.targets
        near, now = REST if stance.scrubs else ARRIVED, targets(run.time)
        if max(stance.slips(run.motion)) > near:
            return None
        speeds = _speeds_of(run.motion)
        self._tracked = [abs(gap) < near for gap in self._gaps(speeds, run.time)]
        motion = self._on_target(complex(speeds.real, 0) if stance.scrubs else speeds, run.time)
        if stance.scrubs and motion.turn:
            return None
        run.jump_to(motion)
        speeds = _speeds_of(motion)
        rates: complex | None
        if all(self._tracked) and horizon < CONTROL_TICK:  # the probe at its end is check enough
            soon = targets(run.time + PROBE)
            rates = self._speeds([later - target for later, target in zip(soon, now, strict=True)]) / PROBE
        elif (rates := self._probe(speeds, 0.0, 0.0)) is None:
            return None
        self._growth, self._trust = 0j, math.inf
        self._expect_coupling()
        return rates

    def _expect_coupling(self) -> None:
        """Work out how the rates of free wheels change with the speeds. That only shapes the forecast."""
        self._pull = self._sway = self._forward_fade = self._turn_fade = 0.0
        if any(self._tracked):
            return
        robot, axle, tyres = self.run.robot, self._stance.axle, self.run.motion.tyres
        mass, inertia, drag, twist = robot.mass, robot.inertia[2] + robot.mass * axle**2, 0.0, 0.0
        for number, wheel in enumerate(robot.wheels):
            place, radius, spin, tyre, damping = wheel.place, wheel.radius, wheel.inertia, tyres[number], 0.0
            if wheel.kind == "driven":
                damping = self._command.law_for(number, tyre).damping(abs(tyre) / radius)
            mass, inertia = mass + spin / radius**2, inertia + spin * (place.imag / radius) ** 2
            drag, twist = drag + damping / radius**2, twist + damping * (place.imag / radius) ** 2
        self._pull, self._sway = -robot.mass * axle / mass, robot.mass * axle / inertia
        if self.run.time > self._command.since + self._command.rise_time - PROBE:
            self._forward_fade, self._turn_fade = drag / mass, twist / inertia

    def _coupling(self, speeds: complex) -> complex:
        forward, turn = speeds.real, speeds.imag
        return complex(
            self._pull * turn * turn - self._forward_fade * forward,
            (self._sway * forward - self._turn_fade) * turn,
        )

    def _forecast(
        self, speeds: complex, rates: complex, horizon: float
    ) -> tuple[list[Step], float, complex, bool]:
        """Return Runge-Kutta steps, their seconds, the rates after them, and if a tyre has arrived."""
        coupling, growth, now = self._coupling, self._growth, self.run.time
        rest, time, steps = rates - coupling(speeds), 0.0, list[Step]()
        gaps = self._gaps(speeds, now)
        while True:
            soon = self._gaps(speeds + rates * PROBE, now + time + PROBE)
            change = (
                abs(self._sway * speeds.real) + abs(speeds.imag) + max(self._forward_fade, self._turn_fade)
            )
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
                middle = rest + growth * (time + seconds / 2)
                second = middle + coupling(speeds + rates * seconds / 2)
                third = middle + coupling(speeds + second * seconds / 2)
                last = rest + growth * (time + seconds)
                end = (
                    speeds
                    + (rates + 2 * (second + third) + last + coupling(speeds + third * seconds)) * seconds / 6
                )
                ends = self._gaps(end, now + time + seconds)
                overshot = [wheel for wheel in closing if ends[wheel] / gaps[wheel] < 0]
                if not overshot or seconds <= 4 * PROBE:
                    break
                seconds *= min(
                    max(1 - ARRIVED / 2 / abs(gaps[wheel]), 0.5) / (1 - ends[wheel] / gaps[wheel])
                    for wheel in overshot
                )
            end_rates = last + coupling(end)
            steps.append((seconds, (speeds + end) / 2 + (rates - end_rates) * seconds / 8, end))
            arrived = any(abs(ends[wheel]) < min(ARRIVED, abs(gaps[wheel])) for wheel in closing)
            event = arrived or bool(overshot)
            speeds, rates, gaps, time = end, end_rates, ends, time + seconds
            if event or time >= horizon - 1e-12:
                return steps, time, rates, event

    def _gaps(self, speeds: complex, time: float) -> list[float]:
        """Return by how much each driven tyre is faster than its target."""
        forward, turn, gaps = speeds.real, speeds.imag, [*self._command.targets(time)]
        for wheel, (ahead, turning) in enumerate(self._stance.tyre_gains):
            gaps[wheel] = forward * ahead + turn * turning - gaps[wheel]
        return gaps

    def _on_target(self, speeds: complex, time: float, near: float = ARRIVED) -> BodyMotion:
        """Return the motion, with each tyre that is tracked or `near` its target exactly on it."""
        gaps = self._gaps(speeds, time)
        for wheel, gap in enumerate(gaps):
            gaps[wheel] = gap if self._tracked[wheel] or abs(gap) < near else 0.0
        if any(gaps):
            speeds -= self._speeds(gaps)
        return self._stance.rolling(speeds.real, speeds.imag)

    def _speeds(self, tyres: list[float]) -> complex:
        """Return the speeds that go with these of the driven tyres."""
        kinematics = self._stance.kinematics
        ahead, _, turn = kinematics.odometry(tyres)
        return complex(ahead + turn * kinematics.centre.imag, turn)

    def _probe(self, speeds: complex, ahead: float, turned: float) -> complex | None:
        """Return the engine's rates `ahead` s from now, or None if a tyre slips or lifts.

        A wheel whose motor falls behind its target is no longer tracked.
        """
        run = self.run
        start = self._on_target(speeds, run.time + ahead, 0.0)
        end = step(run, self._command, start, ahead, PROBE, GRIPPING, turned)
        if end.lean or max(self._stance.slips(end)) > SLIPPING * PROBE:
            return None
        if any(self._tracked):
            gaps = zip(self._tracked, self._gaps(_speeds_of(end), run.time + ahead + PROBE), strict=True)
            self._tracked = [tracked and abs(gap) < SLIPPING * PROBE for tracked, gap in gaps]
        turned_faster = 0.0 if self._stance.scrubs else end.turn - start.turn
        return complex(end.velocity.real - start.velocity.real, turned_faster) / PROBE


def _speeds_of(motion: BodyMotion) -> complex:
    return complex(motion.velocity.real, motion.turn)
