"""The keys of a world, each with its limits, its unit and its default."""

import re
from collections.abc import Iterator
from textwrap import shorten
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import Field, ValidationInfo, field_validator, model_validator
from pydantic.fields import FieldInfo

from brakelab.common.display import Displayed, Overview
from brakelab.common.errors import suggest
from brakelab.worlds.distributions import Distribution, quantile
from brakelab.worlds.scene_keys import Scene
from brakelab.worlds.sections import OptionalQuantity, Point, Quantity, Section, drawn, leaves
from brakelab.worlds.sensor_keys import SENSOR_LISTS, DepthCamera, Lidar, MountedSensor, RangeSensor

WORLD_FORMAT = 2  # which only adds keys to format 1
MAX_SPEED = 50.0
MAX_TURN_RATE = 20.0  # rad/s
HEAVIEST = 25_000  # wheel masses; beyond it the solver is too slow to pass forces through a wheel
MAX_HEIGHT = 10.0  # m
MAX_TICKS = 100_000
AT_REST = 0.005  # m/s of the footprint's fastest point
DEFAULT_TORQUE, MAX_TORQUE = 0.3, 1e12  # N·m
STEERING_RATE = 90.0  # degrees a second
BUILT_IN_BODY = ("mass", "wheel_mass", "wheel_radius", "wheelbase", "track", "com_height")


class Robot(Section):
    """A built-in body with its centre of mass in the middle, or the body in a URDF file."""

    drive: Literal["skid", "differential", "mecanum", "omni", "ackermann", "tricycle"] = "skid"
    mass: Annotated[float, "kg"] = Field(default=11.0, ge=0.02, le=20_000)
    wheel_mass: Annotated[float, "kg"] = Field(default=0.25, ge=0.001, le=1000)
    wheel_radius: Annotated[float, "m"] = Field(default=0.08, ge=0.005, le=2)
    wheelbase: Annotated[float, "m"] = Field(default=0.32, ge=0.02, le=10)
    track: Annotated[float, "m"] = Field(default=0.38, ge=0.02, le=10)
    com_height: Annotated[float, "m"] = Field(default=0.08, ge=0.001, le=MAX_HEIGHT)
    max_speed: Annotated[float, "m/s"] = Field(default=3.0, ge=0.02, le=MAX_SPEED)
    max_turn_rate: Annotated[float, "rad/s"] = Field(default=1.0, ge=0, le=MAX_TURN_RATE)
    max_reverse_speed: Annotated[float, "m/s"] = Field(default=0.3, ge=0, le=MAX_SPEED)
    max_sideways_speed: Annotated[float | None, "m/s"] = Field(default=None, ge=0, le=MAX_SPEED)
    max_steering_angle: Annotated[float | None, "degrees"] = Field(default=None, ge=1, le=90)
    steering_rate: Annotated[float | None, "degrees/s"] = Field(default=None, ge=1, le=100_000)
    footprint: Annotated[list[Point] | None, "m"] = Field(default=None, min_length=3, max_length=100)
    radius: Annotated[float | None, "m"] = Field(default=None, ge=0.01, le=10)
    max_acceleration: Annotated[float, "m/s^2"] = Field(default=1.0, ge=0.01, le=100)
    payload: Annotated[Quantity, drawn(0, 20_000), "kg"] = 0.0
    payload_height: Annotated[OptionalQuantity, drawn(0, MAX_HEIGHT), "m"] = None
    urdf: str | None = None
    urdf_args: dict[str, str | bool | int | float] | None = None
    wheels: list[str] | None = Field(default=None, min_length=1)
    wheel_load: float = Field(default=0.5, ge=0.1, le=0.9)

    @property
    def top_reverse_speed(self) -> float:
        """How fast it may back up, in m/s: never faster than it drives ahead."""
        return min(self.max_reverse_speed, self.max_speed)

    @property
    def top_sideways_speed(self) -> float:
        """How fast it may move sideways, in m/s, if its drive can."""
        return self.max_speed if self.max_sideways_speed is None else self.max_sideways_speed

    def steering_angle(self, drive: str) -> float:
        """Return `max_steering_angle`, or else the default for a drive."""
        return self.max_steering_angle or (90.0 if drive == "tricycle" else 35.0)

    @property
    def states_drive(self) -> bool:
        """Whether `drive` was given, and so overrides what a URDF shows."""
        return "drive" in self.model_fields_set

    @field_validator("footprint")
    @classmethod
    def _check_footprint(cls, corners: list[list[float]] | None) -> list[list[float]] | None:
        edges = zip(corners, corners[1:] + corners[:1], strict=True) if corners else None
        if edges and abs(sum(x * next_y - y * next_x for (x, y), (next_x, next_y) in edges)) < 1e-6:
            raise ValueError(f"robot.footprint = {corners} has no area. List its corners in order around it")
        return corners

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        if self.radius and self.footprint:
            raise ValueError("robot.radius and robot.footprint both give the outline. Leave one out")
        if self.max_sideways_speed and not self.urdf and self.drive not in ("mecanum", "omni"):
            raise ValueError(f"robot.max_sideways_speed needs a mecanum or omni drive, not '{self.drive}'")
        if self.urdf is not None:
            for key in BUILT_IN_BODY:
                if getattr(self, key) != Robot.model_fields[key].default:
                    raise ValueError(f"robot.{key} comes from robot.urdf, so leave it out or edit that file")
        elif self.urdf_args is not None:
            raise ValueError("robot.urdf_args holds a xacro file's arguments, so it needs robot.urdf")
        elif self.wheels is not None:
            raise ValueError("robot.wheels names joints in a URDF, so it needs robot.urdf")
        elif self.mass < 4.04 * self.wheel_mass:
            raise ValueError(
                f"robot.mass = {self.mass:g} includes four wheels of robot.wheel_mass = {self.wheel_mass:g}, "
                "and must leave some for the chassis"
            )
        elif (loaded := self.mass + quantile(self.payload, 0.999)) > HEAVIEST * self.wheel_mass:
            raise ValueError(
                f"robot.mass with robot.payload is {loaded:g} kg, over the limit of "
                f"{HEAVIEST:,} times robot.wheel_mass = {self.wheel_mass:g}"
            )
        return self


