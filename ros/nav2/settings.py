"""The parameters of Nav2's nodes, each with its limits and Nav2's default."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from brakelab.common.errors import InputError
from brakelab.ros.nav2.parameter_types import needed_spelling
from brakelab.ros.parameters.files import dotted

MOST_STEPS = 2000  # of an approach zone's look ahead
# These change nothing of how a robot is stopped.
HARMLESS = re.compile(
    "use_sim_time|use_realtime_priority|enable_stamped_cmd_vel|bond_heartbeat_period|autostart_node|"
    "odom_frame_id|state_topic|transform_tolerance|stop_pub_timeout|visualize|polygon_pub_topic|"
    "polygon_subscribe_transient_local|odom_topic|odom_duration|stamp_smoothed_velocity_with_smoothing_time|"
    "min_height|max_height|min_range|use_global_height|transport_type|obstacles_angle|sampling_distance"
)
# Later releases know these, and may stop later for them. Each is given with the value that changes nothing.
WEAKENING = {"trigger_consecutive_points": 1, "exclusion_zones": []}


class Omission(NamedTuple):
    """A setting that is not modelled. If it is `unsafe`, the real robot may stop later than ours."""

    text: str
    unsafe: bool = False

    def __str__(self) -> str:
        return self.text + " This fails the file." * self.unsafe


def _corners(value: Any) -> Any:
    """Read Jazzy's string of pairs, or Humble's flat list."""
    if isinstance(value, str):
        if value.count("[") > 1001 or "[[[" in value.replace(" ", "") or set(value) & set("&*!{"):
            raise ValueError("give up to 1,000 corners, as '[[x, y], ...]'")
        try:
            return yaml.load(value, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            raise ValueError("write the corners as '[[x, y], ...]'") from None
    if isinstance(value, list) and not any(isinstance(each, list | tuple) for each in value):
        return [value[index : index + 2] for index in range(0, len(value), 2)]
    return value


Metres = Annotated[float, Field(ge=-1e6, le=1e6)]
Corners = Annotated[list[tuple[Metres, Metres]], BeforeValidator(_corners), Field(max_length=1000)]
Bound = Annotated[float, Field(allow_inf_nan=True, ge=-math.inf)]
Seconds = Annotated[float, Field(ge=0)]
Up = Annotated[float, Field(ge=0)]
Down = Annotated[float, Field(le=0)]


class Settings(BaseModel):
    """One group of parameters."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True, coerce_numbers_to_str=True)


class SmootherSettings(Settings):
    """The velocity smoother. Each triple is for x, y and the turn."""

    smoothing_frequency: float = Field(default=20.0, ge=1, le=1000)
    velocity_timeout: Seconds = 1.0
    feedback: Literal["OPEN_LOOP", "CLOSED_LOOP"] = "OPEN_LOOP"
    scale_velocities: bool = False
    max_velocity: tuple[Up, Up, Up] = (0.5, 0.0, 2.5)
    min_velocity: tuple[Down, Down, Down] = (-0.5, 0.0, -2.5)
    max_accel: tuple[Up, Up, Up] = (2.5, 0.0, 3.2)
    max_decel: tuple[Down, Down, Down] = (-2.5, 0.0, -3.2)
    deadband_velocity: tuple[float, float, float] = (0.0, 0.0, 0.0)


class MonitorSettings(Settings):
    """The collision monitor's own keys."""

    polygons: list[str] = Field(max_length=50)
    observation_sources: list[str] = Field(default=[], max_length=50)
    enabled: bool = True
    source_timeout: Seconds = 2.0
    base_shift_correction: bool = True
    base_frame_id: str = "base_footprint"
    cmd_vel_in_topic: str = "cmd_vel_smoothed"
    cmd_vel_out_topic: str = "cmd_vel"


class SourceSettings(Settings):
    """One of `observation_sources`."""

    type: Literal["scan", "pointcloud", "range", "polygon", "costmap"] = "scan"
    topic: str = "scan"
    enabled: bool = True
    source_timeout: Seconds | None = None


