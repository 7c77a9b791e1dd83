"""The default path: ask the engine for the accelerations, leap ahead, and have the engine confirm them.

A leap ends at the next event: a wheel locks, grips or breaks away, the floor changes, the wall or the goal is
reached. There the engine is asked again. If it disagrees with the forecast the leap is shortened, and in the
end gives way to strides, as it does whenever an axle lifts.
"""

import math

from brakelab.common.errors import WorldError
from brakelab.sim.engine.engine import PROBE, SOLVER_TOLERANCE
from brakelab.sim.robot.forecast import Forecast, SpeedCurve
from brakelab.sim.robot.state import Speeds
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.breakaway import ActiveConstraints
from brakelab.sim.steppers.straight.engine_step import goes_on, lifts, probe, snap
from brakelab.sim.steppers.straight.run import StraightRun
from brakelab.sim.steppers.straight.steady_leap import steady_leap
from brakelab.sim.steppers.straight.strides.strider import Strider
from brakelab.sim.steppers.straight.sudden_lock import pass_sudden_lock
from brakelab.sim.steppers.straight.trends import fades_between, forecast_from, grown, tied_to

STALL = 1e-4  # s; a shorter leap counts as a stall
MOST_MOVES = 40_000  # for one command; a robot that tips over takes about a hundred
MOST_STALLS = 30  # in a row, before a stride is taken instead; strides cost more, but always get on
# A leap stands if its acceleration is right to the first share, or its end speed to the second.
# Both lie far inside a stop's tolerance, since the errors of its leaps add up. Less costs probes.
RATE_TOLERANCE, SPEED_TOLERANCE = 1e-4, 2e-5
REFITTED = 4  # tolerances that a leap may miss by, if it then follows the rates found at both its ends


class Leaps:
    """Leaps where the motion is steady, and strides elsewhere."""

    timestep = None

    def advance(self, run: StraightRun, command: WheelCommand, until: float) -> None:
        """Leap from event to event, until the command is carried out, an accident, or the time `until`."""
        state, leaper, strider, stalls = run.state, None, None, 0
        for _ in range(MOST_MOVES):
            if not goes_on(run, command, until):
                return
            if not state.level or stalls > MOST_STALLS:
                strider = strider or Strider(run, command)
                strider.stride(until)
                leaper, stalls = None, 0
                continue
            if leaper is None or leaper.at_event:
                state.speeds = snap(command, state.speeds, run.time)
                onset, leaper = probe(run, command, state.speeds), None
                if lifts(onset):
                    state.level = pass_sudden_lock(run, command, until, onset)
                    strider = None if state.level else Strider(run, command, onset)
                    continue
                if leap := steady_leap(run, command, state.speeds, onset, until):
                    run.move(*leap)
                    continue
                leaper = _Leaper(run, command, onset)
            stalls = stalls + 1 if leaper.leap(until) < STALL else 0
        raise WorldError(
            f"PyBullet finds no steady motion in {MOST_MOVES:,} steps, with {run.conditions}. "
            "Check the robot's masses and sizes against each other."
        )


