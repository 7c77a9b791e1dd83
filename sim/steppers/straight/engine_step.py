"""One engine step of a straight run under a command. Only this reads its law, so no stepper knows a brake."""

import math

from brakelab.sim.engine.engine import GRAVITY, PROBE
from brakelab.sim.engine.straight_assembly import SEEN
from brakelab.sim.robot.brakes import Constant, TorqueLaw
from brakelab.sim.robot.state import REST, SAME_RATE, SAME_SPEED, Speeds
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.robot.wheels import Axle
from brakelab.sim.steppers.straight.run import StraightRun

LIFTING = 1e-2  # rad/s² of pitch that mean an axle is lifting; less takes solver noise for that
UNSETTLED = 1e-2  # m/s² that the solver may leave on a wheel which brake and floor hold together
NEARLY_LOCKED = REST / 10  # m/s that it may leave on such a wheel in a dive
NO_SLIP = REST / 10  # m/s within which a tyre grips in a dive
NEAR_STEPS = 10  # steps of a ramp by which a tyre may lag and still get flywheels; a wrong guess costs a step
STIFF_ERROR = 1e-4  # m that treating a strongly damped wheel as locked may cost; less needs tiny steps
STIFF_DECAY = 1e-4  # s; a wheel that slows more gently gives the chassis another hop than a locked one


def goes_on(run: StraightRun, command: WheelCommand, until: float) -> bool:
    """Whether there is more to do before the time `until`."""
    state, speed = run.state, run.state.speeds.forward
    if command.until_rolling and state.rolling and abs(speed - command.goals[0]) < REST / 10:
        return False
    if state.level:
        return command.low + SAME_SPEED < speed < command.high - SAME_SPEED and run.lasts(until)
    return run.lasts(until) and not (command.until_falling and run.falls_back)


def step(
    run: StraightRun,
    command: WheelCommand,
    seconds: float,
    midway: Speeds,
    ahead: float = 0.0,
    *,
    breaks: bool = True,
) -> Speeds:
    """Step the engine, with the torques for the `midway` speeds. The step begins `ahead` s from now.

    Unless it `breaks` away, a tyre that grips at the `midway` speeds keeps its full friction.
    """
    conditions = run.conditions
    if not conditions.rolling_resistance:
        return _slide(run, command, seconds, midway, ahead, breaks)
    # On a locked wheel, rolling resistance and brake compete and the solver may not settle. So it gets none.
    robot, resistance = run.robot, conditions.rolling_resistance
    before, locked = robot.save(), _locked(midway, SAME_SPEED if run.state.level else NEARLY_LOCKED)
    for _ in range(2):
        robot.engine.set_rolling_resistance(resistance, locked)
        after = _slide(run, command, seconds, midway, ahead, breaks)
        if (found := _locked(after, SAME_RATE * max(seconds, PROBE))) == locked:
            break
        locked = found
        robot.restore(before)
    else:
        robot.engine.set_rolling_resistance(resistance)  # the brake alone cannot hold them
        after = _slide(run, command, seconds, midway, ahead, breaks)
    for axle in _locked(after, UNSETTLED * PROBE):
        after.tyres[axle] = 0.0
    return after


def _slide(
    run: StraightRun, command: WheelCommand, seconds: float, midway: Speeds, ahead: float, breaks: bool
) -> Speeds:
    if run.conditions.sliding_share == 1:
        return _push(run, command, seconds, midway, ahead)
    robot, level = run.robot, run.state.level
    least_slip = 10 * SAME_RATE * max(seconds, PROBE) if level else REST / 10
    if not breaks:
        _set_grip(run, _slipping(run, midway, 0.0, least_slip))
        return _push(run, command, seconds, midway, ahead)
    # The engine knows one friction. So a step in which a tyre breaks away is taken again with less.
    before = robot.save()
    # A stride sets the engine to other speeds than those it starts from.
    sliding = _slipping(run, robot.speeds() if level else run.state.speeds, run.state.pitch, REST)
    while True:
        _set_grip(run, sliding)
        after = _push(run, command, seconds, midway, ahead)
        if (found := _slipping(run, after, before.pitch, least_slip)) <= sliding:
            return after
        sliding |= found
        robot.restore(before)


