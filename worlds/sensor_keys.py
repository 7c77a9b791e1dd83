"""The keys of `[[lidars]]`, `[[depth_cameras]]` and `[[range_sensors]]`: what a robot sees with."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from brakelab.worlds.sections import OptionalQuantity, Point, Section, drawn

SENSOR_LISTS = {"lidars": 8, "depth_cameras": 16, "range_sensors": 32}  # and the most tables in each
Limits = Annotated[list[Annotated[float, Field(ge=0, le=1000)]], Field(min_length=2, max_length=2)]
Sector = Annotated[list[Annotated[float, Field(ge=-360, le=360)]], Field(min_length=2, max_length=2)]


class MountedSensor(Section):
    """What all three kinds have. A key from `rate` on that is omitted comes from `[sensor]`."""

    topic: str = Field(default="scan", min_length=1, max_length=200)
    position: Annotated[Point, "m"] = Field(default=[0.0, 0.0])
    height: Annotated[float | None, "m"] = Field(default=None, ge=0, le=10)
    heading: Annotated[float, "degrees"] = Field(default=0.0, ge=-360, le=360)
    tilt: Annotated[float | None, "degrees"] = Field(default=None, ge=0, le=90)
    field_of_view: Annotated[float, "degrees"] = Field(default=360.0, ge=0.1, le=360)
    range: Annotated[Limits, "m"] = Field(default=[0.05, 12.0])
    rate: Annotated[float | None, "Hz"] = Field(default=None, ge=0.1, le=1000)
    delay: Annotated[float | None, "s"] = Field(default=None, ge=0, le=10)
    range_noise: Annotated[float | None, "m"] = Field(default=None, ge=0, le=100)
    noise_per_metre: float | None = Field(default=None, ge=0, le=1)
    quantisation: Annotated[float | None, "m"] = Field(default=None, ge=0, le=10)
    dropout_rate: float | None = Field(default=None, ge=0, le=0.99)
    outlier_rate: float | None = Field(default=None, ge=0, le=0.5)
    outlier_size: Annotated[float | None, "m"] = Field(default=None, ge=0, le=100)

    @field_validator("range")
    @classmethod
    def _check_range(cls, limits: list[float]) -> list[float]:
        if limits[0] >= limits[1]:
            raise ValueError("give the nearest that it reads, and then the farthest")
        return limits


class Lidar(MountedSensor):
    """A scanner that publishes one level layer of beams."""

    beams: int = Field(default=360, ge=1, le=20_000)
    masked: Annotated[list[Sector] | None, "degrees"] = Field(
        default=None, max_length=720
    )  # from its heading
    range_bias: Annotated[OptionalQuantity, drawn(-100, 100), "m"] = None


class DepthCamera(MountedSensor):
    """A sensor that publishes a point cloud: a pinhole camera, or a lidar with `rows` of beams."""

    topic: str = Field(default="points", min_length=1, max_length=200)
    height: Annotated[float, "m"] = Field(ge=0, le=10)
    field_of_view: Annotated[float, "degrees"] = Field(default=60.0, ge=0.1, le=360)
    range: Annotated[Limits, "m"] = Field(default=[0.4, 4.0])
    vertical_view: Annotated[float, "degrees"] = Field(default=45.0, ge=0, lt=180)
    pitch: Annotated[float, "degrees"] = Field(default=0.0, ge=-90, le=90)  # positive looks down
    columns: int = Field(default=320, ge=1, le=20_000)
    rows: int = Field(default=240, ge=1, le=20_000)
    pinhole: bool = True
    range_bias: Annotated[float | None, "m"] = Field(default=None, ge=-100, le=100)

    @model_validator(mode="after")
    def _check_view(self) -> Self:
        if self.pinhole and self.field_of_view >= 180:
            raise ValueError("a camera's field_of_view is under 180. For a lidar, set pinhole = false")
        return self


class RangeSensor(MountedSensor):
    """A sensor such as a sonar, which publishes the distance to the nearest thing in its cone."""

    topic: str = Field(default="range", min_length=1, max_length=200)
    field_of_view: Annotated[float, "degrees"] = Field(default=15.0, ge=0.1, le=180)
    range: Annotated[Limits, "m"] = Field(default=[0.05, 2.0])
    saturates: bool = False  # with nothing in range it reads its farthest, and not infinity
    range_bias: Annotated[float | None, "m"] = Field(default=None, ge=-100, le=100)