class Brake(Section):
    """After `latency`, each wheel resists with `torque + damping * its angular speed`.

    With `deceleration`, the drive ramps its wheels' speed down, and that is only the most that it can exert.
    """

    latency: Annotated[Quantity, drawn(0, 10), "s"] = 0.0
    torque: Annotated[OptionalQuantity, drawn(0, MAX_TORQUE), "N m"] = None  # `World` knows its default
    damping: Annotated[Quantity, drawn(0, 1e6), "N m s/rad"] = 0.0
    deceleration: Annotated[OptionalQuantity, drawn(0.001, 1000), "m/s^2"] = None
    reverse_deceleration: Annotated[OptionalQuantity, drawn(0.001, 1000), "m/s^2"] = None
    turn_deceleration: Annotated[OptionalQuantity, drawn(0.001, 10_000), "rad/s^2"] = None
    rise_time: Annotated[Quantity, drawn(0, 10), "s"] = 0.0


class Patch(Section):
    """A strip of floor with its own friction. It ends `distance` before the wall."""

    distance: Annotated[Quantity, drawn(0, 10_000), "m"] = 0.0
    length: Annotated[Quantity, drawn(0, 10_000), "m"] = 1.0
    friction: Annotated[Quantity, drawn(0, 10)]


class Floor(Section):
    """Friction between tyre and floor, and the slope in degrees, positive downhill toward the wall."""

    friction: Annotated[Quantity, drawn(0, 10)] = 0.8
    slope: Annotated[Quantity, drawn(-45, 45), "degrees"] = 0.0
    rolling_resistance: Annotated[Quantity, drawn(0, 1)] = 0.0
    sliding_share: Annotated[Quantity, drawn(0, 1)] = 1.0
    patches: list[Patch] = Field(default=[], max_length=20)


