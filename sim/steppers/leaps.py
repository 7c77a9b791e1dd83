"""The default path: ask the engine for the accelerations, leap ahead, and have the engine confirm them.

A leap ends at the next event: a wheel locks or grips, the floor changes, the wall or the goal is reached.
There the engine is asked again. If it disagrees with the forecast the leap is halved, and in the end
gives way to strides, as it does whenever an axle lifts.
"""

import math

from brakelab.sim.effort import Effort, Stepper, lifts
from brakelab.sim.engine import PROBE, SOLVER_TOLERANCE
from brakelab.sim.forecast import Course, Forecast, GrowingCourse
from brakelab.sim.robot.state import SAME_RATE, SAME_SPEED, Speeds
from brakelab.sim.run import Run
from brakelab.sim.steppers.strides import Strider
from brakelab.sim.steppers.sudden_lock import pass_sudden_lock
from brakelab.worlds import WorldError

NOWHERE = 1e-4  # s; a leap this short gets nowhere
MOST_MOVES = 40_000  # for one effort; a robot that tips over takes hundreds, or thousands if damped
MOST_STALLS = 30  # leaps in a row that fail or get nowhere
# A leap stands if its acceleration is right to the first share, or its end speed to the second.
RATE_TOLERANCE, SPEED_TOLERANCE = 1e-4, 2e-5


class Leaps(Stepper):
    """Leaps where the motion is steady, and strides elsewhere."""

    longest_step, may_cruise = math.inf, True

    def advance(self, run: Run, effort: Effort, until: float) -> None:
        """Leap from event to event."""
        state, rates, strider = run.state, None, None
        fades, growths, trust, stalls = None, run.engine.still, math.inf, 0
        for _ in range(MOST_MOVES):
            if not effort.goes_on(run, until):
                return
            if not state.level or stalls > MOST_STALLS:
                strider = strider or Strider(run, effort)
                strider.stride(until)
                rates, stalls = None, 0
                continue
            if rates is None:
                state.speeds = effort.snap(state.speeds, run.time)
                rates = effort.probe(run, state.speeds)
                if lifts(rates) and (rates := pass_sudden_lock(run, effort, until, rates)) is None:
                    state.level = False
                    continue
                fades, growths, trust = None, run.engine.still, math.inf

            forecast = _forecast(run, effort, rates, fades)
            if growing := effort.growth_left(run.time):
                forecast = _grown(forecast, growths)
            if target := effort.moving_target(run.time):
                forecast = _tied_to(target, forecast)
            sliding = [tyre for tyre in forecast.tyres if tyre is not forecast.chassis]
            horizon = min(until - run.time, trust, growing or math.inf)
            span = _first_event(run, effort, forecast.chassis, sliding, target, horizon)
            event = span < horizon
            # Look just before an event, since after it the accelerations are rightly different.
            when = span - 3 * PROBE if event else span
            found = None
            if when > 0:
                speeds = forecast.speeds_at(when)
                found = effort.probe(run, speeds, when)
                if growing and not lifts(found):
                    growths = found.rates_since(rates, when)
                elif effort.varies and not lifts(found):
                    fades = _fades(run, effort, forecast, speeds, found)
                if lifts(found) or not _confirms(run, forecast, when, found):
                    trust, stalls = span / 2, stalls + 1
                    continue
            run.move(forecast, span)
            rates = None if event else found
            trust = math.inf if span == growing else (2 if sliding else 8) * span
            stalls = stalls + 1 if span < NOWHERE else 0
        raise WorldError(
            f"PyBullet finds no steady motion in {MOST_MOVES:,} steps, with {run.conditions}. "
            "Check the robot's masses and sizes against each other."
        )


