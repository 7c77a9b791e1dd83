"""One engine step of a turning run under a command. Only this exerts the brake's law."""

import cmath
import math
from collections.abc import Sequence, Set
from operator import sub
from typing import NamedTuple

from brakelab.sim.engine.engine import GRAVITY, PROBE
from brakelab.sim.engine.turning_assembly import Setting, WheelInputs
from brakelab.sim.robot.brakes import Constant
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import REST, SAME_SPEED
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.run import TurningRun

SAME_DRAG = 0.01  # share by which guessed rolling resistance may be off; less takes steps again more often
SATURATED = 1 - 1e-6  # share of its limit from which a motor has fallen behind its target
MOST_RETAKES = 8  # of one step; enough for each of four wheels to change its state twice
NONE: Set[int] = frozenset()  # of the wheels
GRIPPING, SLIDING = Setting(capped=True), Setting()
# A roller's missing friction axis spoils the solver's residual, so it never ends early. Most probes need few.
HASTY = GRIPPING._replace(iterations=36)


class HeadStart(NamedTuple):
    """The first `seconds` of a step, which are already taken, and the `motion` that they lead to.

    That is in the frame in which the step ends. The rest of the step has the forces of its end.
    """

    seconds: float
    motion: BodyMotion


def step(
    run: TurningRun,
    command: WheelCommand,
    start: BodyMotion,
    ahead: float,
    seconds: float,
    setting: Setting,
    turned: float = 0.0,
    head_start: HeadStart | None = None,
    grips: bool = False,
) -> BodyMotion:
    """Step the engine from this motion, `ahead` s from now, when the robot has `turned` (rad) further.

    If every tyre is expected to end as one that `grips`, the step is first tried in a quicker way.
    A robot that would rear up takes the step on its trailing casters, or on its overhang, if those hold it.
    """
    end = _step(run, command, start, ahead, seconds, setting, turned, head_start, grips)
    if start.lean or not end.lean:
        return end
    leading, overhang = run.stance, run.body.overhang
    rocks = bool(overhang and overhang.pitch * end.lean.tumble.imag > 0)
    if not (rocks or run.body.between_casters):
        return end
    run.take(run.stances(-leading.robot.direction, rocks))
    caught = _step(run, command, start, ahead, seconds, setting, turned, head_start, grips)
    run.take(leading)
    if caught.lean:
        return end
    if rocks and overhang:
        if (
            overreach := run.overreach(overhang, (caught.velocity - start.velocity) / seconds, start)
        ) is None:
            return end
        run.rocked = max(run.rocked or 0.0, overreach, key=abs)
    return caught


