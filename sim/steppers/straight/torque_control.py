"""Holds a speed, brakes and accelerates on a straight line, by limiting the torque of the motors."""

import math

from brakelab.common.errors import WorldError
from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.robot.brakes import Constant, Ramp, brake_law
from brakelab.sim.robot.drive import Setpoint
from brakelab.sim.robot.forecast import Forecast, SpeedCurve
from brakelab.sim.robot.state import REST, SAME_SPEED
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.engine_step import is_stiff
from brakelab.sim.steppers.straight.leaps import Leaps
from brakelab.sim.steppers.straight.plain_steps import PlainSteps
from brakelab.sim.steppers.straight.run import StraightRun

ON_SPEED = 1e-5  # m/s within which a speed is held, so that rounding starts no brake


class TorqueControl:
    """The `Controller` of a straight run, which never reverses."""

    def __init__(self, run: StraightRun, stepper: Leaps | PlainSteps) -> None:
        self.run, self._stepper = run, stepper
        self._brake = brake_law(run.conditions)
        self._braking: WheelCommand | None = None  # the latest, for as long as the brake stays on
        self._slope = math.radians(run.conditions.slope)
        run.stiff = is_stiff(self._brake, run, stepper.timestep)

    def follow(self, setpoint: Setpoint, until: float) -> None:
        """Brake, accelerate or hold, until a time or until that is done."""
        state, ((speed, sideways, turn), ceiling) = self.run.state, setpoint
        if speed < 0 or sideways or turn:
            raise WorldError("A run toward a wall goes straight ahead. Use `steer` to turn or to reverse.")
        if state.speeds.forward > speed + ON_SPEED or (speed == 0 and not state.level):
            return self.brake(speed, until)
        self._braking = None
        if state.speeds.forward < ceiling - ON_SPEED and ceiling > 0:
            return self._accelerate(ceiling, until)
        return self.hold(until)

    def stop(self, until: float) -> bool:
        """Brake until a time at the latest. Return whether the robot is at rest, or falls back to rest."""
        run = self.run
        self.brake(0.0, until, last=True)
        return (run.state.speeds.forward <= REST and run.state.level) or run.falls_back

    def hold(self, until: float) -> None:
        """Keep the present speed until a time."""
        run, body = self.run, self.run.body
        while run.lasts(until):
            speed, incline = run.state.speeds.forward, math.tan(self._slope)
            stands = not incline or body.feet[0] <= run.com_height * incline <= body.feet[-1]
            # Where rolling tyres can carry the slope, nothing changes but the position.
            cruises = stands and not self._stepper.timestep and min(run.floor.frictions) >= abs(incline)
            if run.state.rolling and (cruises or speed == 0):
                cruise = SpeedCurve(speed)
                seconds = min(until - run.time, run.next_event() / (speed or 1e-30))
                run.move(Forecast(cruise, [cruise] * len(body.axles)), seconds)
            else:
                # Twice the slope's pull, since one axle may have to carry it all.
                force = self._force() + 2 * run.mass * GRAVITY * abs(math.sin(self._slope))
                self._exert(
                    WheelCommand((max(speed, 0.0),), self._motor(force), until_rolling=cruises), until
                )

    def brake(self, speed: float, until: float, *, last: bool = False) -> None:
        """Brake until the robot is down to `speed` (m/s), or until a time. `last` skips any rocking."""
        conditions, since = self.run.conditions, self._braking.since if self._braking else self.run.time
        ramps = () if conditions.deceleration == math.inf else (self._ramp(speed),)
        self._braking = WheelCommand(
            (speed,), self._brake, since, conditions.rise_time, ramps, max(speed, REST), until_falling=last
        )
        self._exert(self._braking, until)

    def _ramp(self, goal: float) -> Ramp:
        """Return a ramp down to a goal: from where the last one is, or from the fastest driven tyre."""
        run, earlier = self.run, self._braking
        if earlier:
            return earlier.ramps[0].through(earlier.targets(run.time)[0] - goal, run.time)
        wheels = zip(run.body.axles, run.state.speeds.tyres, strict=True)
        fastest = max(tyre for axle, tyre in wheels if axle.braked)
        return Ramp(fastest - goal, run.conditions.deceleration, run.conditions.rise_time, run.time)

    def _accelerate(self, speed: float, until: float) -> None:
        force = self._force() - self.run.mass * GRAVITY * math.sin(self._slope)
        # On a steep enough descent the motors have to hold back instead.
        self._exert(WheelCommand((speed if force > 0 else 0.0,), self._motor(abs(force)), high=speed), until)

    def _exert(self, command: WheelCommand, until: float) -> None:
        run = self.run
        self._stepper.advance(run, command, until)
        if run.accident or not run.state.level:
            return
        if run.state.speeds.forward >= command.high - SAME_SPEED:
            run.roll_at(command.high)
        elif run.state.speeds.forward <= command.low + SAME_SPEED:
            run.roll_at(command.low if command.low > REST else 0.0)
            if command.low < 0:  # it cannot climb this slope, and waits where it stalled
                self.hold(until)

    def _force(self) -> float:
        """Return the newtons that give `max_acceleration` on a flat floor."""
        run, body = self.run, self.run.body
        share = run.conditions.rolling_resistance
        return (run.mass + body.spin_mass) * body.max_acceleration + (share and share * self._rolling_load())

    def _rolling_load(self) -> float:
        """Return the newtons on the wheels at `max_acceleration`. Gliding casters take the rest."""
        run, body, axle = self.run, self.run.body, self.run.body.braked[0]
        weight, acceleration = run.mass * GRAVITY * math.cos(self._slope), body.max_acceleration
        lean = run.mass * run.com_height * (acceleration - GRAVITY * math.sin(self._slope))
        lean += body.spin_mass * axle.radius * acceleration
        # A resisted wheel is carried a little ahead of its hub.
        foot = axle.x + run.conditions.rolling_resistance * axle.radius
        gliding = max(((weight * foot + lean) / (foot - x) for x in body.sliders if x != foot), default=0.0)
        return weight - min(max(gliding, 0.0), weight)

    def _motor(self, force: float) -> Constant:
        """Return the law of motors that together push with this force (N) at the floor."""
        return Constant(self.run.body.torque_for(force))