def _forecast(run: Run, effort: Effort, rates: Speeds, fades: Speeds | None) -> Forecast:
    """Return the forecast, with rolling tyres tied to the chassis."""
    speeds = run.state.speeds
    chassis = Course(speeds.forward, rates.forward, fades.forward if fades else 0.0)
    tyres = [chassis] * len(speeds.tyres)
    for axle, speed in enumerate(speeds.tyres):
        rate = rates.tyres[axle]
        if speed != chassis.speed or abs(rate - chassis.rate) >= SAME_RATE:
            held = speed == effort.target and abs(rate) < SAME_RATE
            fade = fades.tyres[axle] if fades else effort.free_fade(run.body.axles[axle], speed)
            tyres[axle] = Course(speed, 0.0 if held else rate, fade)
    return Forecast(chassis, tyres)


def _grown(forecast: Forecast, growths: Speeds) -> Forecast:
    """Return the forecast with rates that grow, as the engine's last two answers did. Held tyres stay so."""
    chassis = GrowingCourse(forecast.chassis.speed, forecast.chassis.rate, growth=growths.forward)
    tyres: list[Course] = [
        chassis
        if tyre is forecast.chassis
        else GrowingCourse(tyre.speed, tyre.rate, growth=growth if tyre.rate else 0.0)
        for tyre, growth in zip(forecast.tyres, growths.tyres, strict=True)
    ]
    return Forecast(chassis, tyres)


def _tied_to(target: Course, forecast: Forecast) -> Forecast:
    """Put exactly on a moving target whatever keeps up with it. A probe would magnify the least drift."""

    def tied(course: Course) -> Course:
        keeps_up = (
            abs(course.speed - target.speed) < SAME_SPEED
            and abs(course.rate - target.rate_at(PROBE / 2)) < SAME_RATE
        )
        return target if keeps_up else course

    return Forecast(tied(forecast.chassis), [tied(tyre) for tyre in forecast.tyres])


def _fades(run: Run, effort: Effort, forecast: Forecast, speeds: Speeds, rates: Speeds) -> Speeds:
    """Return the fades that join the engine's answers at the two ends of a leap."""
    tyres = []
    for axle, speed in enumerate(speeds.tyres):
        # Load that moves between the axles shifts a wheel's fade, but not by much.
        free = effort.free_fade(run.body.axles[axle], speed)
        tyres.append(min(max(_fade(forecast.tyres[axle], speed, rates.tyres[axle]), 1.5 * free), free / 1.5))
    return Speeds(min(_fade(forecast.chassis, speeds.forward, rates.forward), 0.0), tyres)


def _fade(course: Course, speed: float, rate: float) -> float:
    change = speed - course.speed
    return (rate - course.rate) / change if abs(change) > SAME_SPEED else course.fade


def _first_event(
    run: Run, effort: Effort, chassis: Course, sliding: list[Course], target: Course | None, horizon: float
) -> float:
    """Return the seconds to the next event, or `horizon` if there is none before."""
    span = min(horizon, chassis.time_to_speed(effort.low), chassis.time_to_speed(effort.high))
    for course in [chassis, *sliding] if effort.until_rolling else sliding:
        span = min(span, course.time_to_speed(effort.target))
    for tyre in sliding:
        span = min(span, tyre.time_to_meet(chassis, span))
    if target:
        for course in (chassis, *sliding):
            span = min(span, course.time_to_meet(target, span))
    return min(span, chassis.time_to_travel(run.next_event(), span))


def _confirms(run: Run, forecast: Forecast, time: float, found: Speeds) -> bool:
    """Whether the engine's accelerations at the end of a leap are those forecast."""
    chassis, expected = forecast.chassis, forecast.chassis.rate_at(time)
    error = abs(found.forward - expected)
    for axle, tyre in enumerate(forecast.tyres):
        # A tyre's error counts by its share of the momentum, and for only as long as it lasts.
        lasts = 1.0 if tyre is chassis else max(1.0, -tyre.fade * time)
        error += (
            abs(found.tyres[axle] - tyre.rate_at(time)) * run.body.axles[axle].spin_mass / run.mass / lasts
        )
    if error <= RATE_TOLERANCE * abs(expected) + 3 * SOLVER_TOLERANCE:
        return True
    return error * time <= SPEED_TOLERANCE * abs(chassis.speed_at(time))