class _Leaper:
    """Takes the leaps from one event to the next, and learns on the way how the rates fade or grow."""

    def __init__(self, run: StraightRun, command: WheelCommand, rates: Speeds) -> None:
        self._run, self._command, self._rates = run, command, rates
        self.at_event = False
        self._trust = math.inf  # s that the next leap may last
        self._fades: Speeds | None = None
        self._growths: Speeds | None = None

    def leap(self, until: float) -> float:
        """Try one leap, and return the seconds that it took: none if the engine disagreed."""
        run, command = self._run, self._command
        forecast = steady = forecast_from(run, command, self._rates, self._fades)
        horizon, target = min(until - run.time, self._trust), None
        if command.ramps:
            forecast = tied_to(target := command.moving_target(run.time), steady)
        if growing := command.rise_time and command.growth_left(run.time):
            horizon = min(horizon, growing)
            self._growths = self._growths or self._first_growths(
                ActiveConstraints(run, command, forecast, target), horizon
            )
            forecast = tied_to(target, grown(steady, self._growths))
        span = self._first_event(forecast, target, horizon)
        event, parting = span < horizon, None

        # Look just before an event, since after it the accelerations are rightly different.
        if (when := span - 3 * PROBE if event else span) > 0:
            found = probe(run, command, speeds := forecast.speeds_at(when), when, breaks=False)
            active = (
                (command.varies or target)
                and not lifts(found)
                and ActiveConstraints(run, command, forecast, target)
            )
            if active and not active.hold(found, when):
                span, parting = active.breakaway(found, when, SPEED_TOLERANCE * abs(steady.chassis.speed))
                event, when = True, 0.9 * span
                found = probe(run, command, speeds := forecast.speeds_at(when), when, breaks=False)
            if lifts(found):
                self._trust = span / 2
                return 0.0
            miss = _miss(run, forecast, when, found)
            refitted = None
            if growing:
                self._growths = found.rates_since(self._rates, when)
                refitted = tied_to(target, grown(steady, self._growths))
            elif command.varies:
                self._fades = fades_between(run, command, forecast, speeds, found)
                refitted = tied_to(target, forecast_from(run, command, self._rates, self._fades))
            if refitted and not event and self._first_event(refitted, target, span) == span:
                forecast, miss = refitted, miss / REFITTED
            # Where all tyres roll, two probes give the fade exactly, so the next leap can be far longer.
            rolls = not growing and all(tyre is forecast.chassis for tyre in forecast.tyres)
            if miss > 1:
                self._trust = span * (1 / 2 if rolls else _stretch(miss, 1 / 2))
                return 0.0
            if not event:
                stretch = 8 if rolls else _stretch(miss, 8 if growing else 4)
                self._trust = math.inf if span == growing else span * stretch
                self._rates = found
        run.move(forecast, span)
        if parting:
            run.state.speeds = run.state.speeds.after(parting, 1.0)
        self.at_event = event
        return span

    def _first_growths(self, active: ActiveConstraints, horizon: float) -> Speeds:
        """Return how fast the rates grow, from a look so near that every constraint still holds."""
        run, forecast = self._run, active.forecast
        if any(curve is not active.target for curve in (forecast.chassis, *forecast.tyres)):
            when = self._first_event(forecast, active.target, horizon)
            while (when := when / 8) > PROBE:
                found = active.look(when)
                if not lifts(found) and active.hold(found, when):
                    return found.rates_since(self._rates, when)
        return run.robot.still

    def _first_event(self, forecast: Forecast, target: SpeedCurve | None, horizon: float) -> float:
        """Return the seconds to the next event, or `horizon` if there is none before."""
        command, chassis = self._command, forecast.chassis
        span = min(horizon, chassis.time_to_speed(command.low))
        if command.high < math.inf:
            span = min(span, chassis.time_to_speed(command.high))
        if command.until_rolling:
            span = min(span, chassis.time_to_speed(command.goals[0]))
        if target and chassis is not target:
            span = min(span, chassis.time_to_meet(target, span))
        for tyre in forecast.tyres:
            if tyre is not chassis:
                span = min(span, tyre.time_to_speed(command.goals[0]))
                span = min(span, tyre.time_to_meet(chassis, span))
                if target and tyre is not target:
                    span = min(span, tyre.time_to_meet(target, span))
        return min(span, chassis.time_to_travel(self._run.next_event(), span))


def _miss(run: StraightRun, forecast: Forecast, time: float, found: Speeds) -> float:
    """Return by how many tolerances the engine's accelerations at the end of a leap miss the forecast."""
    chassis, expected = forecast.chassis, forecast.chassis.rate_at(time)
    allowed = RATE_TOLERANCE * abs(expected) + 3 * SOLVER_TOLERANCE
    error = abs(found.forward - expected)
    for axle, tyre in enumerate(forecast.tyres):
        # A tyre's error counts by its share of the momentum, and for only as long as it lasts.
        rate, lasts = (
            (expected, 1.0) if tyre is chassis else (tyre.rate_at(time), max(1.0, -tyre.fade * time))
        )
        error += abs(found.tyres[axle] - rate) * run.body.axles[axle].spin_mass / run.mass / lasts
    return error / max(allowed, SPEED_TOLERANCE * abs(chassis.speed_at(time)) / time)


def _stretch(miss: float, most: float) -> float:
    """Return how many times as long the next leap may be. Its miss grows with its length cubed."""
    return min(max(0.8 / math.cbrt(miss), 1 / 8), most) if miss else most
