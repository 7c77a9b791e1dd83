"""The commonest leap, by a short way: every tyre rolls under a constant torque, up to the next event."""

from brakelab.sim.effort import LIFTING, Effort
from brakelab.sim.engine import PROBE
from brakelab.sim.forecast import Course, Forecast
from brakelab.sim.robot.state import Speeds
from brakelab.sim.run import Run

AGREED = 1e-5  # m/s²; the solver's noise. A leap that misses by more goes the general way


def roll_steadily(run: Run, effort: Effort, rates: Speeds, until: float) -> bool:
    """Take the leap if the engine gives every part the same acceleration at both of its ends."""
    speed, tyres, rate = run.state.speeds.forward, run.state.speeds.tyres, rates.forward
    if effort.varies or effort.ramp or effort.until_rolling or tyres.count(speed) < len(tyres):
        return False
    if not _all_at(rate, rates):
        return False
    course = Course(speed, rate)
    span = min(course.time_to_speed(effort.low if rate < 0 else effort.high), until - run.time)
    when = span - 3 * PROBE  # just before, since after it the accelerations are rightly different
    if when <= 0 or (speed + rate * span / 2) * span >= run.next_event():
        return False
    later = speed + rate * when
    if not _all_at(rate, effort.probe(run, Speeds(later, [later] * len(tyres)), when, breaks=False)):
        return False
    run.move(Forecast(course, [course] * len(tyres)), span)
    return True


def _all_at(rate: float, rates: Speeds) -> bool:
    for each in rates.tyres:
        if abs(each - rate) > AGREED:
            return False
    return abs(rates.forward - rate) <= AGREED and abs(rates.pitch_rate) <= LIFTING
