"""The commonest leap, by a short way: every tyre rolls at a steady rate, up to the next event."""

from brakelab.sim.effort import LIFTING, Effort
from brakelab.sim.forecast import Course, Forecast
from brakelab.sim.robot.state import SAME_RATE, SAME_SPEED, Speeds
from brakelab.sim.run import Run
from brakelab.sim.solver import PROBE

AGREED = 1e-5  # m/s²; the solver's noise. A leap that misses by more goes the general way


def roll_steadily(run: Run, effort: Effort, rates: Speeds, until: float) -> bool:
    """Take the leap if the engine gives every part the same acceleration at both of its ends."""
    speed, tyres, rate = run.state.speeds.forward, run.state.speeds.tyres, rates.forward
    if effort.varies or effort.until_rolling or tyres.count(speed) < len(tyres):
        return False
    course, agreed = Course(speed, rate), AGREED
    if effort.ramp:  # only on the ramp itself, since a robot that lags behind may yet catch up
        target = effort.moving_target(run.time)
        if target is None or abs(speed - target.speed) >= SAME_SPEED:
            return False
        course, speed, rate, agreed = target, target.speed, target.rate, SAME_RATE
    if not _all_at(rate, rates, agreed):
        return False
    span = min(course.time_to_speed(effort.low if rate < 0 else effort.high), until - run.time)
    when = span - 3 * PROBE  # just before, since after it the accelerations are rightly different
    if when <= 0 or (speed + rate * span / 2) * span >= run.next_event():
        return False
    later = speed + rate * when
    if not _all_at(rate, effort.probe(run, Speeds(later, [later] * len(tyres)), when, breaks=False), agreed):
        return False
    run.move(Forecast(course, [course] * len(tyres)), span)
    return True


def _all_at(rate: float, rates: Speeds, agreed: float) -> bool:
    for each in rates.tyres:
        if abs(each - rate) > agreed:
            return False
    return abs(rates.forward - rate) <= agreed and abs(rates.pitch_rate) <= LIFTING