def _push(run: StraightRun, command: WheelCommand, seconds: float, midway: Speeds, ahead: float) -> Speeds:
    law, torques = command.law, []
    if type(law) is Constant:
        for axle in run.body.axles:
            torques.append(law.limit if axle.braked else 0.0)
    else:  # a strongly damped wheel gets the torque for the speed of the floor, so it locks once it slides
        tyres = gripping(run, midway, run.state.pitch) if run.stiff else midway.tyres
        elapsed = run.time - command.since + ahead + seconds / 2
        for number, axle in enumerate(run.body.axles):
            torques.append(law.torque(abs(tyres[number]), axle.radius, elapsed) if axle.braked else 0.0)
    moving = command.ramps and command.moving_target(run.time + ahead + seconds)
    if run.state.level and not moving:
        return run.robot.step(seconds, command.goals[0], torques)
    # A robot that follows a ramp or dives passes all its momentum through wheels that the motors may hold.
    target, sides = moving.speed if moving else command.goals[0], {}
    near = REST - NEAR_STEPS * moving.rate * seconds if moving else NEARLY_LOCKED
    for number, axle in enumerate(run.body.axles):
        if axle.braked and run.robot.wheels[number].clearance(run.state.height, run.state.pitch) < SEEN:
            first = last = midway.tyres[number] - target
            if not moving:
                first = run.state.speeds.tyres[number] - target
                last += last - first
            sides[number] = (min(first, last) > near) - (max(first, last) < -near)
    return run.robot.track(seconds, target, torques, sides)


def probe(
    run: StraightRun, command: WheelCommand, speeds: Speeds, ahead: float = 0.0, *, breaks: bool = True
) -> Speeds:
    """Return the engine's accelerations for a level robot at these speeds, `ahead` s from now."""
    run.robot.set_speeds(speeds)
    rates = step(run, command, PROBE, speeds, ahead, breaks=breaks).rates_since(speeds, PROBE)
    if lifts(rates):
        run.robot.stand()
    return rates


def snap(command: WheelCommand, speeds: Speeds, time: float) -> Speeds:
    """Return level speeds, where a tyre that has just gripped or reached the target does so exactly."""
    forward, target = speeds.forward, command.goals[0]
    if moving := command.ramps and command.moving_target(time):
        target = moving.speed
        forward = target if abs(forward - target) < SAME_SPEED else forward
    elif speeds.tyres.count(forward) == len(speeds.tyres):
        return speeds
    tyres = [
        forward if abs(tyre - forward) < SAME_SPEED else target if abs(tyre - target) < SAME_SPEED else tyre
        for tyre in speeds.tyres
    ]
    return Speeds(forward, tyres)


def free_fade(run: StraightRun, command: WheelCommand, axle: Axle, tyre: float) -> float:
    """Return how fast (1/s, at most 0) the rate of a wheel fades while it slides at this speed (m/s)."""
    damped = axle.braked and not run.stiff
    return -command.law.damping(abs(tyre) / axle.radius) / axle.inertia if damped else 0.0


def stable_step(run: StraightRun, command: WheelCommand) -> float:
    """Return the seconds that a plain step may last, since its damping is explicit."""
    if run.stiff or not command.varies:
        return math.inf
    wheels = zip(run.body.axles, run.state.speeds.tyres, strict=True)
    return min(_decay_time(command.law, axle, tyre) for axle, tyre in wheels if axle.braked) / 2


def is_stiff(law: TorqueLaw, run: StraightRun, timestep: float | None) -> bool:
    """Whether a sliding wheel stops so fast that it may count as locked, and the steps cannot follow it."""
    if not law.damping(0.0):
        return False
    lightest = min(run.body.braked, key=lambda axle: axle.inertia)
    harmless = min(math.sqrt(STIFF_ERROR / GRAVITY * lightest.spin_mass / run.mass), STIFF_DECAY)
    return _decay_time(law, lightest, 0.0) < min(harmless, 2 * (timestep or math.inf))


def lifts(rates: Speeds) -> bool:
    """Whether these accelerations take an axle off the floor."""
    return abs(rates.pitch_rate) > LIFTING


def gripping(run: StraightRun, speeds: Speeds, pitch: float) -> list[float]:
    """Return the speed that each axle's tyres would have if they gripped the floor."""
    wheels = run.robot.wheels
    return [speeds.forward + speeds.pitch_rate * (wheel.arm(pitch).imag - wheel.radius) for wheel in wheels]


def _set_grip(run: StraightRun, sliding: set[int]) -> None:
    share, grips = run.conditions.sliding_share, enumerate(run.floor.frictions)
    run.robot.engine.set_grip([grip * share if axle in sliding else grip for axle, grip in grips])


def _locked(speeds: Speeds, least: float) -> frozenset[int]:
    """Return the axles whose tyres turn slower than `least` m/s."""
    return frozenset(axle for axle, tyre in enumerate(speeds.tyres) if abs(tyre) < least)


def _slipping(run: StraightRun, speeds: Speeds, pitch: float, least: float) -> set[int]:
    """Return the axles whose tyres slide over the floor faster than `least` m/s."""
    grips = gripping(run, speeds, pitch)
    return {axle for axle, tyre in enumerate(speeds.tyres) if abs(tyre - grips[axle]) > least}


def _decay_time(law: TorqueLaw, axle: Axle, tyre: float) -> float:
    damping = law.damping(abs(tyre) / axle.radius)
    return axle.inertia / damping if damping > 0 else math.inf
