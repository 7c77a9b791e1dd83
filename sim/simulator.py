"""A world in PyBullet, built once and reused for any number of stops."""

import cmath
import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Self

from brakelab.common.errors import WorldError, check_range
from brakelab.common.geometry import ORIGIN, Pose, Twist
from brakelab.sim.engine.floor import scaled_floor, worst_floors
from brakelab.sim.engine.straight_assembly import StraightAssembly
from brakelab.sim.engine.turning_assembly import TurningAssembly
from brakelab.sim.robot.body import Body, built_in_body
from brakelab.sim.robot.deck import Deck
from brakelab.sim.robot.drive import Drive
from brakelab.sim.robot.path import Path, recorded
from brakelab.sim.robot.run_state import Outcome, RunState
from brakelab.sim.robot.urdf.declared import with_declared
from brakelab.sim.robot.urdf.outline import circle
from brakelab.sim.robot.urdf.urdf_robot import read_urdf
from brakelab.sim.sensors import sources_of
from brakelab.sim.sensors.source import Source
from brakelab.sim.steppers.straight.leaps import Leaps
from brakelab.sim.steppers.straight.plain_steps import PlainSteps
from brakelab.sim.steppers.straight.run import StraightRun
from brakelab.sim.steppers.straight.torque_control import TorqueControl
from brakelab.sim.steppers.turning.adaptive_stepper import AdaptiveStepper
from brakelab.sim.steppers.turning.run import Stance, TurningRun
from brakelab.sim.steppers.turning.speed_control import SpeedControl
from brakelab.worlds import Conditions, World, WorldLike, load_world
from brakelab.worlds.schema import MAX_SPEED, MAX_TURN_RATE

TIMESTEPS = (1e-5, 0.05)  # s; the shortest and the longest that plain steps may be
FOLDABLE = 0.8  # of a wheel's feedback on its own load; nearer to 1, only four wheels let the solver settle
NO_BRAKE = (
    "A URDF does not say how the robot brakes. Set brake.deceleration (m/s²) for a drive that ramps its "
    "speed down, brake.torque (N·m on each wheel) for a friction brake, or brake.damping for shorted motors. "
    "Or fit the brake to real stops with `calibrate`."
)


class UnheldTurnError(WorldError):
    """The robot would slide out of this turn, or lift a side."""


class Stop(NamedTuple):
    """How one stop ended. `timeout` means that it cannot stop, and `unheld` that it cannot make that turn."""

    outcome: Outcome
    # m from the brake command: straight to the furthest that the hull reached, or along the path of a turn
    distance: float
    time: float  # s
    impact_speed: float  # m/s, 0 without a crash
    tilt: float  # how near it came to tipping: 0.5 as a side or an end lifts, 1 as it goes over
    end: Pose  # of the base link's origin, in its frame at the brake command
    trace: Path | None  # None if a straight stop was not recorded

    @classmethod
    def of(cls, run: RunState, outcome: Outcome) -> "Stop":
        """Sum up a finished run."""
        impact_speed = max(run.pace, 0.0) if run.accident == "crash" else 0.0
        distance = math.nan if outcome == "unheld" else run.distance
        return cls(outcome, distance, run.time, impact_speed, run.tilt, run.pose, run.trace)

    @property
    def path(self) -> Path:
        """The `trace`, which must have been recorded."""
        return recorded(self.trace)


def verdict(outcome: Outcome, clearance: float, impact_speed: float) -> str:
    """Say in a few words how a run toward a wall ended."""
    return {
        "safe": f"safe stop, {clearance:.2f} m to spare",
        "crash": f"crash at {impact_speed:.2f} m/s",
        "tipped": "tipped over",
        "timeout": f"out of time, {clearance:.2f} m from the wall",
    }[outcome]


def _check_brake(conditions: Conditions) -> None:
    if math.isnan(conditions.torque):
        raise WorldError(NO_BRAKE)


def _worst(stops: list[Stop], length: Callable[[Stop], float]) -> Stop:
    """Return the longest of these stops, or one that failed, with the greatest tilt of any."""
    worst = max(stops, key=lambda stop: (stop.outcome != "safe", length(stop)))
    return worst._replace(tilt=max(stop.tilt for stop in stops))


