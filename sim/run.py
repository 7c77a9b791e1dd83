"""The state of one stop or episode while it is being simulated."""

import math
from typing import Literal, NamedTuple

from brakelab.sim.engine import GRAVITY, PROBE, Engine
from brakelab.sim.floor import Floor
from brakelab.sim.forecast import Forecast
from brakelab.sim.trace import Trace
from brakelab.worlds import Conditions

REST = 1e-3  # m/s
INSTANT = 1e-9  # s
IMPACT = 1e-8  # s that a landing lasts
MOST_BLOWS = 8  # in a row; then time must pass, even if the solver has not settled the landing
JOLT = 1e-3  # s over which a hopping robot's deceleration is averaged, whatever the step
SAME_SPEED = 1e-7  # m/s
LIFTING = 1e-2  # rad/s² of pitch that mean an axle is leaving the floor
OVERLAP = 1e-6  # m past the wall or a patch's edge, to be surely there


class Effort(NamedTuple):
    """What the wheels are told to do, until the chassis's speed falls to `low` or rises to `high`."""

    target: float  # m/s at the tyre
    torque: float  # N·m a wheel, at most
    damping: float = 0.0  # N·m·s/rad more
    low: float = -REST
    high: float = math.inf
    stiff: bool = False  # the damping would stop a sliding wheel at once
    until_falling: bool = False  # it is also done once the robot `falls_back`
    until_rolling: bool = False  # it is also done once every tyre grips, at the target speed

    def snap(self, speeds: list[float]) -> None:
        """Make a tyre that has just gripped or reached the target do so exactly."""
        for index in range(1, len(speeds)):
            if abs(speeds[index] - speeds[0]) < SAME_SPEED:
                speeds[index] = speeds[0]
            elif abs(speeds[index] - self.target) < SAME_SPEED:
                speeds[index] = self.target