class Sensor(Section):
    """The range sensor, the speedometer, and the IMU and encoders that traces record."""

    range_noise: Annotated[float, "m"] = Field(default=0.0, ge=0, le=100)
    range_bias: Annotated[Quantity, drawn(-100, 100), "m"] = 0.0
    speed_error: Annotated[Quantity, drawn(-0.9, 1)] = 0.0
    noise_per_metre: float = Field(default=0.0, ge=0, le=1)
    quantisation: Annotated[float, "m"] = Field(default=0.0, ge=0, le=10)
    dropout_rate: float = Field(default=0.0, ge=0, le=0.99)
    outlier_rate: float = Field(default=0.0, ge=0, le=0.5)
    outlier_size: Annotated[float, "m"] = Field(default=1.0, ge=0, le=100)
    rate: Annotated[float, "Hz"] = Field(default=10.0, ge=0.1, le=1000)
    delay: Annotated[float, "s"] = Field(default=0.0, ge=0, le=10)
    odometry_rate: Annotated[float, "Hz"] = Field(default=50.0, ge=0.1, le=10_000)
    accelerometer_noise: Annotated[float, "m/s^2"] = Field(default=0.0, ge=0, le=100)
    accelerometer_bias: Annotated[Quantity, drawn(-100, 100), "m/s^2"] = 0.0
    gyro_noise: Annotated[float, "rad/s"] = Field(default=0.0, ge=0, le=10)
    gyro_bias: Annotated[Quantity, drawn(-10, 10), "rad/s"] = 0.0
    encoder_ticks: int = Field(default=0, ge=0, le=10**9)
    travel_drift: float = Field(default=0.0, ge=0, le=0.2)
    heading_drift: Annotated[float, "degrees/m"] = Field(default=0.0, ge=0, le=90)


class Task(Section):
    """Where the wall is, the rules of an episode, and what the site of a route is declared to be like."""

    distance: Annotated[Quantity, drawn(0.001, 10_000), "m"] = Distribution(
        "uniform", (0.5, 3.0), 0.001, 10_000
    )
    control_rate: Annotated[float, "Hz"] = Field(default=10.0, ge=0.1, le=1000)
    near: Annotated[float, "m"] = Field(default=0.3, gt=0, le=10_000)
    parking_speed: Annotated[float, "m/s"] = Field(default=0.06, ge=0, le=MAX_SPEED)
    time_limit: Annotated[float, "s"] = Field(default=30.0, gt=0, le=3600)
    known: list[str] = Field(default=[], max_length=20)
    people_speed: Annotated[float | None, "m/s"] = Field(default=None, ge=0, le=20)
    harmless_speed: Annotated[float, "m/s"] = Field(default=AT_REST, ge=AT_REST, le=MAX_SPEED)
    smallest_obstacle: Annotated[float, "m"] = Field(default=0.07, ge=0.001, le=200)
    clear_at_start: Annotated[float, "m"] = Field(default=0.3, ge=0, le=100)


class Obstacle(Section):
    """Appears `distance` ahead of the bumper once the robot has driven `after` metres."""

    distance: Annotated[Quantity, drawn(0.001, 10_000), "m"]
    after: Annotated[Quantity, drawn(0, 10_000), "m"] = 1.0

    @property
    def nearest(self) -> float:
        """How near it can appear, in metres."""
        return quantile(self.distance, 0.0)

    @model_validator(mode="after")
    def _check_nearest(self) -> Self:
        if isinstance(self.distance, Distribution) and self.distance.kind not in ("uniform", "choice"):
            raise ValueError(
                "obstacle.distance must state how near it can be: use a number, uniform or choice"
            )
        return self


