"""One engine step of a turning run under a command. Only this exerts the brake's law."""

import math

from brakelab.sim.engine.engine import GRAVITY, PROBE
from brakelab.sim.engine.turning_assembly import ALIGNED, DIAGONAL, Setting, WheelInputs
from brakelab.sim.robot.brakes import Constant
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import SAME_SPEED
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.run import TurningRun

SAME_DRAG = 0.01  # share by which guessed rolling resistance may be off; less takes steps again more often
MOST_RETAKES = 8  # of one step; enough for each of four wheels to change its state twice
# Where tyres grip, heavy wheels do no harm and solve quickly. Where they slide, wheels have to be light.
GRIPPING, SLIDING = Setting(ALIGNED, [0.5], capped=True), Setting(DIAGONAL, [0.001])
# A roller's missing friction axis spoils the solver's residual, so it never ends early. Most probes need few.
HASTY = GRIPPING._replace(iterations=36)


def step(
    run: TurningRun,
    command: WheelCommand,
    start: BodyMotion,
    ahead: float,
    seconds: float,
    setting: Setting,
    turned: float = 0.0,
) -> BodyMotion:
    """Step the engine from this motion, `ahead` s from now, when the robot has `turned` (rad) further.

    A robot that would rear up takes the step on its trailing casters, or on its overhang, if those hold it.
    """
    end = _step(run, command, start, ahead, seconds, setting, turned)
    if start.lean or not end.lean:
        return end
    leading, overhang = run.stance, run.body.overhang
    rocks = bool(overhang and overhang.pitch * end.lean.tumble.imag > 0)
    if not (rocks or run.body.between_casters):
        return end
    run.take(run.stances(-leading.robot.direction, rocks))
    caught = _step(run, command, start, ahead, seconds, setting, turned)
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
) -> BodyMotion:
    """Step the engine on the present stance.

    Some of the engine's settings depend on how the step ends. They are guessed, and the step is taken
    again until the guesses hold: which wheels keep to their target, which slide, how fast a damped
    one turns, and what load resists the rolling of one that stands askew.
    """
    robot, conditions, time = run.robot, run.conditions, run.time + ahead
    before, after = command.targets(time), command.targets(time + seconds)
    gravity, angle = run.gravity(run.heading + turned), command.angle(time + seconds, start.angle)
    least, share = 5 * setting.tolerance * max(seconds, PROBE), conditions.sliding_share
    targets = [*after, *[0.0] * (len(robot.wheels) - len(after))]
    tracked = {
        number for number, target in enumerate(before) if abs(start.tyres[number] - target) < SAME_SPEED
    }
    sliding = _sliding(run, start, 1e-3) if share < 1 else set()
    shares = setting.wheel_shares
    expected, elapsed = start.tyres, time + seconds / 2 - command.since
    drags: list[float] = []
    hasty = setting is GRIPPING and robot.kinematics.holonomic
    for _ in range(MOST_RETAKES):
        if (
            conditions.rolling_resistance and not robot.askew
        ):  # on a locked wheel it would compete with the brake
            locked = frozenset(number for number in tracked if not targets[number])
            robot.engine.set_rolling_resistance(conditions.rolling_resistance, locked)
        if share < 1:
            robot.engine.set_grip(
                [conditions.friction * share ** (each in sliding) for each in range(len(targets))]
            )
        inputs, tyres, dampers = WheelInputs(targets, [], [], drags), [], []
        for number, wheel in enumerate(robot.wheels):
            tyre, torque, damper, radius = start.tyres[number], 0.0, 0.0, wheel.radius
            guess = targets[number] if number in tracked else expected[number]
            if wheel.kind == "driven":
                law = command.law_for(number, tyre)
                torque = law.torque(abs(guess), radius, elapsed)
                if type(law) is not Constant and number not in tracked:
                    damper = (law.torque(abs(guess) + 1, radius, elapsed) - torque) / radius  # N·s/m
            flywheel = damper * radius**2 * seconds
            if number in tracked and not start.lean:
                heavy = shares[number % len(shares)] * robot.mass * radius**2
                flywheel = min(heavy - wheel.inertia, robot.largest_flywheel)
            # The flywheel starts at the wheel's guessed end speed, so a right guess changes no impulse.
            tyres.append(guess + (tyre - guess) * wheel.inertia / (wheel.inertia + flywheel))
            inputs.torques.append(torque)
            inputs.flywheels.append(flywheel)
            dampers.append(damper)
        begun = BodyMotion(start.velocity, start.turn, tyres, start.lean, angle)
        end = robot.step(seconds, begun, inputs, gravity, HASTY if hasty else setting)

        # A probe that slips is of no use, so it need not tell exactly whether the motors kept up.
        slip = max(run.stance.slips(end)) if setting is GRIPPING else 0.0
        kept = {each for each in tracked if abs(end.tyres[each] - targets[each]) < least + slip / 10}
        if hasty and (end.lean or kept != tracked or slip > least):
            hasty = False
            continue
        broke = _sliding(run, end, 10 * least) - sliding if share < 1 and not end.lean else set()
        misjudged = any(dampers) and any(
            damper * abs(found - guess) > 0.02 * robot.mass * GRAVITY
            for damper, found, guess in zip(dampers, end.tyres, expected, strict=True)
        )
        if conditions.rolling_resistance and robot.askew:
            guessed, drags = drags, _drags(run, start)
            misjudged |= not guessed or math.dist(guessed, drags) > SAME_DRAG * math.hypot(*drags)
        if kept == tracked and not (broke or misjudged):
            break
        tracked, sliding, expected = kept, sliding | broke, end.tyres if misjudged else expected
    for number, target in enumerate(after):
        if abs(end.tyres[number] - target) < least:
            end.tyres[number] = target
    return end


def _drags(run: TurningRun, start: BodyMotion) -> list[float]:
    """Return the torque (N·m) of rolling resistance on each wheel, at the last step's loads."""
    wheels = zip(run.robot.wheels, run.robot.loads(), start.tyres, strict=True)
    return [
        math.copysign(run.conditions.rolling_resistance * load * wheel.radius, tyre)
        * (abs(tyre) > SAME_SPEED)
        for wheel, load, tyre in wheels
    ]


def _sliding(run: TurningRun, motion: BodyMotion, least: float) -> set[int]:
    return {number for number, slip in enumerate(run.stance.slips(motion)) if slip > least}