class Simulator:
    """Simulates stops. `timestep` (s) takes plain fixed steps instead of checked leaps."""

    def __init__(self, world: WorldLike, timestep: float | None = None, body: Body | None = None) -> None:
        if timestep is not None:
            check_range("timestep", timestep, *TIMESTEPS)
        robot = (given := load_world(world)).robot
        self.body = body or (read_urdf(robot).body if robot.urdf else built_in_body(robot))
        self.world, self.timestep = with_declared(given, self.body.sensors), timestep
        self.deck = Deck(robot, self.body)
        self._straight: dict[bool, StraightAssembly] = {}  # by whether the robot is folded
        self._stances: dict[tuple[float, bool], Stance] = {}  # by the arguments of `Body.stance`

    @property
    def footprint(self) -> list[tuple[float, float]]:
        """The robot's outline in metres from the base link's origin: as stated, or else that of its body."""
        robot = self.world.robot
        stated = circle(robot.radius) if robot.radius else robot.footprint
        return [(x, y) for x, y in stated or self.body.outline or self.body.corners]

    @property
    def frames(self) -> dict[str, bool]:
        """For each link of a URDF, whether it is the root or is fixed at the same x, y and heading."""
        return {name: name in self.body.base_heights for name in self.body.links}

    @cached_property
    def sources(self) -> list[Source]:
        """Every sensor that gives points, the lidars first, with the shadows of the robot's own parts."""
        return sources_of(self.world, self.body)

    @property
    def topics(self) -> dict[str, str]:
        """The kind of each of the `sources`, by its topic."""
        return {each.topic: each.kind for each in self.sources}

    def start(
        self, conditions: Conditions, speed: float, wall: float, *, record: bool = False
    ) -> Drive[TorqueControl]:
        """Put the robot at a true speed (m/s), `wall` metres from the wall. This ends any earlier run."""
        _check_brake(conditions)
        if (shares := self.body.straight_shares) != (1, 1):
            conditions = scaled_floor(conditions, *shares)
        load = self.deck.load(conditions)
        folded = load.feedback * conditions.most_friction < FOLDABLE and not self.timestep
        if folded not in self._straight:
            self._straight[folded] = StraightAssembly(
                self.body, self.deck, folded=folded, foresight=bool(self.timestep)
            )
        stepper = PlainSteps(self.timestep) if self.timestep else Leaps()
        return Drive(
            TorqueControl(StraightRun(self._straight[folded], conditions, load, speed, wall, record), stepper)
        )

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
        return _worst(stops, lambda stop: stop.distance)

    def _stop(
        self, conditions: Conditions, speed: float, wall: float, record: bool, friction: float | None = None
    ) -> Stop:
        drive = self.start(conditions, speed * (1 + conditions.speed_error), wall, record=record)
        run = drive.controller.run
        if friction is not None:  # only once the brake acts, since a slippery climb would slow the robot
            drive.controller.hold(conditions.latency)
            run.floor.frictions = [friction * self.body.straight_shares[0]] * len(self.body.axles)
            run.feel_floor()
        return Stop.of(run, drive.brake_to_rest())

    def turning_stop(self, conditions: Conditions, speed: float, turn_rate: float) -> Stop:
        """Brake from a steady turn at `speed` (m/s, negative in reverse) and `turn_rate` (rad/s)."""
        return self.stop_from(conditions, Twist(speed, 0.0, turn_rate))

    def stop_from(self, conditions: Conditions, command: Twist) -> Stop:
        """Command the brake while the robot holds a twist on an open floor.

        The slope falls the way that the robot drives at the command. With patches it gives the worse of two
        stops, as `stop` does on an open floor.
        """
        check_range("The speed", command.ahead, -MAX_SPEED, MAX_SPEED)
        check_range("The turn rate", command.turn, -MAX_TURN_RATE, MAX_TURN_RATE)
        check_range("The sideways speed", command.sideways, -MAX_SPEED, MAX_SPEED)
        stops, downhill = [], cmath.phase(command.velocity + 0)
        for floor in worst_floors(conditions) if conditions.patches else [conditions]:
            drive = self._on_open_floor(floor, command, ORIGIN, downhill)
            held = drive.controller.begin(drive.setpoint)
            stops.append(Stop.of(drive.run, drive.brake_to_rest() if held else "unheld"))
        return _worst(stops, lambda stop: stop.path.knots[-1].way) if conditions.patches else stops[0]

    def steer(
        self, conditions: Conditions, speed: float = 0.0, turn_rate: float = 0.0, pose: Pose = ORIGIN
    ) -> Drive[SpeedControl]:
        """Put the robot in a steady turn on an open floor that falls toward +x. This ends any earlier run.

        Patches have no place there, so the whole floor is the slipperiest. Raises `UnheldTurnError` if the
        tyres cannot hold that turn.
        """
        floor = worst_floors(conditions)[0] if conditions.patches else conditions
        drive = self._on_open_floor(floor, Twist(speed, 0.0, turn_rate), pose)
        if (speed or turn_rate) and not drive.controller.begin(drive.setpoint):
            raise UnheldTurnError(
                f"The tyres cannot hold {speed:g} m/s at {turn_rate:g} rad/s as a steady turn."
            )
        return drive

    def _on_open_floor(
        self, conditions: Conditions, command: Twist, pose: Pose, downhill: float = 0.0
    ) -> Drive[SpeedControl]:
        _check_brake(conditions)
        run = TurningRun(self._stance, conditions, pose, downhill)
        return Drive(SpeedControl(run, AdaptiveStepper(self.timestep)), command)

    def _stance(self, speed: float, rocked: bool) -> Stance:
        direction = -1.0 if speed < 0 and self.body.between_casters else 1.0
        if (key := (direction, rocked)) not in self._stances:
            self._stances[key] = Stance(TurningAssembly(self.body, self.deck, direction, rocked=rocked))
        return self._stances[key]

    def close(self) -> None:
        """Release the PyBullet clients. Closing twice is harmless."""
        for robot in self._straight.values():
            robot.engine.close()
        for stance in self._stances.values():
            stance.robot.engine.close()
        self._straight, self._stances = {}, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Self], tuple[World, float | None, Body]]:
        # The body travels along, so that a worker needs neither the URDF nor its meshes.
        return type(self), (self.world, self.timestep, self.body)
