"""The default path: ask the engine for the accelerations, leap ahead, and have the engine confirm them.

A leap ends at the next event: a wheel locks or grips, the floor changes, the wall or the goal is reached.
There the engine is asked again. If it disagrees with the forecast the leap is halved, and in the end
gives way to strides, as it does whenever an axle lifts.
"""

import math

from brakelab.sim.engine import PROBE, SOLVER_TOLERANCE
from brakelab.sim.forecast import Forecast
from brakelab.sim.run import SAME_SPEED, Effort, Run
from brakelab.sim.steppers.strides import Strider
from brakelab.sim.steppers.sudden_lock import pass_sudden_lock
from brakelab.worlds import WorldError

NOWHERE = 1e-4  # s; a leap this short gets nowhere
MOST_MOVES = 40_000  # for one effort; a robot that tips over takes hundreds, or thousands if damped
MOST_STALLS = 30  # leaps in a row that fail or get nowhere
SAME_RATE = 1e-4  # m/s²
# A leap stands if its acceleration is right to the first share, or its end speed to the second.
RATE_TOLERANCE, SPEED_TOLERANCE = 1e-4, 2e-5


def leap_until(run: Run, effort: Effort, until: float) -> None:
    """Leap until the effort is done, there is an accident, or the time is `until`."""
    rates: list[float] | None = None
    strider: Strider | None = None
    fades, trust, stalls = None, math.inf, 0
    for _ in range(MOST_MOVES):
        if not run.goes_on(effort, until):
            return
        if not run.level or stalls > MOST_STALLS:
            strider = strider or Strider(run)
            strider.stride(effort, until)
            rates, stalls = None, 0
            continue
        if rates is None:
            effort.snap(run.speeds)
            rates, lift = run.probe(effort, run.speeds)
            if lift:
                rates = pass_sudden_lock(run, effort, until, rates, lift)
            if rates is None:
                run.level = False
                continue
            fades, trust = None, math.inf

        forecast, sliding = _forecast(run, effort, rates, fades)
        horizon = min(until - run.time, trust)
        span = _first_event(run, effort, forecast, sliding, horizon)
        event = span < horizon
        # Look just before an event, since after it the accelerations are rightly different.
        when = span - 3 * PROBE if event else span
        found = None
        if when > 0:
            speeds = forecast.speeds_at(when)
            found, lift = run.probe(effort, speeds)
            if effort.damping and not lift:
                fades = _fades(run, effort, forecast, speeds, found)
            if lift or not _confirms(run, forecast, sliding, when, found):
                trust, stalls = span / 2, stalls + 1
                continue
        run.move(forecast, span)
        rates = None if event else found
        trust = (2 if sliding else 8) * span
        stalls = stalls + 1 if span < NOWHERE else 0
    raise WorldError(
        f"PyBullet finds no steady motion in {MOST_MOVES:,} steps, with {run.conditions}. "
        "Check the robot's masses and sizes against each other."
    )


def _forecast(
    run: Run, effort: Effort, rates: list[float], fades: list[float] | None
) -> tuple[Forecast, list[int]]:
    """Return the forecast, with rolling tyres tied to the chassis, and the indices of the sliding ones."""
    speeds = run.speeds
    tied_rates, tied_fades, sliding = [rates[0]] * len(rates), [fades[0] if fades else 0.0] * len(rates), []
    for index in range(1, len(rates)):
        if speeds[index] == speeds[0] and abs(rates[index] - rates[0]) < SAME_RATE:
            continue
        sliding.append(index)
        held = speeds[index] == effort.target and abs(rates[index]) < SAME_RATE
        tied_rates[index] = 0.0 if held else rates[index]
        tied_fades[index] = fades[index] if fades else _free_fade(run, effort, index)
    return Forecast(speeds, tied_rates, tied_fades), sliding


def _free_fade(run: Run, effort: Effort, index: int) -> float:
    """Return the first guess at how fast a sliding wheel's rate fades."""
    axle = run.axles[index - 1]
    return -effort.damping / axle.inertia if axle.braked and not effort.stiff else 0.0


def _fades(
    run: Run, effort: Effort, forecast: Forecast, speeds: list[float], rates: list[float]
) -> list[float]:
    """Return the fades that join the engine's answers at the two ends of a leap."""
    fades = []
    for index, (speed, rate) in enumerate(zip(speeds, rates, strict=True)):
        change = speed - forecast.speeds[index]
        fade = (rate - forecast.rates[index]) / change if abs(change) > SAME_SPEED else forecast.fades[index]
        if index:  # load that moves between the axles shifts a wheel's fade, but not by much
            free = _free_fade(run, effort, index)
            fade = min(max(fade, 1.5 * free), free / 1.5)
        fades.append(min(fade, 0.0))
    return fades


def _first_event(run: Run, effort: Effort, forecast: Forecast, sliding: list[int], horizon: float) -> float:
    """Return the seconds to the next event, or `horizon` if there is none before."""
    span = min(horizon, forecast.time_to_speed(0, effort.low if forecast.rates[0] < 0 else effort.high))
    if effort.until_rolling:
        span = min(span, forecast.time_to_speed(0, effort.target))
    for index in sliding:
        span = min(span, forecast.time_to_speed(index, effort.target))
    for index in sliding:
        span = min(span, forecast.time_to_grip(index, span))
    return min(span, forecast.time_to_travel(run.next_event(), span))


def _confirms(run: Run, forecast: Forecast, sliding: list[int], time: float, found: list[float]) -> bool:
    """Whether the engine's accelerations at the end of a leap are those forecast."""
    expected = forecast.rates_at(time)
    error = abs(found[0] - expected[0])
    for index, axle in enumerate(run.axles, 1):
        # A tyre's error counts by its share of the momentum, and for only as long as it lasts.
        lasts = max(1.0, -forecast.fades[index] * time) if index in sliding else 1.0
        error += abs(found[index] - expected[index]) * axle.spin_mass / run.mass / lasts
    if error <= RATE_TOLERANCE * abs(expected[0]) + 3 * SOLVER_TOLERANCE:
        return True
    return error * time <= SPEED_TOLERANCE * abs(forecast.speeds_at(time)[0])
