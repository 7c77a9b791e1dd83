"""A world in PyBullet, built once and reused for any number of stops."""

import math
from typing import Literal, NamedTuple, Self

from brakelab.common.errors import WorldError, check_range
from brakelab.common.geometry import Pose
from brakelab.sim.engine.floor import worst_floors
from brakelab.sim.engine.straight_assembly import Engine
from brakelab.sim.engine.turning_assembly import Rig
from brakelab.sim.robot.body import Body, built_in_body
from brakelab.sim.robot.deck import Deck
from brakelab.sim.robot.drive import Drive
from brakelab.sim.robot.state import REST
from brakelab.sim.robot.stop_timeout import FIRST_LOOK, LONGEST_STOP, will_not_stop
from brakelab.sim.robot.urdf.urdf_robot import read_urdf
from brakelab.sim.steppers.straight.leaps import Leaps
from brakelab.sim.steppers.straight.plain_steps import PlainSteps
from brakelab.sim.steppers.straight.run import Run
from brakelab.sim.steppers.straight.strides import CAREFUL, QUICK, Care
from brakelab.sim.steppers.turning.run import Stance
from brakelab.sim.steppers.turning.speed_control import Steering
from brakelab.sim.steppers.turning.turning_stop import TurningStop, brake_in_turn
from brakelab.sim.trace import Trace
from brakelab.worlds import Conditions, World, WorldLike, load_world
from brakelab.worlds.schema import MAX_SPEED, MAX_TURN_RATE

Outcome = Literal["safe", "crash", "tipped", "timeout"]
TIMESTEPS = (1e-5, 0.05)
FOLDABLE = 0.8  # of a wheel's feedback on its own load; nearer to 1, only four wheels let the solver settle
START = Pose(0.0, 0.0, 0.0)
NO_BRAKE = (
    "A URDF does not say how the robot brakes. Set brake.deceleration (m/s²) for a drive that ramps its "
    "speed down, brake.torque (N·m on each wheel) for a friction brake, or brake.damping for shorted motors. "
    "Or fit the brake to real stops with `calibrate`."
)


class UnheldTurnError(WorldError):
    """The robot would slide out of this turn, or lift a side."""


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


def _brake_to_rest(drive: Drive, friction: float | None) -> Outcome:
    """Wait out the latency, and then brake, on a floor of this `friction` if one is given."""
    run, conditions, window = drive.run, drive.run.conditions, FIRST_LOOK
    drive.hold(conditions.latency)
    if friction is not None:  # only now, since a slippery climb would shorten the latency's part
        run.floor.frictions = [friction] * len(run.body.axles)
        run.feel_floor()
    while not run.accident and run.time < LONGEST_STOP:
        before = run.state.speeds.forward
        drive.brake(0.0, min(run.time + window, LONGEST_STOP), last=True)
        speed = run.state.speeds.forward
        if (speed <= REST and run.state.level) or run.falls_back:
            return run.accident or "safe"
        if run.wall == math.inf and will_not_stop(conditions, run.time, window, before, speed):
            break
        window *= 2
    return run.accident or "timeout"