class ZoneSettings(Settings):
    """One of `polygons`."""

    type: Literal["polygon", "circle", "velocity_polygon"]
    action_type: Literal["stop", "slowdown", "limit", "approach", "none"]
    enabled: bool = True
    points: Corners | None = Field(default=None, min_length=3)
    radius: Metres | None = Field(default=None, ge=0)
    polygon_sub_topic: str | None = None
    footprint_topic: str = "local_costmap/published_footprint"
    velocity_polygons: list[str] | None = Field(default=None, max_length=500)
    holonomic: bool = False
    sources_names: list[str] | None = None
    min_points: int = Field(default=4, ge=0, le=10**6)
    max_points: int | None = Field(default=None, ge=0, le=10**6)  # Humble's, which is one less
    slowdown_ratio: Up = 0.5
    linear_limit: Up = 0.5
    angular_limit: Up = 0.5
    time_before_collision: float = Field(default=2.0, gt=0)
    simulation_time_step: float = Field(default=0.1, gt=0)

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        if self.time_before_collision > MOST_STEPS * self.simulation_time_step:
            raise ValueError(f"time_before_collision is over {MOST_STEPS:,} times simulation_time_step")
        return self


class BandSettings(Settings):
    """One of a zone's `velocity_polygons`."""

    points: Corners = Field(min_length=3)
    linear_min: Bound
    linear_max: Bound
    theta_min: Bound
    theta_max: Bound
    direction_start_angle: float = -math.pi
    direction_end_angle: float = math.pi


class CostmapSettings(Settings):
    """The outline that a costmap publishes."""

    footprint: Corners = []
    robot_radius: Metres = Field(default=0.1, ge=0)
    footprint_padding: Metres = 0.01


Group = TypeVar("Group", bound=Settings)


class SettingsReader:
    """Reads groups of one node's parameters, and collects in `omissions` what it cannot honour."""

    def __init__(self, node: str, parameters: Mapping[str, Any]) -> None:
        self.node = node
        self.omissions: list[Omission] = []
        self._groups: dict[str, dict[str, Any]] = {}
        for name, value in dotted(parameters).items():
            group, _, key = name.rpartition(".")
            self._groups.setdefault(group, {})[key] = value

    def read(self, kind: type[Group], group: str = "") -> Group:
        """Return the parameters whose names start with `group`, or say which is wrong."""
        given, prefix = self._groups.get(group, {}), ".".join(filter(None, (self.node, group)))
        try:
            settings = kind.model_validate(given)
        except ValidationError as errors:
            error = errors.errors()[0]
            name = ".".join([prefix, *map(str, error["loc"][:1])])
            if error["type"] == "missing" and len(error["loc"]) == 1:
                raise InputError(f"{name!r:.200} is missing, and Nav2 has no default for it.") from None
            value = f" is {given[str(error['loc'][0])]!r:.80}" if error["loc"] else ""
            why = "it has too few numbers" if error["type"] == "missing" else error["msg"]
            raise InputError(f"{name!r:.200}{value}: {why.removeprefix('Value error, ')}.") from None
        for key, value in given.items():
            if spelling := needed_spelling(key, given, vars(settings).get(key)):
                self.omit(f"'{prefix}.{key}' needs {spelling}, or Nav2 will not start.", unsafe=True)
            elif getattr(settings, "enabled", True):
                self._check(f"{prefix}.{key}", key, value, settings)
        return settings

    def values(self, key: str) -> list[Any]:
        """Return what each group gives for a key, as it is written."""
        return [group[key] for group in self._groups.values() if key in group]

    def omit(self, text: str, *, unsafe: bool = False) -> None:
        """Note something that is not modelled."""
        self.omissions.append(Omission(text, unsafe))

    def _check(self, name: str, key: str, value: Any, settings: Settings) -> None:
        if key in WEAKENING:
            if value != WEAKENING[key]:
                self.omit(f"{name!r} can delay a stop after Nav2 1.3, and is not modelled.", unsafe=True)
        elif key not in type(settings).model_fields:
            if not HARMLESS.fullmatch(key):
                self.omit(f"{name!r} is left out: Nav2 1.3 has no such setting, and ignores it too.")
        elif key == "points" and isinstance(value, str) and len(getattr(settings, key)) == 3:
            self.omit(f"{name!r} has three corners, and Nav2 1.3 uses no fewer than four.", unsafe=True)
