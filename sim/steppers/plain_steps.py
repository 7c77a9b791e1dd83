"""Plain fixed steps: the reference that leaps and strides are held to."""

from brakelab.sim.forecast import Forecast
from brakelab.sim.run import IMPACT, LIFTING, Effort, Run


def step_until(run: Run, effort: Effort, until: float, timestep: float) -> None:
    """Step until the effort is done, there is an accident, or the time is `until`."""
    while run.goes_on(effort, until):
        _step(run, effort, until, timestep)


def _step(run: Run, effort: Effort, until: float, timestep: float) -> None:
    """Take one step of at most `timestep` seconds."""
    engine, before = run.engine, run.speeds
    if not run.in_engine:
        run.stand()
        engine.set_speeds(before)
        run.in_engine, run.last_rates = True, [0.0] * len(before)
    to_event = max(min(run.time_to_event(), run.next_landing()[0]), IMPACT)
    seconds, midway = min(timestep, until - run.time, run.stable_step(effort), to_event), before
    if effort.damping:
        midway = [speed + rate * seconds / 2 for speed, rate in zip(before, run.last_rates, strict=True)]
    after, run.rise, pitch_rate = engine.step(
        seconds, effort.target, run.torques(effort, midway, run.pitch_rate)
    )

    # Still twice, since a hop's peak is still too.
    run.level = max(abs(run.pitch_rate), abs(pitch_rate)) < LIFTING * seconds / 2
    (run.height, run.pitch), run.pitch_rate = engine.straighten(), pitch_rate
    rates = [(new - old) / seconds for new, old in zip(after, before, strict=True)]
    if seconds > IMPACT:
        run.last_rates = rates
    # PyBullet moves by the speed at the end of a step, which is short by v·dt/2. We move by the mean.
    run.follow_step(effort, Forecast.steady(before, rates), seconds)
