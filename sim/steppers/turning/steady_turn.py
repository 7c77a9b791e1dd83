"""What the wheels have to do for the robot to hold a twist, if the tyres can."""

import math
from typing import NamedTuple

from brakelab.common.geometry import Twist
from brakelab.sim.engine.engine import GRAVITY, PROBE
from brakelab.sim.engine.turning_assembly import Setting
from brakelab.sim.robot.brakes import MOTOR
from brakelab.sim.robot.kinematics import SteeredDrive
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.engine_step import GRIPPING, SLIDING, HeadStart, step
from brakelab.sim.steppers.turning.run import TurningRun
from brakelab.sim.steppers.turning.stride_error import MAGNIFYING

STEADY = 0.01  # m/s² of slip that still count as gripping
CREEPING = 0.015  # share of the grip that a turn may lack; it creeps too slowly for a search to end
MOST_TRIES = 60  # steps of one search; more only makes a turn that has no solution slower
MOST_GAIN = 50  # times the turn rate that the wheels may add; beyond that, one side just spins ever faster
SETTLING = 10.0  # times the scrub over the grip that a step lasts; more needs fewer, but slower ones
CLOSE = 3e-4  # share of the speed by which the wheels may be off, since a ramp's whole time depends on it
FIRST_RATIO = 0.3  # by which the changes are taken to shrink, until a second one shows it
MILD = 0.7  # of the way to where an axle stops sliding or a side lifts, up to which a turn is guessed
SOLVED = Setting(3e-4, iterations=1000)


class SteadyTurn(NamedTuple):
    """A motion, and the twist to hand to the kinematics for it. The two differ where the tyres scrub."""

    motion: BodyMotion
    driven: Twist


def steady_turn(run: TurningRun, twist: Twist) -> SteadyTurn | None:
    """Return the steady motion at this twist of the wheels' centre, or None if nothing holds it."""
    stance, rolling = run.stance, _rolling(run, twist)
    if stance.scrubs and twist.turn:
        return _scrubbing(run, rolling)
    if _is_gentle(run, rolling.motion):
        return rolling
    end = _hold(run, rolling, PROBE, GRIPPING)
    return None if end.lean or max(stance.slips(end)) > STEADY * PROBE else rolling


def lifts_a_side(run: TurningRun, twist: Twist) -> bool:
    """Whether this turn takes the robot off its feet before its tyres give way."""
    motion = (rolling := _rolling(run, twist)).motion
    if run.stance.scrubs:
        motion.velocity = complex(motion.velocity.real, -twist.turn * run.stance.leading_axle(twist.ahead))
    return bool(_hold(run, rolling, PROBE, SLIDING).lean)


def _rolling(run: TurningRun, twist: Twist) -> SteadyTurn:
    kinematics = run.stance.kinematics
    angle = kinematics.angle(twist) if isinstance(kinematics, SteeredDrive) else 0.0
    return SteadyTurn(run.stance.moving_at(twist, angle), twist)


def _hold(run: TurningRun, turn: SteadyTurn, seconds: float, setting: Setting) -> BodyMotion:
    """Return the motion after one step in which the motors keep to this turn."""
    command = WheelCommand(run.stance.kinematics.speeds(turn.driven, turn.motion.angle), MOTOR)
    motion = turn.motion
    swung = motion.velocity * complex(1, -motion.turn * seconds), motion.turn
    return step(run, command, motion, 0.0, seconds, setting, 0.0, HeadStart(0.0, swung))


def _is_gentle(run: TurningRun, motion: BodyMotion) -> bool:
    """Whether a turn needs under half its grip and balance, and so no probe."""
    stance = run.stance
    pull = abs(motion.turn * motion.velocity) + abs(run.gravity(0.0))
    grips = pull < run.conditions.friction * GRAVITY * stance.sure_grip / 2
    return grips and not stance.scrubs and run.unloads(pull) < 0.25


