"""Steers a robot by the speeds that it asks of the wheels."""

import math
from copy import copy
from statistics import fmean

from brakelab.common.geometry import STANDSTILL, Twist
from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.robot.brakes import MOTOR, brake_law
from brakelab.sim.robot.drive import HALT, Setpoint
from brakelab.sim.robot.kinematics import SteeredDrive
from brakelab.sim.robot.state import INSTANT, REST
from brakelab.sim.robot.wheel_command import SteeringRamp, WheelCommand
from brakelab.sim.steppers.turning.adaptive_stepper import AdaptiveStepper
from brakelab.sim.steppers.turning.planning import Manoeuvre, plan
from brakelab.sim.steppers.turning.run import TurningRun
from brakelab.sim.steppers.turning.steady_turn import SteadyTurn, lifts_a_side, steady_turn

REVERSAL = 0.05  # s between looks at whether a robot that has to reverse has stopped; it may wait so long
CREEP = 5e-3  # m/s; a damped wheel that slides more slowly counts as locked
MOVING = 10 * REST  # m/s above which a robot has a direction of travel


class SpeedControl:
    """The `Controller` of a run on an open floor."""

    def __init__(self, run: TurningRun, stepper: AdaptiveStepper) -> None:
        self.run, self._stepper = run, stepper
        self._setpoint = HALT
        self._manoeuvre = Manoeuvre(WheelCommand([0.0] * len(run.stance.kinematics.places), MOTOR))
        self._replan = math.inf  # s; when the manoeuvre runs out
        self._gaining = False  # the setpoint is faster than the robot was
        self._known: dict[Twist, SteadyTurn | None] = {}
        self._turn_gain = 1.0  # how many times as fast as the robot its wheels had to turn, last time
        self._brake = brake_law(run.conditions)
        grip = run.conditions.friction * run.robot.mass * GRAVITY
        if self._brake.damping(0.0) * CREEP > grip * run.robot.wheels[0].radius ** 2:
            self._brake = MOTOR

    def begin(self, setpoint: Setpoint) -> bool:
        """Start in a steady turn. Return False if the kinematics or the tyres cannot hold it."""
        run, command, self._setpoint = self.run, setpoint.twist, setpoint
        self._face(command.ahead)
        kinematics, twist = run.stance.kinematics, run.stance.at_wheels(command)
        if kinematics.nearest(twist) != twist:
            return False
        if not (steady := self._known.setdefault(twist, steady_turn(run, twist))):
            if lifts_a_side(run, twist):
                run.topple()
            return False
        run.jump_to(steady.motion)
        run.feel(0j)
        self._take(
            Manoeuvre(WheelCommand(kinematics.speeds(steady.driven, steady.motion.angle), MOTOR)),
            twist,
            steady,
        )
        return True

    def fork(self) -> "SpeedControl":
        """Return one that goes on from here just as this one would."""
        fork = copy(self)
        fork.run, fork._stepper, fork._known = self.run.fork(), self._stepper.fork(), {**self._known}
        return fork

    def hold(self, until: float) -> None:
        """Keep the wheel speeds that it began with. Only the pose changes, unless it scrubs on a slope."""
        run = self.run
        if self._stepper.timestep or (run.conditions.slope and run.stance.scrubs and run.motion.turn):
            self._stepper.advance(run, self._manoeuvre.command, until)
        else:
            run.cruise(until)

    def follow(self, setpoint: Setpoint, until: float) -> None:
        """Head for a setpoint until a time, or until the manoeuvre runs out."""
        end = self._carry_out(setpoint, until)
        if self.run.lasts(end):  # it has come to rest
            self.run.cruise(end)

    def stop(self, until: float) -> bool:
        """Brake until a time at the latest. Return whether the robot is at rest."""
        self._carry_out(HALT, until)
        return self.run.at_rest

    def _carry_out(self, setpoint: Setpoint, until: float) -> float:
        """Move on until a time, or to a rest that is asked for. Return when the manoeuvre would end."""
        run, last, self._setpoint = self.run, self._setpoint, setpoint
        changed = setpoint.twist is not last.twist or (self._gaining and setpoint is not last)
        if changed or self._replan <= run.time + INSTANT:
            self._plan()
        command, end = self._manoeuvre.command, min(until, self._replan)
        self._stepper.advance(run, command, end)
        if not any(command.goals) and run.at_rest:
            run.jump_to(run.stance.rolling(0j, 0.0, run.motion.angle))
        return end

    def _plan(self) -> None:
        """Work out what the wheels have to do about the setpoint."""
        run, speed = self.run, self.run.twist.ahead
        self._face(speed if abs(speed) > MOVING else self._setpoint.twist.ahead)
        kinematics = run.stance.kinematics
        twist = kinematics.nearest(run.stance.at_wheels(self._aim()))
        driven, steady, steering = twist, None, None
        if isinstance(kinematics, SteeredDrive) and any(twist):
            # It drives on at once, though its wheels still point the old way.
            start, goal = run.motion.angle, kinematics.angle(twist)
            driven = kinematics.driven_at(fmean(kinematics.speeds(twist, goal)), start)
            if (seconds := abs(goal - start) / run.body.steering_rate) > INSTANT:
                steering = SteeringRamp(start, goal, run.time, run.time + seconds, kinematics.shares)
        if twist.turn and run.stance.scrubs:
            if twist not in self._known:
                self._known[twist] = steady_turn(run, twist)
            steady = self._known[twist]
            driven = steady.driven if steady else twist._replace(turn=twist.turn * self._turn_gain)
        manoeuvre = plan(run, self._brake, self._manoeuvre, driven, abs(self._turn_gain))
        manoeuvre.command.steering = steering
        self._take(manoeuvre, twist, steady)

    def _take(self, manoeuvre: Manoeuvre, twist: Twist, steady: SteadyTurn | None) -> None:
        """Go on with a manoeuvre toward a twist, which leads to a `steady` turn if that is known."""
        self._manoeuvre, self._replan = manoeuvre, min(self._replan, manoeuvre.expires)
        if steady and twist.turn:
            self._turn_gain = steady.driven.turn / twist.turn
        if steady and not self.run.conditions.slope:  # on a slope the pull turns with the robot
            manoeuvre.command.steady = steady.motion

    def _aim(self) -> Twist:
        """Return the twist to head for now."""
        (twist, ceiling), kinematics = self._setpoint, self.run.stance.kinematics
        speed = abs(twist.velocity)
        along = (self.run.odometry.velocity / twist.velocity).real * speed if speed else 0.0
        self._replan, self._gaining = math.inf, speed > abs(along)
        if along < -MOVING and not kinematics.holonomic:  # it has to stop before it reverses
            self._replan = self.run.time + REVERSAL
            return STANDSTILL
        if not self._gaining or (share := max(ceiling, along) / speed) == 1:
            return twist
        keeps_arc = kinematics.holonomic or self.run.body.steers
        return Twist(twist.ahead * share, twist.sideways * share, twist.turn * (share if keeps_arc else 1))

    def _face(self, speed: float) -> None:
        """Stand as the robot does when it drives this way."""
        run = self.run
        if speed and not run.motion.lean and (stance := run.stances(speed, False)) is not run.stance:
            run.take(stance)
