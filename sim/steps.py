"""Plain fixed steps: the reference, and the fallback when a leap cannot be trusted."""

from brakelab.sim.forecast import Forecast
from brakelab.sim.run import LIFTING, OVERLAP, Effort, Run


def step_until(run: Run, effort: Effort, until: float, timestep: float) -> None:
    """Step until the effort is done, there is an accident, or the time is `until`."""
    while run.goes_on(effort, until):
        step(run, effort, until, timestep)


def step(run: Run, effort: Effort, until: float, timestep: float) -> None:
    """Take one step of at most `timestep` seconds."""
    engine, before = run.engine, run.speeds
    if not run.in_engine:
        engine.stand()
        engine.set_speeds(before)
        run.in_engine, run.pitch, run.last_rates = True, 0.0, [0.0] * len(before)
    seconds, midway = min(timestep, until - run.time), before
    if effort.damping:
        if not effort.stiff:  # the damping is explicit, so a step must be shorter than a free wheel's decay
            seconds = min(
                seconds, min(axle.inertia for axle in run.axles if axle.braked) / effort.damping / 2
            )
        midway = [speed + rate * seconds / 2 for speed, rate in zip(before, run.last_rates, strict=True)]
    after, pitch_rate = engine.step(seconds, effort.target, run.torques(effort, midway))

    pitch = engine.straighten()
    was_still = abs(run.pitch_rate) < LIFTING * timestep / 2
    run.level = was_still and abs(pitch_rate) < LIFTING * timestep / 2  # twice: a hop's peak is still too
    run.pitch, run.pitch_rate = pitch, pitch_rate
    run.last_rates = [(new - old) / seconds for new, old in zip(after, before, strict=True)]
    # PyBullet moves by the speed at the end of a step, which is short by v·dt/2. We move by the mean.
    motion = Forecast.steady(before, run.last_rates)
    if run.level:
        seconds = min(seconds, motion.time_to_speed(0, effort.low), motion.time_to_speed(0, effort.high))
        if run.position < run.wall:
            seconds = min(seconds, motion.time_to_travel(run.wall + OVERLAP - run.position, seconds))
    run.move(motion, seconds)
    if not run.level:
        run.steepest = max(run.steepest, abs(pitch))
        if run.steepest > run.tipping_angle:
            run.accident = run.accident or "tipped"
