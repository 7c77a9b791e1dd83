"""How the wheels get from their speeds to their goals: by the brake, or by ramps."""

import math
from typing import NamedTuple

from brakelab.common.geometry import Twist
from brakelab.sim.engine.engine import PROBE
from brakelab.sim.robot.brakes import MOTOR, Constant, Ramp, TorqueLaw
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import REST, ROUNDING
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.engine_step import SLIDING, step
from brakelab.sim.steppers.turning.run import TurningRun

WEAKEST = 1e-3  # m/s²; the least that a ramp falls by, so that it ends
LOCKING = 1.0  # m/s² by which a tyre falls behind the floor as it locks: far above the solver's noise
FADING = 0.05  # s between looks at a brake that fades with the speed; more is quicker, and slows too hard


class Manoeuvre(NamedTuple):
    """A command for the wheels, and what its controller has to remember of it."""

    command: WheelCommand
    brakes: bool = False  # some wheel is to slow down
    expires: float = math.inf  # s; when to plan again


def plan(run: TurningRun, brake: TorqueLaw, earlier: Manoeuvre, goal: Twist, turn_gain: float) -> Manoeuvre:
    """Return the way to a twist of the wheels, which turn `turn_gain` times as fast as the robot does.

    A stop, and slowing in a straight line, are left to the brake. To steer, the motors have to drive the
    wheels, above all through a skid-steered robot's scrub. They then slow no harder than the brake would.
    """
    conditions, now, kinematics = run.conditions, run.time, run.stance.kinematics
    goals, last = kinematics.speeds(goal, run.motion.angle), earlier.command
    stops, deceleration, reverse = not any(goals), conditions.deceleration, conditions.reverse_deceleration
    reverse = deceleration if math.isnan(reverse) else reverse
    has_ramp = min(deceleration, reverse) < math.inf or not math.isnan(conditions.turn_deceleration)
    if stops and not (has_ramp or earlier.brakes):  # nothing depends on the wheels' speeds
        return Manoeuvre(WheelCommand(goals, brake, now, conditions.rise_time), True)
    tyres, straight = _ramp_starts(run)
    slowing = [stops or abs(end) < abs(tyre) - REST / 10 for tyre, end in zip(tyres, goals, strict=True)]
    still_on = earlier.brakes and (not any(last.goals) or math.dist(last.goals, tyres) > REST)
    brakes, since, expires = any(slowing), last.since if still_on else now, math.inf
    law: TorqueLaw = MOTOR
    if stops or (all(slowing) and straight and not (goal.turn or goal.sideways)):
        law = brake
    elif brakes and brake != MOTOR:
        most = _braking(run, brake, max(map(abs, tyres)) / run.stance.gearing)
        deceleration, reverse = min(deceleration, most), min(reverse, most)
        expires = math.inf if type(brake) is Constant else now + FADING
    command = WheelCommand(goals, law, since, conditions.rise_time * brakes)
    by_axis = kinematics.holonomic and brake == MOTOR and not stops  # as ros2_control's controller does
    command.ramps = _ramps(run, command, goal, tyres, slowing, (deceleration, reverse), turn_gain, by_axis)
    return Manoeuvre(command, brakes, expires)


