"""The parameters of Nav2's nodes, each with its limits and Nav2's default."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MONITOR, SMOOTHER = "collision_monitor", "velocity_smoother"
MOST_STEPS = 2000  # of an approach zone's look ahead
# The keys that change nothing in the model of a stop, each with a value of its type.
UNMODELLED = {
    **dict.fromkeys(("transform_tolerance", "stop_pub_timeout", "bond_heartbeat_period"), 1.0),
    **dict.fromkeys(("odom_duration", "sampling_distance", "frame_hold_timeout"), 1.0),
    **dict.fromkeys(("min_height", "max_height"), 1.0),  # of an exclusion zone
    **dict.fromkeys(("use_sim_time", "visualize", "enable_stamped_cmd_vel", "use_realtime_priority"), True),
    **dict.fromkeys(("autostart_node", "polygon_subscribe_transient_local"), True),
    **dict.fromkeys(("stamp_smoothed_velocity_with_smoothing_time", "collision_points_marker_3d"), True),
    **dict.fromkeys(
        ("odom_frame_id", "state_topic", "polygon_pub_topic", "odom_topic", "transport_type"), ""
    ),
    "treat_unknown_as_obstacle": True,
    "cost_threshold": 1,
}
# Nav2 reads these only for a zone or source of some types or actions. 'None' is a type that was left out.
READ_FOR = {
    "points": {"polygon", "None"},
    "radius": {"circle"},
    "slowdown_ratio": {"slowdown"},
    "holonomic": {"velocity_polygon"},
    "obstacles_angle": {"range"},
    "sampling_distance": {"polygon"},
    **{key: {"limit"} for key in ("linear_limit", "angular_limit")},
    **{key: {"approach"} for key in ("time_before_collision", "simulation_time_step")},
    **{key: {"pointcloud"} for key in ("min_height", "max_height", "min_range")},
}
PAIR = re.compile(r"\[([^][]*)\]")


def _corners(value: Any) -> Any:
    """Read a string of pairs, or Humble's flat list."""
    if isinstance(value, str):
        inside = re.fullmatch(r"\[(.*)\]|", value.strip(), re.DOTALL)
        if not inside or PAIR.sub("", inside[1] or "").strip(", \t\n"):
            raise ValueError("write the corners as '[[x, y], ...]'")
        return [pair.replace(",", " ").split() for pair in PAIR.findall(inside[1] or "")]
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

    def written(self) -> dict[str, Any]:
        """Return the parameters that were set, as a file holds them."""
        given = self.model_dump(exclude_unset=True)
        return {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}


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
    exclusion_zones: list[str] = Field(default=[], max_length=50)
    min_height: float = 0.05
    max_height: float = 0.5
    min_range: float = 0.0
    use_global_height: bool = False
    obstacles_angle: float = Field(default=math.pi / 180, ge=1e-4)


class ExclusionSettings(Settings):
    """One of a source's `exclusion_zones`."""

    type: Literal["polygon", "circle"] = "polygon"
    enabled: bool = False
    points: Corners | None = Field(default=None, min_length=3)
    radius: Metres | None = Field(default=None, gt=0)
    frame_id: str = ""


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
    trigger_consecutive_points: int = Field(default=1, ge=1, le=10**6)
    release_consecutive_points: int = Field(default=1, ge=1, le=10**6)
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