class RealStops(Section):
    """The real stops that a calibrated world rests on. Simulating more adds nothing to them."""

    real_stops: int = Field(ge=1, le=10**9)
    speed_range: Annotated[list[Annotated[float, Field(ge=0, le=MAX_SPEED)]], "m/s"] = Field(
        min_length=2, max_length=2
    )
    ahead: bool = True  # false if they all reversed or spun
    reverse_speed: Annotated[float, "m/s"] = Field(default=0.0, ge=0, le=MAX_SPEED)  # the fastest in reverse
    source: Literal["pose", "wheels"] = "pose"
    everyday: bool | None = None  # true if the brake is only what everyday driving has shown
    zero_tested: bool | None = None  # true if that driving held a zero command at about its top speed
    independent: bool = True  # false if the real stops drifted, or may have
    # By how much the real brake commands may have come earlier, and the stops may be longer besides.
    timing: Annotated[float, "s"] = Field(default=0.0, ge=0, le=60)
    doubt: Annotated[float, "m"] = Field(default=0.0, ge=0, le=10_000)
    # How far to either side of the simulated robot the real one may be, for each radian of a stop's turn.
    sideslip: Annotated[float, "m/rad"] = Field(default=0.0, ge=0, le=10_000)
    # The sharpest turn in which the simulated robot stands for the real one. None if nothing showed a limit.
    turn_limit: Annotated[float | None, "rad/s"] = Field(default=None, ge=0, le=10_000)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.speed_range[0] > self.speed_range[1]:
            raise ValueError(f"evidence.speed_range = {self.speed_range} must give the low end first")
        return self


