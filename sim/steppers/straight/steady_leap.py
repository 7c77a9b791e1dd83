"""The commonest leap, by a short way: each tyre rolls or is locked, and the rate holds to the next event."""

from brakelab.sim.engine.engine import PROBE
from brakelab.sim.robot.forecast import Forecast, SpeedCurve
from brakelab.sim.robot.state import SAME_RATE, SAME_SPEED, Speeds
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.engine_step import LIFTING, probe
from brakelab.sim.steppers.straight.run import StraightRun

AGREED = 1e-5  # m/s²; the solver's noise. A leap that misses by more goes the general way


def steady_leap(
    run: StraightRun, command: WheelCommand, speeds: Speeds, rates: Speeds, until: float
) -> tuple[Forecast, float] | None:
    """Return a leap from these speeds and its seconds, if the engine finds the same `rates` at its end."""
    if command.varies or command.until_rolling:
        return None
    speed, rate, tyres = speeds.forward, rates.forward, speeds.tyres
    curve, agreed = SpeedCurve(speed, rate), AGREED
    curves = [curve] * len(tyres)
    if tyres.count(speed) < len(tyres):
        if command.ramps or command.goals[0] or any(0 != tyre != speed for tyre in tyres):
            return None
        curves = [curve if tyre else SpeedCurve(0.0) for tyre in tyres]
    elif command.ramps:  # only on the ramp itself, since a robot that lags behind may yet catch up
        target = command.moving_target(run.time)
        if target is None or abs(speed - target.speed) >= SAME_SPEED:
            return None
        curve, speed, rate, agreed = target, target.speed, target.rate, SAME_RATE
        curves = [curve] * len(tyres)
    forecast = Forecast(curve, curves)
    if not _agrees(forecast, rates, agreed):
        return None
    span = min(curve.time_to_speed(command.low if rate < 0 else command.high), until - run.time)
    when = span - 3 * PROBE  # just before, since after it the accelerations are rightly different
    if when <= 0 or (speed + rate * span / 2) * span >= run.next_event():
        return None
    found = probe(run, command, forecast.speeds_at(when), when, breaks=False)
    return (forecast, span) if _agrees(forecast, found, agreed) else None


def _agrees(forecast: Forecast, rates: Speeds, agreed: float) -> bool:
    for axle, tyre in enumerate(forecast.tyres):
        if abs(rates.tyres[axle] - tyre.rate) > agreed:
            return False
    return abs(rates.forward - forecast.chassis.rate) <= agreed and abs(rates.pitch_rate) <= LIFTING
