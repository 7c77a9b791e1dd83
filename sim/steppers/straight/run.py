"""One stop or episode under way: the robot's state, and the floor and wall that it meets."""

from typing import Literal

from brakelab.sim.engine.floor import FrictionMap
from brakelab.sim.engine.straight_assembly import Engine
from brakelab.sim.robot.deck import Load
from brakelab.sim.robot.forecast import Forecast
from brakelab.sim.robot.state import INSTANT, REST, Speeds, State
from brakelab.sim.tilt import TiltGauge
from brakelab.sim.trace import Trace
from brakelab.worlds import Conditions

OVERLAP = 1e-6  # m past the wall or a patch's edge, to be surely there


class Run:
    """Steppers `move` it through time. Positions are metres from where the bumper started."""

    def __init__(
        self, engine: Engine, conditions: Conditions, load: Load, speed: float, wall: float, record: bool
    ) -> None:
        self.engine, self.conditions, self.wall = engine, conditions, wall
        self.body, self.mass = engine.body, engine.body.mass + conditions.payload
        axles = len(self.body.axles)
        self.state = State(Speeds(speed, [speed] * axles), engine.standing_height)
        self.floor = FrictionMap(conditions, wall, axles)
        self.com_height = load.com_height  # m, with the payload
        self.tilt = TiltGauge(self.body, self.com_height, conditions.slope)
        self.trace = Trace(self.body) if record else None
        self.time = self.reach = 0.0  # s, and the furthest that any part of the hull has been
        self.accident: Literal["crash", "tipped"] | None = None
        engine.set_load(load, conditions.slope, conditions.most_friction)
        engine.set_rolling_resistance(conditions.rolling_resistance)
        engine.stand()
        self.feel_floor()

    def lasts(self, until: float) -> bool:
        """Whether there is time left before `until`, and no accident."""
        return self.time < until - INSTANT and not self.accident

    @property
    def falls_back(self) -> bool:
        """Whether the robot is past the peak of a nose dive, and cannot rebound over its rear."""
        state = self.state
        peaked = (
            not state.level and state.pitch > 0 > state.speeds.pitch_rate and state.speeds.forward <= REST
        )
        return peaked and not self.tilt.may_rebound()

    @property
    def grip_may_change(self) -> bool:
        """Whether a tyre's friction can change on the way: on a patch, or as it breaks away."""
        return self.floor.patched or self.conditions.sliding_share < 1

    def place(self, arm: complex) -> float:
        """Return the position of a point that lies `arm` from the chassis's centre."""
        return self.state.position + arm.real - self.engine.bumper

    def next_event(self) -> float:
        """Return the metres left to the wall or to other floor."""
        return min(self.wall, self.floor.next_edge) + OVERLAP - self.state.position

    def move(self, motion: Forecast, seconds: float) -> None:
        """Follow `motion` for a time, then see what floor and wall the robot has met."""
        state, chassis = self.state, motion.chassis
        if self.trace:
            self.trace.add(self.time, state, motion)
        if state.level:
            self.tilt.hardest = max(self.tilt.hardest, -chassis.rate, -chassis.rate_at(seconds))
        self.time += seconds
        state.position += chassis.travel(seconds)
        state.speeds = motion.speeds_at(seconds)
        front = self.place(self.engine.corner(state.pitch)) if state.pitch else state.position
        if front > self.reach:
            self.reach = min(front, self.wall)
        if self.floor.patched and (state.position >= self.floor.next_edge or not state.level):
            self.feel_floor()
        if front >= self.wall and self.engine.touches_wall(self.wall - state.position):
            self.accident = "crash"

    def stand(self) -> None:
        """Put every foot on the floor."""
        state = self.state
        self.engine.stand()
        state.height, state.pitch = self.engine.standing_height, 0.0
        state.speeds = Speeds(state.speeds.forward, state.speeds.tyres)

    def roll_at(self, speed: float) -> None:
        """Round off the last fraction of a millimetre a second, with every wheel rolling."""
        self.state.speeds = Speeds(speed, [speed] * len(self.body.axles))

    def feel_floor(self) -> None:
        """Give the engine the friction under each hub. A nose dive leaves those behind the chassis."""
        if self.floor.patched:
            hubs = [self.place(wheel.arm(self.state.pitch)) for wheel in self.engine.wheels]
            self.floor.feel(self.state.position, hubs)
        self.engine.set_grip(self.floor.frictions)

    def finished_trace(self) -> Trace | None:
        """Close the trace with the present state."""
        if self.trace:
            self.trace.add(self.time, self.state, Forecast.steady(self.state.speeds, self.engine.still))
        return self.trace
