"""From the engine's accelerations to a forecast: what moves together, and how each rate fades or grows."""

from brakelab.sim.engine.engine import PROBE
from brakelab.sim.robot.forecast import Forecast, GrowingCurve, SpeedCurve
from brakelab.sim.robot.state import SAME_RATE, SAME_SPEED, Speeds
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.engine_step import free_fade
from brakelab.sim.steppers.straight.run import StraightRun


def forecast_from(run: StraightRun, command: WheelCommand, rates: Speeds, fades: Speeds | None) -> Forecast:
    """Return the forecast, with rolling tyres tied to the chassis."""
    speeds = run.state.speeds
    chassis = SpeedCurve(speeds.forward, rates.forward, fades.forward if fades else 0.0)
    tyres = [chassis] * len(speeds.tyres)
    for axle, speed in enumerate(speeds.tyres):
        rate = rates.tyres[axle]
        if speed != chassis.speed or abs(rate - chassis.rate) >= SAME_RATE:
            held = speed == command.goals[0] and abs(rate) < SAME_RATE
            fade = fades.tyres[axle] if fades else free_fade(run, command, run.body.axles[axle], speed)
            tyres[axle] = SpeedCurve(speed, 0.0 if held else rate, fade)
    return Forecast(chassis, tyres)


def grown(forecast: Forecast, growths: Speeds) -> Forecast:
    """Return the forecast with rates that grow, as the engine's last two answers did. Held tyres stay so."""
    chassis = GrowingCurve(forecast.chassis.speed, forecast.chassis.rate, growth=growths.forward)
    tyres: list[SpeedCurve] = [
        chassis
        if tyre is forecast.chassis
        else GrowingCurve(tyre.speed, tyre.rate, growth=growth if tyre.rate else 0.0)
        for tyre, growth in zip(forecast.tyres, growths.tyres, strict=True)
    ]
    return Forecast(chassis, tyres)


def tied_to(target: SpeedCurve | None, forecast: Forecast) -> Forecast:
    """Put exactly on a moving target whatever keeps up with it. A probe would magnify the least drift."""
    if target is None:
        return forecast
    speed, rate = target.speed, target.rate_at(PROBE / 2)
    chassis, *tyres = (
        target if abs(curve.speed - speed) < SAME_SPEED and abs(curve.rate - rate) < SAME_RATE else curve
        for curve in (forecast.chassis, *forecast.tyres)
    )
    return Forecast(chassis, tyres)


def fades_between(
    run: StraightRun, command: WheelCommand, forecast: Forecast, speeds: Speeds, rates: Speeds
) -> Speeds:
    """Return the fades that join the engine's answers at the two ends of a leap."""
    tyres = []
    for axle, speed in enumerate(speeds.tyres):
        # Load that moves between the axles shifts a wheel's fade, but not by much.
        free = free_fade(run, command, run.body.axles[axle], speed)
        tyres.append(min(max(_fade(forecast.tyres[axle], speed, rates.tyres[axle]), 1.5 * free), free / 1.5))
    return Speeds(min(_fade(forecast.chassis, speeds.forward, rates.forward), 0.0), tyres)


def _fade(curve: SpeedCurve, speed: float, rate: float) -> float:
    change = speed - curve.speed
    return (rate - curve.rate) / change if abs(change) > SAME_SPEED else curve.fade
