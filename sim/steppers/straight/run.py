"""A straight run toward a wall: the robot's state, and the floor and wall that it meets."""

from collections.abc import Callable

from brakelab.common.geometry import Pose, Twist
from brakelab.sim.engine.floor import FrictionMap
from brakelab.sim.engine.straight_assembly import StraightAssembly
from brakelab.sim.robot.deck import Load
from brakelab.sim.robot.forecast import Forecast
from brakelab.sim.robot.motion import BodyMotion, Lean
from brakelab.sim.robot.path import Knot, Path
from brakelab.sim.robot.run_state import RunState
from brakelab.sim.robot.state import REST, Speeds, State
from brakelab.sim.steppers.tilt import TiltGauge
from brakelab.worlds import Conditions

OVERLAP = 1e-6  # m past the wall or a patch's edge, to be surely there


class StraightRun(RunState):
    """Steppers `move` it through time. Positions are metres from where the bumper started."""

    def __init__(
        self,
        robot: StraightAssembly,
        conditions: Conditions,
        load: Load,
        speed: float,
        wall: float,
        record: bool,
    ) -> None:
        super().__init__(robot.body, conditions, wall)
        self.robot, self.mass = robot, robot.body.mass + conditions.payload
        axles = len(self.body.axles)
        self.state = State(Speeds(speed, [speed] * axles), robot.standing_height)
        self.floor = FrictionMap(conditions, wall, axles)
        self.com_height = load.com_height  # m, with the payload
        self.gauge = TiltGauge(self.body, self.com_height, conditions.slope)
        self.stiff = False  # the brake's damping would stop a sliding wheel at once
        self.reach = 0.0  # the furthest that any part of the hull has been
        self._knots: list[Knot] | None = [] if record else None
        self._pitched = 0.0  # rad after the last move. A stepper sets the next pitch before it moves
        robot.set_load(load, conditions.slope, conditions.most_friction)
        robot.engine.set_rolling_resistance(conditions.rolling_resistance)
        robot.stand()
        self.feel_floor()

    @property
    def pose(self) -> Pose:
        """Where the chassis is, from where it started."""
        return Pose(self.state.position, 0.0, 0.0)

    @property
    def twist(self) -> Twist:
        """How the chassis moves."""
        return Twist(self.state.speeds.forward)

    @property
    def pace(self) -> float:
        """The speed ahead, in m/s."""
        return self.state.speeds.forward

    @property
    def at_rest(self) -> bool:
        """Whether the drive has rounded the speed off to nothing."""
        return self.state.speeds.forward == 0

    @property
    def distance(self) -> float:
        """The metres to the furthest that the hull has reached."""
        return self.reach

    @property
    def tilt(self) -> float:
        """How near the robot has come to tipping."""
        return self.gauge.reading()

    @property
    def trace(self) -> Path | None:
        """The way that it came up to now, if that is recorded."""
        if self._knots is None:
            return None
        last = self._knot(Forecast.steady(self.state.speeds, self.robot.still))
        return Path([*self._knots, last], [axle.folded().wheels()[0] for axle in self.body.axles], 0j)

    @property
    def falls_back(self) -> bool:
        """Whether the robot is past the peak of a nose dive, and cannot rebound over its rear."""
        state = self.state
        pitch, rate = state.pitch, state.speeds.pitch_rate
        settled = abs(rate) < REST and self.body.only_rocks(pitch)  # it may stay on its overhang for good
        peaked = not state.level and (pitch > 0 > rate or settled) and state.speeds.forward <= REST
        return peaked and not self.gauge.may_rebound()

    @property
    def grip_may_change(self) -> bool:
        """Whether a tyre's friction can change on the way: on a patch, or as it breaks away."""
        return self.floor.patched or self.conditions.sliding_share < 1

    def place(self, arm: complex) -> float:
        """Return the position of a point that lies `arm` from the chassis's centre."""
        return self.state.position + arm.real - self.robot.bumper

    def next_event(self) -> float:
        """Return the metres left to the wall or to other floor."""
        return min(self.wall, self.floor.next_edge) + OVERLAP - self.state.position

    def move(self, motion: Forecast, seconds: float) -> None:
        """Follow `motion` for a time, then see what floor and wall the robot has met."""
        state, chassis = self.state, motion.chassis
        if self._knots is not None:
            self._knots.append(self._knot(motion))
            self._pitched = state.pitch
        if state.level:
            self.gauge.hardest = max(self.gauge.hardest, -chassis.rate, -chassis.rate_at(seconds))
        self.time += seconds
        state.position += chassis.travel(seconds)
        state.speeds = motion.speeds_at(seconds)
        front = self.place(self.robot.corner(state.pitch)) if state.pitch else state.position
        if front > self.reach:
            self.reach = min(front, self.wall)
        if self.floor.patched and (state.position >= self.floor.next_edge or not state.level):
            self.feel_floor()
        if front >= self.wall and self.robot.touches_wall(self.wall - state.position):
            self.accident = "crash"

    def mark(self) -> Callable[[], None]:
        """Return a call that takes the run back to this moment of a dive."""
        state, gauge, knots = self.state, vars(self.gauge).copy(), len(self._knots or ())
        own = self.time, self.reach, self._pitched
        motion = state.speeds, state.height, state.position, state.pitch, state.level, state.impacts

        def back() -> None:
            self.time, self.reach, self._pitched = own
            state.speeds, state.height, state.position, state.pitch, state.level, state.impacts = motion
            vars(self.gauge).update(gauge)
            del (self._knots or [])[knots:]
            self.feel_floor()

        return back

    def stand(self) -> None:
        """Put every foot on the floor."""
        state = self.state
        self.robot.stand()
        state.height, state.pitch = self.robot.standing_height, 0.0
        state.speeds = Speeds(state.speeds.forward, state.speeds.tyres)

    def roll_at(self, speed: float) -> None:
        """Round off the last fraction of a millimetre a second, with every wheel rolling."""
        self.state.speeds = Speeds(speed, [speed] * len(self.body.axles))

    def feel_floor(self) -> None:
        """Give the engine the friction under each hub. A nose dive leaves those behind the chassis."""
        if self.floor.patched:
            hubs = [self.place(wheel.arm(self.state.pitch)) for wheel in self.robot.wheels]
            self.floor.feel(self.state.position, hubs)
        self.robot.engine.set_grip(self.floor.frictions)

    def _knot(self, forecast: Forecast) -> Knot:
        speeds, position = self.state.speeds, self.state.position
        lean = Lean(self.state.height, 0.0, self._pitched, speeds.rise, 1j * speeds.pitch_rate)
        motion = BodyMotion(speeds.forward, 0.0, speeds.tyres, lean)
        return Knot(self.time, position, 0.0, position, position, speeds.forward, motion, forecast)
