"""Leaps for a robot whose tyres all grip: ask the engine, carry its answer ahead, and have it confirm.

Such a robot has two speeds, forward and turn. They are kept in one complex number, forward + turn·j.
"""

import math

from brakelab.sim.engine.engine import PROBE
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import REST, SAME_SPEED
from brakelab.sim.steppers.turning.engine_step import GRIPPING, Order
from brakelab.sim.steppers.turning.run import LONGEST_TURN, Journey

ARRIVED = 2e-4  # m/s within which a tyre grips, or has reached its target
BRIEF = 0.101  # s
SLIGHT = 0.01  # m; the last of a stop under a constant brake, which is too little to confirm
SHORTEST = 2e-3  # s; a leap that fails at this length gives way to strides
SLIPPING = 1e-2  # m/s² of slip that mean a tyre is breaking away
TOLERANCE = 1e-3  # share of the speed that the engine's disagreement may add up to in one leap
MOST_CHANGE = 0.5  # share by which the rates may change within one step of a forecast

Step = tuple[float, complex, complex]  # seconds, and the speeds midway and at the end


class Arcs:
    """Takes the leaps of one order."""

    def __init__(self, journey: Journey, order: Order) -> None:
        self.journey, self._order, self._stance = journey, order, journey.stance
        self._sides = (journey.stance.left, journey.stance.right)
        self._tracked = [False, False]
        self._pull = self._sway = self._forward_fade = self._turn_fade = 0.0
        self._rates: complex | None = None  # the engine's last answer, while it still holds
        self._growth, self._trust = 0j, math.inf

    def leap(self, until: float) -> bool:
        """Move on to the next event, or as far as can be trusted. Return False if the tyres do not grip."""
        journey = self.journey
        speeds = complex(journey.motion.velocity.real, journey.motion.turn)
        rates, self._rates = self._rates, None
        if rates is None and (rates := self._begin(speeds, until - journey.time)) is None:
            return False
        speeds = complex(journey.motion.velocity.real, journey.motion.turn)
        journey.feel(complex(rates.real, -rates.imag * self._stance.axle))
        while True:
            steps, span, expected, event = self._forecast(
                speeds, rates, min(until - journey.time, self._trust)
            )
            tracked, end, found = self._tracked, steps[-1][2], None
            if event and self._order.is_constant and journey.pace * span < 2 * SLIGHT:
                break
            turned = sum(seconds * midway.imag for seconds, midway, _ in steps)
            found = self._probe(end, max(span - 2 * PROBE, 0.0), turned)
            if found is not None:
                miss = found - expected
                self._growth += miss / span
                error = (abs(miss.real) + abs(miss.imag) * self._stance.radius) * span
                if error <= TOLERANCE * (journey.pace + 0.1) and tracked == self._tracked:
                    break
            if span < 2 * SHORTEST:
                return False
            self._trust = span / 2
        rolling = self._stance.rolling
        for seconds, midway, end in steps:
            journey.move(seconds, rolling(midway.real, midway.imag), rolling(end.real, end.imag))
        journey.jump_to(self._on_target(steps[-1][2], journey.time))
        if found is not None:
            journey.feel(complex(found.real, -found.imag * self._stance.axle))
        if not event and self._order.next_change(journey.time - 20 * PROBE) > journey.time + PROBE:
            self._rates, self._trust = found, max(2 * span, self._trust)
        return True

    def _begin(self, speeds: complex, horizon: float) -> complex | None:
        """Start afresh from the engine's rates, and return them if the tyres grip."""
        journey, stance, targets = self.journey, self._stance, self._order.targets
        near, now = REST if stance.scrubs else ARRIVED, targets(journey.time)
        if max(stance.slips(journey.motion)) > near:
            return None
        self._tracked = [abs(gap) < near for gap in self._gaps(speeds, journey.time)]
        motion = self._on_target(complex(speeds.real, 0) if stance.scrubs else speeds, journey.time)
        if stance.scrubs and motion.turn:
            return None
        journey.jump_to(motion)
        speeds = complex(motion.velocity.real, motion.turn)
        rates: complex | None
        if all(self._tracked) and horizon < BRIEF:  # the probe at its end is check enough
            soon = targets(journey.time + PROBE)
            rates = self._speeds(soon[0] - now[0], soon[1] - now[1]) / PROBE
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
        rig, axle, tyres = self.journey.rig, self._stance.axle, self.journey.motion.tyres
        mass, inertia, drag, twist = rig.mass, rig.inertia[2] + rig.mass * axle**2, 0.0, 0.0
        for (place, radius, spin, side), tyre in zip(rig.wheels, tyres, strict=True):
            damping = 0.0 if side is None else self._order.law(side, tyre).damping(abs(tyre) / radius)
            mass, inertia = mass + spin / radius**2, inertia + spin * (place.imag / radius) ** 2
            drag, twist = drag + damping / radius**2, twist + damping * (place.imag / radius) ** 2
        self._pull, self._sway = -rig.mass * axle / mass, rig.mass * axle / inertia
        if self.journey.time > self._order.since + self._order.rise_time - PROBE:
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
        coupling, growth, now = self._coupling, self._growth, self.journey.time
        rest, time, steps = rates - coupling(speeds), 0.0, list[Step]()
        gaps = self._gaps(speeds, now)
        while True:
            soon = self._gaps(speeds + rates * PROBE, now + time + PROBE)
            change = (
                abs(self._sway * speeds.real) + abs(speeds.imag) + max(self._forward_fade, self._turn_fade)
            )
            seconds = min(horizon - time, min(MOST_CHANGE, LONGEST_TURN) / (change + 0.5))
            closing = [side for side in (0, 1) if not self._tracked[side] and abs(gaps[side]) > SAME_SPEED]
            if not steps and len(closing) + sum(self._tracked) < 2:
                seconds = min(seconds, SHORTEST)  # to see which way a side leaves its target
            for side in closing:
                # Newton's method aims just short, since past the target the rates are rightly different.
                if (pace := (abs(gaps[side]) - abs(soon[side])) / PROBE) > 0:
                    seconds = min(seconds, max((abs(gaps[side]) - ARRIVED / 2) / pace, 4 * PROBE))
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
                overshot = [side for side in closing if ends[side] / gaps[side] < 0]
                if not overshot or seconds <= 4 * PROBE:
                    break
                seconds *= min(
                    max(1 - ARRIVED / 2 / abs(gaps[side]), 0.5) / (1 - ends[side] / gaps[side])
                    for side in overshot
                )
            end_rates = last + coupling(end)
            steps.append((seconds, (speeds + end) / 2 + (rates - end_rates) * seconds / 8, end))
            event = any(abs(ends[side]) < min(ARRIVED, abs(gaps[side])) for side in closing) or bool(overshot)
            speeds, rates, gaps, time = end, end_rates, ends, time + seconds
            if event or time >= horizon - 1e-12:
                return steps, time, rates, event

    def _gaps(self, speeds: complex, time: float) -> tuple[float, float]:
        """Return by how much each side's tyres are faster than their target."""
        (left, right), sides = self._order.targets(time), self._sides
        return speeds.real - speeds.imag * sides[0] - left, speeds.real - speeds.imag * sides[1] - right

    def _on_target(self, speeds: complex, time: float, near: float = ARRIVED) -> BodyMotion:
        """Return the motion, with each side that is tracked or `near` its target exactly on it."""
        left, right = self._gaps(speeds, time)
        left, right = (
            left * (self._tracked[0] or abs(left) < near),
            right * (self._tracked[1] or abs(right) < near),
        )
        speeds -= self._speeds(left, right)
        return self._stance.rolling(speeds.real, speeds.imag)

    def _speeds(self, left: float, right: float) -> complex:
        """Return the speeds that go with these of the tyres."""
        turn = (right - left) / (self._sides[0] - self._sides[1])
        return complex(left + turn * self._sides[0], turn)

    def _keeps_up(self, end: BodyMotion, ahead: float) -> list[bool]:
        gaps = self._gaps(complex(end.velocity.real, end.turn), self.journey.time + ahead + PROBE)
        return [abs(gap) < SLIPPING * PROBE for gap in gaps]

    def _probe(self, speeds: complex, ahead: float, turned: float) -> complex | None:
        """Return the engine's rates `ahead` s from now, or None if a tyre slips or lifts.

        A side whose motors fall behind their target is no longer tracked.
        """
        journey = self.journey
        start = self._on_target(speeds, journey.time + ahead, 0.0)
        end = self._order.step(journey, start, ahead, PROBE, GRIPPING, turned)
        if end.lean or max(self._stance.slips(end)) > SLIPPING * PROBE:
            return None
        if any(self._tracked):
            self._tracked = [
                was and kept for was, kept in zip(self._tracked, self._keeps_up(end, ahead), strict=True)
            ]
        turned_faster = 0.0 if self._stance.scrubs else end.turn - start.turn
        return complex(end.velocity.real - start.velocity.real, turned_faster) / PROBE