class Run:
    """Where the robot is and how it moves. Positions are metres from where the bumper started."""

    def __init__(
        self, engine: Engine, conditions: Conditions, speed: float, wall: float, *, record: bool
    ) -> None:
        self.engine, self.conditions, self.wall = engine, conditions, wall
        self.axles, self.mass = engine.body.axles, engine.body.mass + conditions.payload
        self.time = self.position = 0.0
        self.reach = 0.0  # the furthest that any part of the hull has been
        self.speeds = [speed] * (len(self.axles) + 1)
        self.accident: Literal["crash", "tipped"] | None = None
        self.hardest = self.steepest = 0.0  # m/s² of deceleration, and rad of pitch, so far
        self._jolt = 0.0, 0.0  # m/s lost and s passed since `hardest` was last taken in a hop
        self._blows = 0
        self.level = True  # every wheel is on the floor
        self.in_engine = False  # the engine holds this very state, having taken a plain step to it
        self.last_rates = [0.0] * len(self.speeds)
        self.trace = Trace(engine.body) if record else None
        self.frictions = [conditions.friction] * len(self.axles)
        self.next_edge = math.inf  # the position at which some axle meets other floor
        # Patches lie by the wall, even where an obstacle comes first.
        end = max(wall, conditions.distance) if conditions.obstacle else wall
        self._floor = Floor(conditions, end) if conditions.patches else None
        engine.set_load(conditions.payload, conditions.slope, max(conditions.frictions))
        self.stand()
        self._feel_floor()

    def stand(self) -> None:
        """Put every foot on the floor."""
        self.engine.stand()
        self.height, self.rise = self.engine.standing_height, 0.0  # m and m/s, of the chassis's centre
        self.pitch = self.pitch_rate = 0.0

    @property
    def rolling(self) -> bool:
        """Whether every tyre is on the floor and grips it."""
        return self.level and max(self.speeds) - min(self.speeds) < REST / 10

    @property
    def falls_back(self) -> bool:
        """Whether the robot is past the peak of a nose dive, and cannot rebound over its rear."""
        if self.level or not (self.pitch > 0 > self.pitch_rate and self.speeds[0] <= REST):
            return False
        feet = self.engine.body.feet
        return self.conditions.slope >= 0 and feet[0] + feet[-1] < 1e-9

    @property
    def impact_speed(self) -> float:
        """The speed in m/s at which the robot hit the wall, or 0 if it has not."""
        return max(self.speeds[0], 0.0) if self.accident == "crash" else 0.0

    @property
    def tipping_angle(self) -> float:
        """The pitch from which there is no way back: well past the balance over the farthest foot."""
        body = self.engine.body
        above_hub = body.com_height - max(axle.radius for axle in self.axles)
        balance = math.atan2(max(body.feet[-1], -body.feet[0]), above_hub)
        return min(1.5 * balance + math.radians(abs(self.conditions.slope)), math.radians(45))

    @property
    def tilt(self) -> float:
        """How near the robot came to tipping: half for the load that left its rear, half for its pitch."""
        body, slope = self.engine.body, math.radians(self.conditions.slope)
        lean = (self.hardest / GRAVITY + math.sin(slope)) / math.cos(slope) * body.com_height
        unloaded = min(max(lean, 0.0) / max(body.feet[-1], 1e-3), 1.0)
        return (unloaded + (self.steepest and min(self.steepest / self.tipping_angle, 1.0))) / 2

    def goes_on(self, effort: Effort, until: float) -> bool:
        """Whether this effort has more to do before the time `until`."""
        unfinished = effort.low + SAME_SPEED < self.speeds[0] < effort.high - SAME_SPEED or not self.level
        if effort.until_rolling and self.rolling and abs(self.speeds[0] - effort.target) < REST / 10:
            return False
        if effort.until_falling and self.falls_back:
            return False
        return unfinished and self.time < until - INSTANT and not self.accident

    def torques(self, effort: Effort, speeds: list[float], pitch_rate: float = 0.0) -> list[float]:
        """Return the most that each axle's wheels can resist or push with at these speeds, in N·m."""
        # A stiff wheel is damped as if it gripped, so one that slides locks.
        tyres = self.gripping(speeds[0], pitch_rate) if effort.stiff else speeds[1:]
        return [
            effort.torque + effort.damping * abs(tyre) / axle.radius if axle.braked else 0.0
            for tyre, axle in zip(tyres, self.axles, strict=True)
        ]

    def gripping(self, speed: float, pitch_rate: float) -> list[float]:
        """Return the speed that each axle's tyres would have if they gripped the floor."""
        feet = self.engine.feet[: len(self.axles)]
        return [speed + pitch_rate * (foot.arm(self.pitch).imag - foot.radius) for foot in feet]

    def decay_time(self, damping: float) -> float:
        """Return the time constant of the lightest braked wheel, turning freely against this damping."""
        return min(axle.inertia for axle in self.axles if axle.braked) / damping

    def stable_step(self, effort: Effort) -> float:
        """Return the seconds that a step may last while a wheel turns freely, since damping is explicit."""
        return self.decay_time(effort.damping) / 2 if effort.damping and not effort.stiff else math.inf

    def probe(self, effort: Effort, speeds: list[float]) -> tuple[list[float], float]:
        """Return the engine's accelerations (m/s²) for a level robot at these speeds.

        With them comes the size of its pitch acceleration (rad/s²), which is 0 unless an axle lifts.
        """
        engine = self.engine
        engine.set_speeds(speeds)
        after, _, pitch_rate = engine.step(PROBE, effort.target, self.torques(effort, speeds))
        lift = abs(pitch_rate) / PROBE if abs(pitch_rate) > LIFTING * PROBE else 0.0
        if lift:
            engine.stand()
        return [(new - old) / PROBE for new, old in zip(after, speeds, strict=True)], lift

    def next_event(self) -> float:
        """Return the metres left to the wall or to other floor."""
        return min(self.wall, self.next_edge) + OVERLAP - self.position

    def time_to_event(self) -> float:
        """Return the seconds until a wheel meets other floor or the hull the wall, at present speeds."""
        spans = [(self.engine.corner(self.pitch), -math.inf, self.wall)]
        if self._floor:
            for foot in self.engine.feet[: len(self.axles)]:
                arm = foot.arm(self.pitch)
                spans.append((arm, *self._floor.stretch(self._place(arm))[1:]))
        soonest = math.inf
        for arm, begin, end in spans:
            speed, place = self.speeds[0] + self.pitch_rate * arm.imag, self._place(arm)
            if speed and place < end:
                soonest = min(soonest, ((end - place if speed > 0 else place - begin) + OVERLAP) / abs(speed))
        return soonest

    def next_landing(self) -> tuple[float, float]:
        """Return the seconds until, at its present speed, a falling foot meets the floor, and its gap in m.

        The landing needs a step of its own, of `IMPACT` seconds. In a longer one the brake would hold the
        wheel against the blow, and pass on friction that in truth only spins the wheel up.
        """
        soonest = math.inf, math.inf
        for foot in () if self.level or self._blows >= MOST_BLOWS else self.engine.feet:
            descent = self.pitch_rate * foot.arm(self.pitch).real - self.rise
            if descent > REST:
                gap = max(foot.clearance(self.height, self.pitch), 0.0)
                soonest = min(soonest, (gap / descent, gap))
        return soonest

    def follow_step(self, effort: Effort, motion: Forecast, seconds: float) -> None:
        """Follow an engine step that led to the present pitch. A level one ends where the effort is done."""
        if self.level:
            done = min(motion.time_to_speed(0, effort.low), motion.time_to_speed(0, effort.high))
            self.move(motion, min(seconds, done))
            return
        self.move(motion, seconds)
        self._blows = self._blows + 1 if seconds <= IMPACT else 0
        lost, lasted = self._jolt[0] - motion.rates[0] * seconds, self._jolt[1] + seconds
        if lasted >= JOLT - INSTANT:
            self.hardest, lost, lasted = max(self.hardest, lost / lasted), 0.0, 0.0
        self._jolt = lost, lasted
        self.steepest = max(self.steepest, abs(self.pitch))
        if self.steepest > self.tipping_angle:
            self.accident = self.accident or "tipped"

    def move(self, motion: Forecast, seconds: float) -> None:
        """Follow `motion` for a time, then see what floor and wall the robot has met."""
        if self.trace:
            self.trace.add(self.time, self.position, self.pitch, motion)
        if self.level:
            self.hardest = max(self.hardest, -motion.rates[0])
        self.time += seconds
        self.position += motion.travel(seconds)
        self.speeds = motion.speeds_at(seconds)
        front = self._place(self.engine.corner(self.pitch)) if self.pitch else self.position
        self.reach = max(self.reach, min(front, self.wall))
        if self._floor and (self.position >= self.next_edge or not self.level or self.in_engine):
            self._feel_floor()
        if front >= self.wall and self.engine.touches_wall(self.wall - self.position):
            self.accident = "crash"

    def roll_at(self, speed: float) -> None:
        """Round off the last fraction of a millimetre a second, with every wheel rolling."""
        self.speeds, self.in_engine = [speed] * len(self.speeds), False

    def finished_trace(self) -> Trace | None:
        """Close the trace with the present state."""
        if self.trace:
            self.trace.add(self.time, self.position, self.pitch, Forecast.steady(self.speeds))
        return self.trace

    def lay_floor(self, friction: float) -> None:
        """Give the whole floor another friction from here on."""
        self.frictions = [friction] * len(self.axles)
        self.engine.set_grip(self.frictions)

    def _place(self, arm: complex) -> float:
        """Return the position of a point that lies `arm` from the chassis's centre."""
        return self.position + arm.real - self.engine.bumper

    def _feel_floor(self) -> None:
        if self._floor:
            self.next_edge = math.inf
            for index, foot in enumerate(self.engine.feet[: len(self.axles)]):
                place = self._place(foot.arm(self.pitch))  # a nose dive leaves the wheels behind
                self.frictions[index], _, end = self._floor.stretch(place)
                self.next_edge = min(self.next_edge, self.position + end - place)
        self.engine.set_grip(self.frictions)
