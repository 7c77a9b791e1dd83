"""What the robot can do: hold its speed, brake and accelerate, on either path through time."""

import math

from brakelab.sim.engine import GRAVITY
from brakelab.sim.forecast import Forecast
from brakelab.sim.run import INSTANT, REST, SAME_SPEED, Effort, Run
from brakelab.sim.steppers.leaps import leap_until
from brakelab.sim.steppers.plain_steps import step_until

STIFF_ERROR = 1e-4  # m that treating a strongly damped wheel as locked may cost
STIFF_DECAY = 1e-4  # s; a wheel that slows more gently gives the chassis another hop than a locked one


def hold(run: Run, until: float, timestep: float | None) -> None:
    """Let the drive keep the present speed until a time."""
    slope, body = math.radians(run.conditions.slope), run.engine.body
    stands = body.feet[0] <= body.com_height * math.tan(slope) <= body.feet[-1] or not slope
    while run.time < until - INSTANT and not run.accident:
        speed = run.speeds[0]
        # Where rolling tyres can carry the slope, nothing changes but the position.
        cruises = stands and not timestep and min(run.frictions) >= abs(math.tan(slope))
        if run.rolling and (cruises or speed == 0):
            run.roll_at(speed)
            run.move(Forecast.steady(run.speeds), min(until - run.time, run.next_event() / (speed or 1e-30)))
        else:
            # Twice the slope's pull, since one axle may have to carry it all.
            force = _drive_force(run) + 2 * run.mass * GRAVITY * abs(math.sin(slope))
            _exert(run, Effort(max(speed, 0.0), _torque(run, force), until_rolling=cruises), until, timestep)


def brake(run: Run, speed: float, until: float, timestep: float | None, *, last: bool = False) -> None:
    """Brake until the robot is down to `speed` (m/s), or until a time. `last` skips any rocking."""
    damping, stiff = run.conditions.damping, False
    if damping:
        wheels = min((axle for axle in run.axles if axle.braked), key=lambda axle: axle.inertia)
        decay = run.decay_time(damping)
        resolved = timestep is not None and timestep <= decay / 2  # then the reference needs no short cut
        harmless = min(math.sqrt(STIFF_ERROR / GRAVITY * wheels.spin_mass / run.mass), STIFF_DECAY)
        stiff = decay < harmless and not resolved
    _exert(
        run,
        Effort(speed, run.conditions.torque, damping, low=max(speed, REST), stiff=stiff, until_falling=last),
        until,
        timestep,
    )


def accelerate(run: Run, speed: float, until: float, timestep: float | None) -> None:
    """Drive with the torque for `max_acceleration` until the robot is up to `speed`, or until a time."""
    force = _drive_force(run) - run.mass * GRAVITY * math.sin(math.radians(run.conditions.slope))
    # On a steep enough descent the motors have to hold back instead.
    _exert(run, Effort(speed if force > 0 else 0.0, _torque(run, abs(force)), high=speed), until, timestep)


def _exert(run: Run, effort: Effort, until: float, timestep: float | None) -> None:
    if timestep:
        step_until(run, effort, until, timestep)
    else:
        leap_until(run, effort, until)
    if run.accident or not run.level:
        return
    if run.speeds[0] >= effort.high - SAME_SPEED:
        run.roll_at(effort.high)
    elif run.speeds[0] <= effort.low + SAME_SPEED:
        run.roll_at(effort.low if effort.low > REST else 0.0)
        if effort.low < 0:  # it cannot climb this slope, and waits where it stalled
            hold(run, until, timestep)


def _drive_force(run: Run) -> float:
    return (run.mass + sum(axle.spin_mass for axle in run.axles)) * run.engine.body.max_acceleration


def _torque(run: Run, force: float) -> float:
    """Return the torque on each driven wheel that adds up to this force at the floor."""
    return force / sum(len(axle.sides) / axle.radius for axle in run.axles if axle.braked)
