"""What Nav2's zones must know of a robot besides its stops, and the zones themselves."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from brakelab.common.errors import InputError
from brakelab.learning.export.footprint import Footprint
from brakelab.ros.nav2.releases import AFTER_HUMBLE, Release, releases_named
from brakelab.ros.nav2.settings import SmootherSettings

ANY = 1e9  # past every velocity
MOST_SCANNERS = 16
TOPIC = re.compile(r"(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


@dataclass(frozen=True)
class Nav2Robot:
    """A robot's outline, its velocity smoother and its scanners.

    `max_decel` (m/s²) and `max_turn_decel` (rad/s²) are the smoother's, of either sign. The first defaults to
    Nav2's own, and the second to Nav2's ratio of the two. `scan_topic` is one topic or several, by default
    `scan`, and `scan_range` how far they see (m) from the robot's origin. `nav2` names the release, by
    default any after Humble. `own_smoother` and `base_shift_correction` are those of the user's file.
    """

    footprint: Footprint
    max_decel: float | None = None
    holonomic: bool = False
    scan_topic: str | Sequence[str] | None = None
    scan_range: float | None = None
    max_turn_decel: float | None = None
    nav2: str | None = None
    own_smoother: SmootherSettings | None = None
    base_shift_correction: bool = True

    def __post_init__(self) -> None:
        if self.nav2 is not None:
            releases_named(self.nav2)
        for name, unit in (("max_decel", "m/s²"), ("max_turn_decel", "rad/s²")):
            if (value := getattr(self, name)) is not None and not 0.001 <= abs(value) <= 1e6:
                raise InputError(f"`{name}` is {value:g}. Give 0.001 to 1e6 {unit}, of either sign.")
        if self.scan_range is not None and not 0 < self.scan_range < math.inf:
            raise InputError(f"`scan_range` is {self.scan_range:g}. Give how far the scanners see, in m.")
        if len(self.topics) > MOST_SCANNERS:
            raise InputError(f"`scan_topic` names {len(self.topics)} scanners. Give at most {MOST_SCANNERS}.")
        for topic in self.topics:
            if not TOPIC.fullmatch(topic):
                raise InputError(f"{topic!r} is no ROS topic name. Give one such as /front/scan.")

    @property
    def topics(self) -> list[str]:
        """The topics that were given, each once."""
        return (
            [self.scan_topic]
            if isinstance(self.scan_topic, str)
            else list(dict.fromkeys(self.scan_topic or ()))
        )

    @property
    def ramps(self) -> tuple[float, float]:
        """How fast the smoother slows the command: in m/s², and in rad/s²."""
        ahead, _, around = SmootherSettings().max_decel
        ramp = abs(self.max_decel or ahead)
        return ramp, abs(self.max_turn_decel or ramp * around / ahead)

    @property
    def smoother(self) -> SmootherSettings:
        """The user's smoother, or else Nav2's default, slowing by `ramps`."""
        (ramp, turn_ramp), own = self.ramps, self.own_smoother or SmootherSettings()
        if not self.holonomic:
            return own.model_copy(update={"max_decel": (-ramp, 0.0, -turn_ramp)})
        gains = own.max_accel if self.own_smoother else (ramp, ramp, turn_ramp)
        # A sideways limit that is still 0 may be raised as far as that ahead.
        sideways = own.max_decel[1] or -ramp, gains[1] or gains[0]
        ramps = {
            "max_decel": (-ramp, sideways[0], -turn_ramp),
            "max_accel": (gains[0], sideways[1], gains[2]),
        }
        return own.model_copy(update=ramps)

    @property
    def releases(self) -> list[Release]:
        """The releases under which the zones must hold, oldest first."""
        return AFTER_HUMBLE if self.nav2 is None else releases_named(self.nav2)


@dataclass(frozen=True)
class Band:
    """The `points` (m) of a polygon, for commands within `speeds` (m/s) and `turn_rates` (rad/s).

    For a robot that can move sideways, the command must also point within `directions` (rad), and
    `speeds` then bound its magnitude. That `way` has a name.
    """

    name: str
    speeds: tuple[float, float]
    turn_rates: tuple[float, float]
    points: list[list[float]]
    directions: tuple[float, float] | None = None
    way: str = ""

    @property
    def reach(self) -> float:
        """How far it reaches from the robot's origin, in m."""
        return max(math.hypot(*point) for point in self.points)

    @property
    def width(self) -> float:
        """The narrowest aisle along its way in which it touches neither wall, in m."""
        across = [point[self.way not in ("left", "right")] for point in self.points]
        return round(max(across) - min(across), 3)