def _guess(run: TurningRun, motion: BodyMotion, lever: float) -> tuple[complex, float]:
    """Return the slip and the extra turn rate from which a search starts. They only make it shorter.

    They would hold four wheels `lever` m from the middle, if the turn moved little of their load. A hard turn
    may be held in several ways, so its search starts from no drift at all, as a robot does.
    """
    side, way, friction = run.stance.track / 2, math.copysign(1, motion.turn), run.conditions.friction
    pull = (1j * motion.turn * motion.velocity - run.gravity(0.0)) / GRAVITY
    cosine, sine = math.cos(angle := math.atan2(side, lever)), math.sin(angle)
    inward, rear_load = way * pull.imag / friction, (1 + run.stance.axle / lever) / 2
    aside = (inward - sine * run.stance.axle / lever) / cosine
    moved = way * pull.imag * run.com_height / side  # share of the load, to the outer wheels
    if max(abs(aside) / min(cosine, sine), abs(moved)) > MILD:
        return 0j, motion.turn * (lever / side) ** 2
    front, rear = _slip_slopes(angle - math.asin(aside), inward, rear_load, side / lever / 2)
    along = 2 * abs(motion.turn) * lever / (front + rear)  # m/s by which each side slips
    push = pull.real / friction - moved * cosine
    return along * complex(push / cosine / sine**2, way * (front - rear) / 2), way * along / side


def _slip_slopes(angle: float, inward: float, rear_load: float, side: float) -> tuple[float, float]:
    """Return how far the front and the rear tyres slip aside for each metre along, if their torques cancel.

    Newton's method starts from the front's `angle`, which is right for even loads. The `inward` force is a
    share of the whole grip, and the wheels stand `side` wheelbases from the middle.
    """
    front_load = 1 - rear_load
    outward = front_load * math.sin(angle)  # the force on the front axle
    for _ in range(3):
        front = math.asin(min(max(outward / front_load, -0.99), 0.99))
        rear = math.asin(min(max((outward + inward) / rear_load, -0.99), 0.99))
        along = front_load * math.cos(front) + rear_load * math.cos(rear)
        if abs(torque := side * along - outward - inward * front_load) < 1e-3:
            break
        outward += torque / (side * (math.tan(front) + math.tan(rear)) + 1)
    return math.tan(front), math.tan(rear)


def _scrubbing(run: TurningRun, rolling: SteadyTurn) -> SteadyTurn | None:
    """Find a skid-steered turn by long implicit steps, in each of which the slips settle.

    Friction depends on the slips' directions alone. So the slips at the end of a step, scaled to the wanted
    turn rate, give the same forces, and those lack only what accelerated the robot in that step.
    """
    stance, (motion, twist) = run.stance, rolling
    kinematics, grip = stance.kinematics, run.conditions.friction * GRAVITY
    if (used := run.grip_used(motion)) >= 1:
        return None
    lever = max(abs(wheel.place.real - stance.axle) for wheel in run.robot.wheels)
    seconds = max(SETTLING * abs(twist.turn) * lever / grip, PROBE)
    close = CLOSE * (motion.pace(stance.radius) + 0.3) / (1 + MAGNIFYING * used**2)

    def turn_with(slip: complex, extra: float) -> SteadyTurn:
        """Add slip to the wheels' speed and a drift to the body's, and `extra` to the wheels' turn rate."""
        driven = Twist(twist.ahead + slip.real, 0.0, twist.turn + extra)
        tyres = kinematics.speeds(driven) + motion.tyres[len(kinematics.places) :]
        return SteadyTurn(BodyMotion(motion.velocity + 1j * slip.imag, twist.turn, tyres), driven)

    (slip, extra), change = _guess(run, motion, lever), 0.0
    for _ in range(MOST_TRIES):
        start, driven = tried = turn_with(slip, extra)
        if (end := _hold(run, tried, seconds, SOLVED)).lean:
            return None
        scale, was, had, before = 1 / max(end.turn / twist.turn, 0.5), slip, extra, change
        slip = scale * (driven.ahead - end.at(kinematics.centre).conjugate())
        extra = scale * (driven.turn - end.turn)
        if abs(extra) > MOST_GAIN * abs(twist.turn):
            return None
        change = abs(slip - was) + abs(extra - had) * stance.track / 2
        ratio = min(change / before, 0.95) if before else FIRST_RATIO
        lack = (abs(end.velocity - start.velocity) + abs(end.turn - start.turn) * stance.radius) / seconds
        if change * ratio < close * (1 - ratio) and lack * ratio < CREEPING * grip:
            return turn_with(slip, extra)
    return turn_with(slip, extra) if lack < CREEPING * grip else None