class World(Displayed, Section):
    """A robot, its brake and sensor, a floor and a task."""

    description: str = ""
    robot: Robot = Field(default_factory=Robot)
    brake: Brake = Field(default_factory=Brake, validate_default=True)
    floor: Floor = Field(default_factory=Floor)
    sensor: Sensor = Field(default_factory=Sensor)
    task: Task = Field(default_factory=Task)
    obstacle: Obstacle | None = None
    lidars: list[Lidar] = Field(default=[], max_length=SENSOR_LISTS["lidars"])
    depth_cameras: list[DepthCamera] = Field(default=[], max_length=SENSOR_LISTS["depth_cameras"])
    range_sensors: list[RangeSensor] = Field(default=[], max_length=SENSOR_LISTS["range_sensors"])
    scene: Scene | None = None
    evidence: RealStops | None = None

    @property
    def sensors(self) -> list[MountedSensor]:
        """The sensors that it lists, of every kind."""
        return [*self.lidars, *self.depth_cameras, *self.range_sensors]

    @property
    def fitted_lidars(self) -> list[Lidar]:
        """Its lidars, or the default one if it lists none."""
        taken = any(each.topic == "scan" for each in self.sensors)
        return self.lidars or [Lidar(topic="(default lidar)" if taken else "scan")]

    @property
    def sideslip(self) -> float:
        """How far (m) the real robot may be beside the simulated one, for each radian of a stop's turn."""
        return self.evidence.sideslip if self.evidence else 0.0

    @property
    def turn_evidence(self) -> dict[str, float]:
        """The keys of `evidence` that real turns gave, and that straight stops cannot replace."""
        keys = {"sideslip", "turn_limit"}
        return self.evidence.model_dump(include=keys, exclude_none=True) if self.evidence else {}

    def states(self, key: str) -> bool:
        """Tell whether a key such as 'brake.latency' was given, and not left to its default."""
        section, _, name = key.partition(".")
        return name in getattr(self, section).model_fields_set

    def sensor_of(self, mounted: MountedSensor) -> Sensor:
        """Return a sensor's rate, delay and errors."""
        own = {key: value for key, value in mounted if key in Sensor.model_fields and value is not None}
        return self.sensor.model_copy(update=own)

    @model_validator(mode="after")
    def _check_topics(self) -> Self:
        topics = [each.topic for each in self.sensors]
        if shared := [topic for topic in topics if topics.count(topic) > 1]:
            raise ValueError(f"two sensors have the topic '{shared[0]}'. Give each its own")
        return self

    @field_validator("brake")
    @classmethod
    def _default_torque(cls, brake: Brake, info: ValidationInfo) -> Brake:
        """Fill in an omitted torque, unless the drive ramps or nobody has said how a URDF robot brakes."""
        if "torque" in brake.model_fields_set or "robot" not in info.data:
            return brake
        stays_open = brake.deceleration is not None or (info.data["robot"].urdf and brake.damping == 0)
        keys = dict(brake) | {"torque": None if stays_open else DEFAULT_TORQUE}
        return Brake.model_construct(brake.model_fields_set, **keys)

    @model_validator(mode="after")
    def _check_ticks(self) -> Self:
        rate = max(self.task.control_rate, self.sensor.rate, *(each.rate or 0 for each in self.sensors))
        if self.task.time_limit * rate > MAX_TICKS:
            raise ValueError(
                f"task.time_limit = {self.task.time_limit:g} at {rate:g} Hz is over {MAX_TICKS:,} ticks"
            )
        return self

    @model_validator(mode="after")
    def _check_known(self) -> Self:
        values = leaves(self) if self.task.known else ()
        keys = [key for key, value in values if value is not None and may_be_drawn(key)]
        for key in self.task.known:
            if self.task.known.count(key) > 1:
                raise ValueError(f"task.known names '{key}' twice")
            if key not in keys:
                raise ValueError(
                    f"task.known names '{key}', which this world cannot draw. {suggest(key, keys)}"
                )
        return self

    def overview(self) -> Overview:
        """Return the keys that it states, each cut short."""
        stated = self.model_dump(exclude_unset=True, exclude_none=True, exclude={"description"})
        tables = {name: keys if isinstance(keys, dict) else {"": keys} for name, keys in stated.items()}
        rows = [
            (f"{name}.{key}".rstrip("."), shorten(str(value), 60), UNITS.get(f"{name}.{key}", ""))
            for name, keys in tables.items()
            for key, value in keys.items()
        ]
        return Overview(self.description or "A world", ("Key", "Value", "Unit"), rows)

    def to_dict(self) -> dict[str, Any]:
        """Return every key as plain data, as a TOML file would hold it."""
        unused: dict[str, Any] = {"robot": set(BUILT_IN_BODY) if self.robot.urdf else set()}
        if self.robot.urdf and not self.robot.states_drive:
            unused["robot"].add("drive")
        if not self.robot.urdf and self.robot.drive != "differential":
            unused["robot"] = {"wheel_load"}
        if not self.task.known:
            unused["task"] = {"known"}
        if not self.floor.patches:
            unused["floor"] = {"patches"}
        unused |= {name: True for name in SENSOR_LISTS if not getattr(self, name)}
        if self.scene:
            unused["scene"] = {key for key, value in self.scene if value == []}
        return {"format_version": WORLD_FORMAT, **self.model_dump(exclude_none=True, exclude=unused)}


def may_be_drawn(key: str) -> bool:
    """Whether a dotted key takes a distribution."""
    return Distribution in get_args(KEYS[re.sub(r"\.\d+\.", ".0.", key)].annotation)


def _fields(section: type[Section] = World, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Yield every key with its dotted name, in which the first item of a list stands for them all."""
    for name, field in section.model_fields.items():
        yield prefix + name, field
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from _fields(kind, f"{prefix}{name}.{'0.' * (get_origin(field.annotation) is list)}")


KEYS = dict(_fields())
UNITS = {key: note for key, field in KEYS.items() for note in field.metadata if isinstance(note, str)}
