"""What plain steps and strides share: where a step must end, and how the run follows it."""

import math

from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.robot.forecast import Forecast
from brakelab.sim.robot.state import REST, Speeds
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.run import OVERLAP, StraightRun

IMPACT = 1e-8  # s that a landing lasts: too short for the brake to act
MOST_IMPACTS = 8  # in a row; then time must pass, even if the solver has not settled the landing


def time_to_event(run: StraightRun) -> float:
    """Return the seconds until a wheel meets other floor or the hull the wall, at present speeds."""
    if run.wall == math.inf and not run.floor.patched:
        return math.inf
    pitch, speeds = run.state.pitch, run.state.speeds
    spans = [(run.robot.corner(pitch), -math.inf, run.wall)]
    for wheel in run.robot.wheels if run.floor.patched else ():
        arm = wheel.arm(pitch)
        spans.append((arm, *run.floor.stretch(run.place(arm))[1:]))
    soonest = math.inf
    for arm, begin, end in spans:
        speed, place = speeds.forward + speeds.pitch_rate * arm.imag, run.place(arm)
        if speed and place < end:
            soonest = min(soonest, ((end - place if speed > 0 else place - begin) + OVERLAP) / abs(speed))
    return soonest


def next_landing(run: StraightRun) -> tuple[float, float]:
    """Return the seconds until, at its present speed, a falling foot meets the floor, and its gap in m.

    The landing needs a step of its own, of `IMPACT` seconds. In a longer one the brake would hold the
    wheel against the impact, and pass on friction that in truth only spins the wheel up.
    """
    state, soonest = run.state, (math.inf, math.inf)
    for foot in () if state.level or state.impacts >= MOST_IMPACTS else run.robot.feet:
        descent = state.speeds.pitch_rate * foot.arm(state.pitch).real - state.speeds.rise
        if descent > REST:
            gap = max(foot.clearance(state.height, state.pitch), 0.0)
            soonest = min(soonest, (gap / descent, gap))
    return soonest


def follow_step(
    run: StraightRun, command: WheelCommand, rates: Speeds, seconds: float, after: Speeds
) -> None:
    """Follow an engine step that led to the present pitch. A level one ends where the command is done."""
    # PyBullet moves by the speed at the end of a step, which is short by v·dt/2. We move by the mean.
    state, motion = run.state, Forecast.steady(run.state.speeds, rates)
    if state.level:
        chassis = motion.chassis
        run.move(
            motion, min(seconds, chassis.time_to_speed(command.low), chassis.time_to_speed(command.high))
        )
    else:
        run.move(motion, seconds)
        state.impacts = state.impacts + 1 if seconds <= IMPACT else 0
        # The knock of an overhang that lands says nothing about tipping, so only the tyres' share counts.
        most = max(run.floor.frictions) * GRAVITY if run.body.only_rocks(state.pitch) else math.inf
        run.gauge.note_hop(min(-rates.forward, most), state.pitch, seconds)
        if run.gauge.steepest > run.gauge.tipping_angle:
            run.accident = run.accident or "tipped"
    state.speeds.rise, state.speeds.pitch_rate = after.rise, after.pitch_rate