def _step(
    run: TurningRun,
    command: WheelCommand,
    start: BodyMotion,
    ahead: float,
    seconds: float,
    setting: Setting,
    turned: float,
    head_start: HeadStart | None,
    grips: bool,
) -> BodyMotion:
    """Step the engine on the present stance.

    Some of the engine's settings depend on how the step ends. They are guessed, and the step is taken
    again until the guesses hold: which wheels keep to their target, which slide, how fast a damped
    one turns, and what load resists the rolling of one that stands askew.
    """
    robot, conditions, time = run.robot, run.conditions, run.time + ahead
    before, after, limit = command.targets(time), command.targets(time + seconds), command.limit
    gravity, angle = run.gravity(run.heading + turned), command.angle(time + seconds, start.angle)
    elapsed, speeds = time + seconds / (1 if head_start else 2) - command.since, start.tyres
    tracked = {number for number, gap in enumerate(map(sub, speeds, before)) if abs(gap) < SAME_SPEED}
    lean, driven, lead = start.lean, range(len(after)), 0.0
    if head_start:
        (lead, primed), speeds = head_start, head_start.motion.tyres.copy()
        for number in driven:  # no wheel is led past its target
            target = (was := before[number]) + (after[number] - was) * lead / seconds
            if number in tracked or (start.tyres[number] - was) * (speeds[number] - target) < 0:
                speeds[number] = target
        velocity, turn, seconds = primed.velocity, primed.turn, seconds - lead
    else:  # it ends in a frame that has turned, or else the tyres would feel no centripetal force
        back = cmath.rect(1, -start.turn * seconds)
        velocity, turn = start.velocity * back, start.turn
        lean = lean and lean._replace(tumble=lean.tumble * back)
    least, share = 5 * setting.tolerance * max(seconds, PROBE), conditions.sliding_share
    idle = [0.0] * (len(speeds) - len(after))
    targets, probes = [*after, *idle], setting is GRIPPING  # a probe is of no use if a tyre slips
    sliding = NONE if probes else _sliding(run, start, REST if share == 1 else 10 * least)
    aimed = NONE if probes or grips else sliding | tracked if sliding else {*driven}
    expected = speeds
    drags: Sequence[float] = ()
    if lead and command.varies:
        # A damper's flywheel misplaces load by as much as the guess is off, so guess along the tyres' line.
        ends = [now + (now - was) * seconds / lead for was, now in zip(start.tyres, speeds, strict=True)]
        expected = [end * (end * now > 0) for now, end in zip(speeds, ends, strict=True)]
    hasty = probes and robot.kinematics.holonomic
    for _ in range(MOST_RETAKES):
        if conditions.rolling_resistance and not robot.askew:
            # On a locked wheel it would compete with the brake.
            locked = frozenset(number for number in tracked if not targets[number])
            robot.engine.set_rolling_resistance(conditions.rolling_resistance, locked)
        if share < 1:
            robot.engine.set_grip(
                [conditions.friction * share ** (each in sliding) for each in range(len(targets))]
            )
        torques, flywheels = [limit or 0.0] * len(after) + idle, [0.0] * len(speeds)
        tyres, dampers = speeds.copy(), {}
        for number in driven if limit is None else tracked:
            wheel, follows = robot.wheels[number], number in tracked
            guess = targets[number] if follows else expected[number]
            if limit is None:
                law, radius = command.law_for(number, start.tyres[number]), wheel.radius
                torques[number] = torque = law.torque(abs(guess), radius, elapsed)
            if follows:
                flywheel = 0.0 if lean else robot.heavy[number]
            elif type(law) is Constant:
                continue
            else:
                dampers[number] = (law.torque(abs(guess) + 1, radius, elapsed) - torque) / radius  # N·s/m
                flywheel = dampers[number] * radius**2 * seconds
            # The flywheel starts at the wheel's guessed end speed, so a right guess changes no impulse.
            tyres[number] = guess + (tyres[number] - guess) * wheel.inertia / (wheel.inertia + flywheel)
            flywheels[number] = flywheel
        inputs = WheelInputs(targets, torques, flywheels, aimed, drags)
        begun = BodyMotion(velocity, turn, tyres, lean, angle)
        end = robot.step(seconds, begun, inputs, gravity, HASTY if hasty else setting)

        kept, ends = tracked, end.tyres
        for number, target in enumerate(after):
            if number in tracked and abs(robot.torques[number]) >= SATURATED * torques[number]:
                kept = kept - {number}
            if number in kept or abs(ends[number] - target) < least:
                ends[number] = target
        if hasty and (end.lean or kept is not tracked or max(run.stance.slips(end)) > least):
            hasty = False
            continue
        slipping = (
            NONE if probes or (share == 1 and len(aimed) == len(speeds)) else _sliding(run, end, 10 * least)
        )
        broke = not (slipping <= aimed or robot.kinematics.holonomic)
        broke |= share < 1 and not (end.lean or slipping <= sliding)
        misjudged = bool(dampers) and any(
            damper * abs(end.tyres[number] - expected[number]) > 0.02 * robot.mass * GRAVITY
            for number, damper in dampers.items()
        )
        expected = end.tyres if misjudged else expected
        if conditions.rolling_resistance and robot.askew:
            guessed, drags = drags, _drags(run, start)
            misjudged |= not guessed or math.dist(guessed, drags) > SAME_DRAG * math.hypot(*drags)
        if kept is tracked and not (broke or misjudged):
            break
        tracked, sliding, aimed = kept, sliding | slipping, aimed | slipping
    return end


def _drags(run: TurningRun, start: BodyMotion) -> list[float]:
    """Return the torque (N·m) of rolling resistance on each wheel, at the last step's loads."""
    wheels = zip(run.robot.wheels, run.robot.loads(), start.tyres, strict=True)
    return [
        math.copysign(run.conditions.rolling_resistance * load * wheel.radius, tyre)
        * (abs(tyre) > SAME_SPEED)
        for wheel, load, tyre in wheels
    ]


def _sliding(run: TurningRun, motion: BodyMotion, least: float) -> Set[int]:
    return {number for number, slip in enumerate(run.stance.slips(motion)) if slip > least}