class Simulator:
    """Simulates stops. `timestep` (s) takes plain fixed steps instead of checked leaps."""

    def __init__(self, world: WorldLike, timestep: float | None = None, body: Body | None = None) -> None:
        if timestep is not None:
            check_range("timestep", timestep, *TIMESTEPS)
        self.world, self.timestep = load_world(world), timestep
        robot = self.world.robot
        self.body = body or (read_urdf(robot).body if robot.urdf else built_in_body(robot))
        self.deck = Deck(robot, self.body)
        self._engines: dict[bool, Engine] = {}  # by whether the robot is folded
        self._stances: dict[float, Stance] = {}

    @property
    def footprint(self) -> list[tuple[float, float]]:
        """The robot's outline in metres from the base link's origin: its own, or the box around its body."""
        return [(x, y) for x, y in self.world.robot.footprint or self.body.plan.corners]

    def start(
        self, conditions: Conditions, speed: float, wall: float, *, record: bool = False, care: Care = CAREFUL
    ) -> Drive:
        """Put the robot at a true speed (m/s), `wall` metres from the wall. This ends any earlier run."""
        if math.isnan(conditions.torque):
            raise WorldError(NO_BRAKE)
        load = self.deck.load(conditions)
        folded = load.feedback * conditions.most_friction < FOLDABLE and not self.timestep
        if folded not in self._engines:
            self._engines[folded] = Engine(self.body, self.deck, folded=folded)
        stepper = PlainSteps(self.timestep) if self.timestep else Leaps(care)
        return Drive(Run(self._engines[folded], conditions, load, speed, wall, record), stepper)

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
        """Stop by quick strides, and again by careful ones if the robot hung near its balance."""
        for care in (QUICK, CAREFUL):
            drive = self.start(
                conditions, speed * (1 + conditions.speed_error), wall, record=record, care=care
            )
            outcome = _brake_to_rest(drive, friction)
            # Plain steps, and strides where the grip may change, would only do the same again.
            if not drive.run.tilt.hung or self.timestep or drive.run.grip_may_change:
                break
        return Stop.of(drive.run, outcome)

    def turning_stop(self, conditions: Conditions, speed: float, turn_rate: float) -> TurningStop:
        """Command the brake in a steady turn: at `speed` (m/s, negative in reverse) and `turn_rate` (rad/s).

        The slope falls the way that the robot drives at the command. With patches it gives the worse of two
        stops, as `stop` does on an open floor.
        """
        check_range("The speed", speed, -MAX_SPEED, MAX_SPEED)
        check_range("The turn rate", turn_rate, -MAX_TURN_RATE, MAX_TURN_RATE)
        if speed < 0 and conditions.slope:
            conditions = conditions._replace(slope=-conditions.slope)
        floors = worst_floors(conditions) if conditions.patches else [conditions]
        stops = [brake_in_turn(self._steering(floor, START), speed, turn_rate) for floor in floors]
        if len(stops) == 1:
            return stops[0]
        worst = max(stops, key=lambda stop: (stop.outcome != "safe", stop.path.knots[-1].way))
        return worst._replace(tilt=max(stop.tilt for stop in stops))

    def steer(
        self, conditions: Conditions, speed: float = 0.0, turn_rate: float = 0.0, pose: Pose = START
    ) -> Steering:
        """Put the robot in a steady turn on an open floor that falls toward +x. This ends any earlier run.

        Patches have no place there, so the whole floor is the slipperiest. Raises `UnheldTurnError` if the
        tyres cannot hold that turn.
        """
        drive = self._steering(worst_floors(conditions)[0] if conditions.patches else conditions, pose)
        if (speed or turn_rate) and not drive.begin(speed, turn_rate):
            raise UnheldTurnError(
                f"The tyres cannot hold {speed:g} m/s at {turn_rate:g} rad/s as a steady turn."
            )
        return drive

    def _steering(self, conditions: Conditions, pose: Pose) -> Steering:
        if math.isnan(conditions.torque):
            raise WorldError(NO_BRAKE)
        return Steering(self._stance, conditions, pose, self.timestep)

    def _stance(self, speed: float) -> Stance:
        direction = -1.0 if speed < 0 and self.body.plan.wheel_load else 1.0
        if direction not in self._stances:
            if not all(row.track for row in self.body.plan.rows if row.kind == "braked"):
                raise WorldError(
                    "This robot cannot turn by its wheels' speeds: a braked axle has only one wheel."
                )
            self._stances[direction] = Stance(Rig(self.body, self.deck, direction))
        return self._stances[direction]

    def close(self) -> None:
        """Release the PyBullet clients. Closing twice is harmless."""
        for engine in self._engines.values():
            engine.close()
        for stance in self._stances.values():
            stance.rig.close()
        self._engines, self._stances = {}, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Self], tuple[World, float | None, Body]]:
        # The body travels along, so that a worker needs neither the URDF nor its meshes.
        return type(self), (self.world, self.timestep, self.body)
