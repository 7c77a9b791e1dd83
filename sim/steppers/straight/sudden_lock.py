"""One long step across the hop of a robot whose wheels lock at once.

The wheels hand their spin to the chassis, and the rear lifts. While every tyre slides, a small hop
borrows friction and pays it back on landing, so a step that outlasts it ends in the same place.
"""

from brakelab.sim.engine.engine import GRAVITY, PROBE
from brakelab.sim.robot.forecast import Forecast
from brakelab.sim.robot.state import Speeds
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.engine_step import LIFTING, lifts, probe, snap, step
from brakelab.sim.steppers.straight.run import StraightRun
from brakelab.sim.steppers.straight.steady_leap import steady_leap

SMALL_HOP = 0.05  # rad; a higher hop moves the load too much for one step, and is left to strides
MOST_LEAN = 0.25  # share of the rear's load that the hop's lean may take, which the step does not see
STEADY = 1e-4  # share that the step's deceleration may differ from the next; less falls back to strides


def pass_sudden_lock(run: StraightRun, command: WheelCommand, until: float, onset: Speeds) -> bool:
    """Take the step, with the leap after it if that is steady, or leave the run as it is and return False.

    `onset` holds the accelerations with which the hop begins.
    """
    if command.moving_target(run.time):
        return False  # the wheels hand over their spin bit by bit
    before = run.state.speeds
    surely_sliding = onset.forward - 2 * abs(onset.pitch_rate) * run.body.height
    wheels = zip(run.body.axles, before.tyres, onset.tyres, strict=True)
    if any(axle.braked and tyre >= before.forward and rate > surely_sliding for axle, tyre, rate in wheels):
        return False  # the load that the hop adds keeps a tyre rolling
    for factor in (3, 12):  # a short step is allowed more often, and a long one outlasts more hops
        seconds = _step_length(run, command, until, factor)
        if seconds is None:
            return False
        run.robot.set_speeds(before)
        after = step(run, command, seconds, before)
        run.robot.stand()
        if abs(after.pitch_rate) < LIFTING * seconds:
            break
    else:
        return False

    after = snap(command, after, run.time + seconds)
    mean = (after.forward - before.forward) / seconds
    if after.forward + 3 * seconds * mean < command.low:
        return False
    locked, slowing = Speeds(before.forward, after.tyres), Speeds(mean, run.robot.still.tyres)
    leap = None if any(after.tyres) else steady_leap(run, command, locked, slowing, until)
    if not leap:
        rates = probe(run, command, after, seconds)
        if lifts(rates) or abs(rates.forward - mean) > STEADY * abs(mean):
            return False
    slide, seconds = leap or (Forecast.steady(locked, slowing), seconds)
    run.move(Forecast.steady(before, slowing), PROBE)  # so that a trace starts rolling
    slide.chassis.speed = run.state.speeds.forward
    run.move(slide, seconds - PROBE)
    return True


def _step_length(run: StraightRun, command: WheelCommand, until: float, factor: float) -> float | None:
    """Return `factor` times as long as the weight needs to absorb the spin, if that step is safe."""
    body, speed = run.body, run.state.speeds.forward
    wheels = [
        (axle, tyre) for axle, tyre in zip(body.axles, run.state.speeds.tyres, strict=True) if axle.braked
    ]
    spin = sum(axle.spin_mass * axle.radius * (tyre - command.goals[0]) for axle, tyre in wheels)
    lever = max(body.feet[-1], 1e-3)
    seconds = factor * spin / (run.mass * GRAVITY * lever)
    hop = spin * seconds / (body.pitch_inertia + run.mass * lever**2) / 2
    landing_friction = max(run.floor.frictions) * spin / (2 * lever)
    regrips = landing_friction > 0.6 * min(axle.spin_mass for axle, _ in wheels) * (speed - command.goals[0])
    # The step lands even if only 1 / factor of the weight's moment is left, so the lean must take less.
    small = hop < SMALL_HOP and hop * run.com_height / lever < MOST_LEAN / factor
    clear = PROBE < seconds < until - run.time and 2.5 * seconds * speed < run.next_event()
    return seconds if clear and small and not regrips else None
