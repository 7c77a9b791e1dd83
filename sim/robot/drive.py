"""The drive holds a speed, brakes and accelerates: for one stop, or to follow a stream of commands."""

import math

from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.robot.brakes import Constant, Ramp, brake_law
from brakelab.sim.robot.forecast import Forecast, SpeedCurve
from brakelab.sim.robot.state import INSTANT, REST, SAME_SPEED
from brakelab.sim.steppers.straight.engine_step import Effort, Stepper, is_stiff
from brakelab.sim.steppers.straight.run import Run

ON_SPEED = 1e-5  # m/s


class Drive:
    """A command takes effect after the brake's latency. Meanwhile the robot speeds up no further than it."""

    def __init__(self, run: Run, stepper: Stepper) -> None:
        self.run, self._stepper = run, stepper
        self._commands = [(0.0, 0.0)]  # (when it takes effect, true speed); the first is in force
        self._brake = brake_law(run.conditions)
        self._braking: Effort | None = None  # the latest, for as long as the brake stays on
        self._stiff = is_stiff(self._brake, run, stepper)
        self._slope = math.radians(run.conditions.slope)

    def command(self, speed: float) -> None:
        """Ask for a speed in m/s, from now on."""
        conditions = self.run.conditions
        true_speed = speed * (1 + conditions.speed_error) if speed > REST else 0.0
        if true_speed != self._commands[-1][1]:
            self._commands.append((self.run.time + conditions.latency, true_speed))

    @property
    def parked(self) -> bool:
        """Whether the robot is at rest and told to stay so."""
        return self.run.state.speeds.forward == 0 and self._commands[-1][1] == 0

    def advance(self, until: float) -> None:
        """Follow the commands up to a time, or to an accident."""
        run, state, commands = self.run, self.run.state, self._commands
        while run.lasts(until):
            while len(commands) > 1 and commands[1][0] <= run.time + INSTANT:
                del commands[0]
            end = min(until, commands[1][0]) if len(commands) > 1 else until
            in_force, ceiling = commands[0][1], min(speed for _, speed in commands)
            if state.speeds.forward > in_force + ON_SPEED or (in_force == 0 and not state.level):
                self.brake(in_force, end)
                continue
            self._braking = None
            if state.speeds.forward < ceiling - ON_SPEED and ceiling > 0:
                self._accelerate(ceiling, end)
            else:
                self.hold(end)

    def hold(self, until: float) -> None:
        """Keep the present speed until a time."""
        run, body = self.run, self.run.body
        while run.lasts(until):
            speed, incline = run.state.speeds.forward, math.tan(self._slope)
            stands = not incline or body.feet[0] <= run.com_height * incline <= body.feet[-1]
            # Where rolling tyres can carry the slope, nothing changes but the position.
            cruises = stands and self._stepper.may_cruise and min(run.floor.frictions) >= abs(incline)
            if run.state.rolling and (cruises or speed == 0):
                cruise, seconds = (
                    SpeedCurve(speed),
                    min(until - run.time, run.next_event() / (speed or 1e-30)),
                )
                run.move(Forecast(cruise, [cruise] * len(body.axles)), seconds)
            else:
                # Twice the slope's pull, since one axle may have to carry it all.
                force = self._force() + 2 * run.mass * GRAVITY * abs(math.sin(self._slope))
                self._exert(Effort(max(speed, 0.0), self._motor(force), until_rolling=cruises), until)

    def brake(self, speed: float, until: float, *, last: bool = False) -> None:
        """Brake until the robot is down to `speed` (m/s), or until a time. `last` skips any rocking."""
        now, earlier = self.run.time, self._braking
        since, ramp = (earlier.since, earlier.ramp) if earlier else (now, self._ramp())
        if earlier and ramp:
            ramp.resume(now - since, earlier.target)
        self._braking = Effort(
            speed,
            self._brake,
            since,
            self._stiff,
            ramp,
            self.run.conditions.rise_time,
            max(speed, REST),
            until_falling=last,
        )
        self._exert(self._braking, until)

    def _ramp(self) -> Ramp | None:
        """Return a ramp from the fastest driven tyre's speed, if the drive has one."""
        run = self.run
        if run.conditions.deceleration == math.inf:
            return None
        wheels = zip(run.body.axles, run.state.speeds.tyres, strict=True)
        return Ramp(
            max(tyre for axle, tyre in wheels if axle.braked),
            run.conditions.deceleration,
            run.conditions.rise_time,
        )

    def _accelerate(self, speed: float, until: float) -> None:
        force = self._force() - self.run.mass * GRAVITY * math.sin(self._slope)
        # On a steep enough descent the motors have to hold back instead.
        self._exert(Effort(speed if force > 0 else 0.0, self._motor(abs(force)), high=speed), until)

    def _exert(self, effort: Effort, until: float) -> None:
        run = self.run
        self._stepper.advance(run, effort, until)
        if run.accident or not run.state.level:
            return
        if run.state.speeds.forward >= effort.high - SAME_SPEED:
            run.roll_at(effort.high)
        elif run.state.speeds.forward <= effort.low + SAME_SPEED:
            run.roll_at(effort.low if effort.low > REST else 0.0)
            if effort.low < 0:  # it cannot climb this slope, and waits where it stalled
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