def _ramps(
    run: TurningRun,
    command: WheelCommand,
    goal: Twist,
    tyres: list[float],
    slowing: list[bool],
    decelerations: tuple[float, float],
    turn_gain: float,
    by_axis: bool,
) -> tuple[Ramp, ...]:
    """Return the ramps from these speeds of the tyres, at the `decelerations` ahead and in reverse (m/s²)."""
    conditions, now, acceleration = run.conditions, run.time, run.body.max_acceleration
    kinematics, gearing, goals = run.stance.kinematics, run.stance.gearing, command.goals
    (deceleration, reverse), stops, brakes = decelerations, not any(goals), any(slowing)

    def ramp(gaps: list[float], rate: float, *, rises: bool) -> tuple[Ramp, ...]:
        """Return the ramp that closes these gaps together, as fast as `rate` m/s² ahead would, if any."""
        if not (widest := max(map(abs, gaps))) or rate == math.inf:
            return ()
        shares = [gap / widest for gap in gaps]
        rise_time, since = (conditions.rise_time, command.since) if rises else (0.0, now)
        return (Ramp(0.0, rate * gearing, rise_time, since, shares).through(widest, now),)

    gaps = [tyre - end for tyre, end in zip(tyres, goals, strict=True)]
    backing = max(min(goal.ahead, 0.0) - run.odometry.ahead, 0.0) * gearing  # m/s to lose in reverse
    if by_axis:
        ramps: tuple[Ramp, ...] = ()
        for axis, (start, end) in enumerate(zip(run.odometry, goal, strict=True)):
            unit = kinematics.speeds(Twist(*(float(each == axis) for each in range(3))))
            braking = reverse if axis == 0 and start < 0 else deceleration
            if axis == 2 and not math.isnan(conditions.turn_deceleration):
                braking = conditions.turn_deceleration * max(map(abs, unit)) / gearing
            slows = (swings := _reverses(start, end)) or abs(end) < abs(start)
            rate = min(braking, acceleration) if swings else braking if slows else acceleration
            ramps += ramp([(start - end) * each for each in unit], rate, rises=slows and brakes)
    elif math.isnan(conditions.turn_deceleration) or not turn_gain or run.body.steers:
        # Only a differential drive stops to reverse. On the others, a wheel that reverses must also brake.
        direct = kinematics.holonomic or run.body.steers
        reversing = [direct and _reverses(tyre, end) for tyre, end in zip(tyres, goals, strict=True)]
        # All the wheels arrive together, which keeps an arc. The ramp in reverse takes only the robot's own
        # speed, and not what a turn adds to a wheel's, so a stop changes smoothly into that of a spin.
        seconds = max(
            gap / deceleration + min(gap, backing) * (1 / reverse - 1 / deceleration)
            if (slows and not swings) or stops
            else gap / (min(acceleration, deceleration, reverse) if swings else acceleration)
            for gap, slows, swings in zip(map(abs, gaps), slowing, reversing, strict=True)
        )
        ramps = ramp(gaps, max(map(abs, gaps)) / seconds if seconds else math.inf, rises=brakes)
    else:
        gap, first, final = map(kinematics.odometry, (gaps, tyres, goals))
        slows, straightens = abs(final.velocity) < abs(first.velocity), abs(final.turn) < abs(first.turn)
        travel, turning = kinematics.speeds(gap._replace(turn=0.0)), kinematics.speeds(Twist(turn=gap.turn))
        lever = max(map(abs, kinematics.speeds(Twist(turn=1.0)))) / gearing
        turn_rate = conditions.turn_deceleration * turn_gain * lever if straightens else acceleration
        deceleration = reverse if backing else deceleration
        if kinematics.holonomic and not stops:  # a change of direction both slows it and speeds it up
            deceleration = acceleration = min(acceleration, deceleration)
        ramps = ramp(travel, deceleration if slows else acceleration, rises=slows and brakes)
        ramps += ramp(turning, turn_rate, rises=straightens and brakes)
    return ramps


def _reverses(speed: float, goal: float) -> bool:
    """Whether a speed has to change its sign. One at rest has none, whatever rounding left of it."""
    return speed * goal < 0 and abs(speed) > REST


def _ramp_starts(run: TurningRun) -> tuple[list[float], bool]:
    """Return the tyre speeds that the odometry implies, and whether those drive straight.

    So a wheel that lags behind its fellows is driven along with them. One that does not keeps its own speed
    exactly, or rounding would start a ramp.
    """
    stance, twist = run.stance, run.odometry
    straight = abs(twist.turn) * stance.track + abs(twist.sideways) < REST
    implied = stance.kinematics.speeds(
        twist._replace(turn=0.0) if straight and stance.scrubs else twist, run.motion.angle
    )
    tyres = zip(implied, run.motion.tyres, strict=False)
    return [own if abs(own - speed) < ROUNDING else speed for speed, own in tyres], straight


def _braking(run: TurningRun, brake: TorqueLaw, speed: float) -> float:
    """Return the deceleration (m/s²) that the engine finds for the risen brake, straight on at this speed."""
    start = run.stance.rolling(complex(-speed if run.motion.velocity.real < -REST else speed), 0.0)
    command = WheelCommand([0.0] * len(run.stance.kinematics.places), brake, -math.inf)
    end = step(run, command, start, 0.0, PROBE, SLIDING)
    if any(locks := [slip > LOCKING * PROBE for slip in run.stance.slips(end)]):
        # The jolt of a locking wheel takes the load off it for an instant. What counts is the slide.
        tyres = [
            0.0 if locked and wheel.kind == "driven" else tyre
            for wheel, tyre, locked in zip(run.robot.wheels, start.tyres, locks, strict=True)
        ]
        end = step(run, command, BodyMotion(start.velocity, start.turn, tyres), 0.0, PROBE, SLIDING)
    return max((speed - abs(end.velocity.real)) / PROBE, WEAKEST)
