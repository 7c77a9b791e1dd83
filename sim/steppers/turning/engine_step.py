"""One engine step of a turning run under a command. Only this exerts the brake's law."""

import cmath
import math
from collections.abc import Sequence, Set
from dataclasses import dataclass

from brakelab.sim.engine.engine import GRAVITY, PROBE
from brakelab.sim.engine.turning_assembly import Setting, WheelInputs
from brakelab.sim.robot.brakes import Constant
from brakelab.sim.robot.motion import BodyMotion, Pair
from brakelab.sim.robot.state import REST, SAME_SPEED
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.run import TurningRun

SAME_DRAG = 0.01  # share by which guessed rolling resistance may be off; less takes steps again more often
SATURATED = 1 - 1e-6  # share of its limit from which a motor has fallen behind its target
FAINT = 1e-5  # m/s of slip from which a tyre starts a step with its sliding friction, if that is less
MOST_RETAKES = 8  # of one step; enough for each of four wheels to change its state twice
NONE: Set[int] = frozenset()  # of the wheels
GRIPPING, SLIDING = Setting(capped=True), Setting()
# A roller's missing friction axis spoils the solver's residual, so it never ends early. Most probes need few.
HASTY = GRIPPING._replace(iterations=36)


@dataclass(slots=True)
class HeadStart:
    """The first `seconds` of a step, which are already taken, and the `speeds` that they lead to.

    Those are in the frame in which the step ends. The rest of the step has the forces of its end. Each tyre
    goes on by a `share` of what it has gained since it had its speed among the `earlier` ones.
    """

    seconds: float
    speeds: Pair
    earlier: Sequence[float] = ()
    share: float = 0.0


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
    one turns, and what load resists the rolling of one that stands askew. A flywheel starts at its wheel's
    guessed end speed, so a right guess changes no impulse.
    """
    robot, conditions, time, lean = run.robot, run.conditions, run.time + ahead, start.lean
    before, after = command.targets(time), command.targets(time + seconds)
    gravity, angle = run.gravity(run.heading + turned), command.angle(time + seconds, start.angle)
    elapsed = time + seconds / (1 if head_start else 2) - command.since
    tracked, speeds = _tracked(start.tyres, before), start.tyres
    if head_start:
        speeds = _led(speeds, before, after, tracked, head_start, head_start.seconds / seconds)
        (velocity, turn), seconds = head_start.speeds, seconds - head_start.seconds
    else:  # it ends in a frame that has turned, or else the tyres would feel no centripetal force
        back = cmath.rect(1, -start.turn * seconds)
        velocity, turn = start.velocity * back, start.turn
        lean = lean and lean._replace(tumble=lean.tumble * back)
    least, share = 5 * setting.tolerance * max(seconds, PROBE), conditions.sliding_share
    idle, limit = [0.0] * (len(speeds) - len(after)), command.limit
    targets, probes = [*after, *idle], setting is GRIPPING  # a probe is of no use if a tyre slips
    sliding = NONE if probes else _sliding(run, start, REST if share == 1 else min(10 * least, FAINT))
    aimed = NONE if probes or grips else sliding | tracked if sliding else {*range(len(after))}
    expected = speeds
    drags: Sequence[float] = ()
    if command.varies and head_start and (lead := head_start.seconds):
        # A damper's flywheel misplaces load by as much as the guess is off, so guess along the tyres' line.
        ends = [now + (now - was) * seconds / lead for was, now in zip(start.tyres, speeds, strict=True)]
        expected = [end * (end * now > 0) for now, end in zip(speeds, ends, strict=True)]
    hasty = probes and robot.kinematics.holonomic
    for _ in range(MOST_RETAKES):
        if conditions.rolling_resistance or share < 1:
            _set_floor(run, targets, tracked, sliding)
        torques, flywheels = [limit or 0.0] * len(after) + idle, [0.0] * len(speeds)
        tyres, dampers = speeds.copy(), {}
        for number, wheel in enumerate(robot.wheels[: len(after)]) if limit is None else ():
            law, radius = command.law_for(number, start.tyres[number]), wheel.radius
            guess = targets[number] if number in tracked else expected[number]
            torques[number] = torque = law.torque(abs(guess), radius, elapsed)
            if not (number in tracked or type(law) is Constant):
                dampers[number] = (law.torque(abs(guess) + 1, radius, elapsed) - torque) / radius  # N·s/m
                flywheels[number] = flywheel = dampers[number] * radius**2 * seconds
                tyres[number] = guess + (tyres[number] - guess) * wheel.inertia / (wheel.inertia + flywheel)
        for number in () if lean else tracked:
            flywheels[number], guess = robot.heavy[number], targets[number]
            tyres[number] = guess + (tyres[number] - guess) * robot.light[number]
        inputs = WheelInputs(targets, torques, flywheels, aimed, drags)
        begun = BodyMotion(velocity, turn, tyres, lean, angle)
        end = robot.step(seconds, begun, inputs, gravity, HASTY if hasty else setting)

        kept, ends, exerted = tracked, end.tyres, robot.torques
        for number, target in enumerate(after):
            if number in tracked:
                if abs(exerted[number]) < SATURATED * torques[number]:
                    ends[number] = target
                    continue
                kept = kept - {number}
            if abs(ends[number] - target) < least:
                ends[number] = target
        if hasty and (end.lean or kept is not tracked or max(run.stance.slips(end)) > least):
            hasty = False
            continue
        slipping = (
            NONE if probes or (share == 1 and len(aimed) == len(speeds)) else _sliding(run, end, 10 * least)
        )
        wrong = kept is not tracked
        if slipping:
            wrong |= not (slipping <= aimed or robot.kinematics.holonomic)
            wrong |= share < 1 and not (end.lean or slipping <= sliding)
        if dampers and _misplaced(dampers, ends, expected) > 0.02 * robot.mass * GRAVITY:
            wrong, expected = True, ends
        if robot.askew and conditions.rolling_resistance:
            guessed, drags = drags, _drags(run, start)
            wrong |= not guessed or math.dist(guessed, drags) > SAME_DRAG * math.hypot(*drags)
        if not wrong:
            break
        tracked, sliding, aimed = kept, sliding | slipping, aimed | slipping
    return end


def _tracked(tyres: list[float], targets: Sequence[float]) -> Set[int]:
    """Return the wheels that are at their targets."""
    tracked = set()
    for number, target in enumerate(targets):
        if -SAME_SPEED < tyres[number] - target < SAME_SPEED:
            tracked.add(number)
    return tracked


def _led(
    tyres: list[float],
    before: Sequence[float],
    after: Sequence[float],
    tracked: Set[int],
    head_start: HeadStart,
    part: float,
) -> list[float]:
    """Return the tyres' speeds after a head start, which is this `part` of a step between two targets."""
    led, earlier, share = tyres.copy(), head_start.earlier, head_start.share
    for number, tyre in enumerate(tyres) if share else ():
        led[number] = speed = tyre + share * (tyre - earlier[number])
        if number < len(after):  # no wheel is led past its target
            target = (was := before[number]) + (after[number] - was) * part
            if number in tracked or (tyre - was) * (speed - target) < 0:
                led[number] = target
    return led


def _set_floor(run: TurningRun, targets: list[float], tracked: Set[int], sliding: Set[int]) -> None:
    """Give each wheel the rolling resistance and the friction that go with its state."""
    engine, conditions = run.robot.engine, run.conditions
    if conditions.rolling_resistance and not run.robot.askew:
        # On a locked wheel it would compete with the brake.
        locked = frozenset(number for number in tracked if not targets[number])
        engine.set_rolling_resistance(conditions.rolling_resistance, locked)
    if (share := conditions.sliding_share) < 1:
        engine.set_grip([conditions.friction * share ** (each in sliding) for each in range(len(targets))])


def _misplaced(dampers: dict[int, float], ends: list[float], expected: list[float]) -> float:
    """Return the most newtons that a damper's flywheel took up, since its wheel did not end as expected."""
    return max(damper * abs(ends[number] - expected[number]) for number, damper in dampers.items())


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
