"""A world in PyBullet, built once and reused for any number of stops."""

import math
from typing import Literal, NamedTuple, Self

from brakelab.sim.engine import Engine
from brakelab.sim.floor import worst_floors
from brakelab.sim.robot.body import Body, built_in_body
from brakelab.sim.robot.deck import Deck
from brakelab.sim.robot.drive import Drive
from brakelab.sim.robot.state import REST
from brakelab.sim.run import INSTANT, Run
from brakelab.sim.steppers.leaps import Leaps
from brakelab.sim.steppers.plain_steps import PlainSteps
from brakelab.sim.trace import Trace
from brakelab.sim.urdf.urdf_robot import read_urdf
from brakelab.worlds import Conditions, World, WorldError, WorldLike, load_world
from brakelab.worlds.errors import check_range
from brakelab.worlds.schema import MAX_SPEED

Outcome = Literal["safe", "crash", "tipped", "timeout"]
LONGEST_STOP = 3600.0  # simulated seconds; a robot that needs more cannot stop
FIRST_LOOK = 10.0  # s of braking before asking whether the robot will ever stop
TIMESTEPS = (1e-5, 0.05)
NO_BRAKE = (
    "A URDF does not say how the robot brakes. Set brake.deceleration (m/s²) for a drive that ramps its "
    "speed down, brake.torque (N·m on each wheel) for a friction brake, or brake.damping for shorted motors. "
    "Or fit the brake to real stops with `calibrate`."
)


class Stop(NamedTuple):
    """How one stop ended. `timeout` means that the robot cannot stop."""

    outcome: Outcome
    distance: float  # m from the brake command to the furthest that the hull reached
    time: float  # s
    impact_speed: float  # m/s, 0 without a crash
    tilt: float  # how near it came to tipping: 0.5 as the rear lifts, 1 as it goes over
    trace: Trace | None

    @classmethod
    def of(cls, run: Run, outcome: Outcome) -> "Stop":
        """Sum up a finished run."""
        impact_speed = max(run.state.speeds.forward, 0.0) if run.accident == "crash" else 0.0
        return cls(outcome, run.reach, run.time, impact_speed, run.tilt.reading(), run.finished_trace())


def verdict(outcome: Outcome, clearance: float, impact_speed: float) -> str:
    """Say in a few words how a run toward a wall ended."""
    return {
        "safe": f"safe stop, {clearance:.2f} m to spare",
        "crash": f"crash at {impact_speed:.2f} m/s",
        "tipped": "tipped over",
        "timeout": f"out of time, {clearance:.2f} m from the wall",
    }[outcome]


class Simulator:
    """Simulates stops. `timestep` (s) takes plain fixed steps instead of checked leaps."""

    def __init__(self, world: WorldLike, timestep: float | None = None, body: Body | None = None) -> None:
        if timestep is not None:
            check_range("timestep", timestep, *TIMESTEPS)
        self.world, self.timestep = load_world(world), timestep
        robot = self.world.robot
        self.body = body or (read_urdf(robot).body if robot.urdf else built_in_body(robot))
        self.deck = Deck(robot, self.body)
        self._engine: Engine | None = None

    def start(self, conditions: Conditions, speed: float, wall: float, *, record: bool = False) -> Drive:
        """Put the robot at a true speed (m/s), `wall` metres from the wall. This ends any earlier run."""
        if math.isnan(conditions.torque):
            raise WorldError(NO_BRAKE)
        if self._engine is None:
            self._engine = Engine(self.body, self.deck)
        stepper = PlainSteps(self.timestep) if self.timestep else Leaps()
        return Drive(Run(self._engine, conditions, speed, wall, record=record), stepper)

    def stop(
        self, conditions: Conditions, speed: float, wall: float = math.inf, record: bool = False
    ) -> Stop:
        """Command the brake at a commanded `speed` (m/s), with `wall` metres free.

        An open floor has no place for patches, so it gives the worse of two stops: one on the slipperiest
        surface, and one on the grippiest if that could come near to lifting the rear.
        """
        check_range("The speed", speed, 0, MAX_SPEED)
        if not conditions.patches or wall < math.inf:
            return self._stop(conditions, speed, wall, record)
        _, grippiest = floors = worst_floors(conditions)
        may_lift = grippiest.friction * self.deck.load(conditions).com_height > 0.5 * self.body.feet[-1]
        stops = [self._stop(grippiest, speed, wall, record, each.friction) for each in floors[: 1 + may_lift]]
        worst = max(stops, key=lambda stop: (stop.outcome != "safe", stop.distance))
        return worst._replace(tilt=max(stop.tilt for stop in stops))

    def _stop(
        self, conditions: Conditions, speed: float, wall: float, record: bool, friction: float | None = None
    ) -> Stop:
        drive = self.start(conditions, speed * (1 + conditions.speed_error), wall, record=record)
        run, window = drive.run, FIRST_LOOK
        drive.hold(conditions.latency)
        if friction is not None:  # only now, since a slippery climb would shorten the latency's part
            run.floor.frictions = [friction] * len(self.body.axles)
            run.feel_floor()
        while not run.accident and run.time < LONGEST_STOP:
            before = run.state.speeds.forward
            drive.brake(0.0, min(run.time + window, LONGEST_STOP), last=True)
            speed = run.state.speeds.forward
            if (speed <= REST and run.state.level) or run.falls_back:
                return Stop.of(run, run.accident or "safe")
            # On an even floor a risen brake never gets stronger, so this window's pace is the best to come.
            risen = run.time - window > conditions.latency + conditions.rise_time - INSTANT
            if (
                risen
                and wall == math.inf
                and (before - speed) / window * (LONGEST_STOP - run.time) < speed - REST
            ):
                break
            window *= 2
        return Stop.of(run, run.accident or "timeout")

    def close(self) -> None:
        """Release the PyBullet client. Closing twice is harmless."""
        if self._engine:
            self._engine.close()
        self._engine = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Self], tuple[World, float | None, Body]]:
        # The body travels along, so that a worker needs neither the URDF nor its meshes.
        return type(self), (self.world, self.timestep, self.body)
