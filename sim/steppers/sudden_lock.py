"""One long step across the hop of a robot whose wheels lock at once.

The wheels hand their spin to the chassis, and the rear lifts. While every tyre slides, a small hop
borrows friction and pays it back on landing, so a step that outlasts it ends in the same place.
"""

from brakelab.sim.engine import GRAVITY, PROBE
from brakelab.sim.forecast import Forecast
from brakelab.sim.run import LIFTING, Effort, Run

SMALL_HOP = 0.05  # rad
MOST_LEAN = 0.25  # share of the rear's load that the hop's lean may take, which the step does not see
STEADY = 1e-4  # share by which the step's mean deceleration may differ from the one after it


def pass_sudden_lock(
    run: Run, effort: Effort, until: float, onset: list[float], lift: float
) -> list[float] | None:
    """Take the step and return the accelerations after it, or leave the run as it is and return None.

    `onset` holds the accelerations with which the hop begins, and `lift` the pitch's.
    """
    before = run.speeds
    braked = [index for index, axle in enumerate(run.axles, 1) if axle.braked]
    surely_sliding = onset[0] - 2 * lift * run.engine.body.height
    if any(before[index] >= before[0] and onset[index] > surely_sliding for index in braked):
        return None  # the load that the hop adds keeps a tyre rolling
    for patience in (3, 12):
        seconds = _step_length(run, effort, until, patience)
        if seconds is None:
            return None
        run.engine.set_speeds(before)
        after, _, pitch_rate = run.engine.step(seconds, effort.target, run.torques(effort, before))
        run.engine.stand()
        if abs(pitch_rate) < LIFTING * seconds:
            break
    else:
        return None

    effort.snap(after)
    mean = (after[0] - before[0]) / seconds
    rates, lift = run.probe(effort, after)
    if lift or abs(rates[0] - mean) > STEADY * abs(mean) or after[0] + 3 * seconds * mean < effort.low:
        return None
    slowing = [mean] + [0.0] * len(run.axles)
    run.move(Forecast.steady(before, slowing), PROBE)  # so that a trace starts rolling
    run.move(Forecast.steady([run.speeds[0], *after[1:]], slowing), seconds - PROBE)
    return rates


def _step_length(run: Run, effort: Effort, until: float, patience: float) -> float | None:
    """Return `patience` times as long as the weight needs to absorb the spin, if that step is safe."""
    body, speed = run.engine.body, run.speeds[0]
    wheels = [(axle, tyre) for axle, tyre in zip(run.axles, run.speeds[1:], strict=True) if axle.braked]
    spin = sum(axle.spin_mass * axle.radius * (tyre - effort.target) for axle, tyre in wheels)
    lever = max(body.feet[-1], 1e-3)
    seconds = patience * spin / (run.mass * GRAVITY * lever)
    hop = spin * seconds / (body.pitch_inertia + run.mass * lever**2) / 2
    landing_friction = max(run.frictions) * spin / (2 * lever)
    regrips = landing_friction > 0.6 * min(axle.spin_mass for axle, _ in wheels) * (speed - effort.target)
    # A step of this patience passes with as little as 1 / patience of the weight's moment on the rear.
    small = hop < SMALL_HOP and hop * body.com_height / lever < MOST_LEAN / patience
    clear = PROBE < seconds < until - run.time and 2.5 * seconds * speed < run.next_event()
    return seconds if clear and small and not regrips else None
