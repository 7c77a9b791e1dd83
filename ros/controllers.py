"""The limits of ros2_control's base controllers. They come after the monitor, so they ramp its zero."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from brakelab.common.errors import InputError
from brakelab.ros.nav2.releases import Release
from brakelab.ros.parameters.files import ParameterFile, Parameters

# A controller is known by its plugin's type, or else by a key that only it has.
TYPES = {
    "differential": r"diff_drive_controller/",
    "mecanum": r"\w*mecanum\w*/\w+Controller",
    "omni": r"\w*omni\w*/\w+Controller",
    "tricycle": r"\w*tricycle\w*/\w+Controller",
    "swerve": r"\w*(swerve|four_wheel_steering)\w*/\w+Controller",
    "steered": r"\w*steering\w*/\w+Controller",
}
KEYS = {
    "mecanum": r"linear\.y\.|front_left_wheel_command_joint_name",
    "omni": r"wheel_offset",
    "tricycle": r"traction(\.|_joint_name)",
    "steered": r"traction_joints|rear_wheels_names",
    "differential": r"left_wheel_names|(linear\.x|angular\.z)\.(has|max|min)_",
}
# The values of `robot.drive` that a controller may go with, where there are several.
DRIVES_OF = {"differential": ("differential", "skid"), "steered": ("ackermann", "tricycle")}


class AxisLimits(NamedTuple):
    """Limits along x (in m and s) or about z (in rad and s), as magnitudes that are infinite where unset.

    The reverse of a turn is to the right. `jerk` is the lesser of the two directions'.
    """

    speed: float
    reverse_speed: float
    acceleration: float
    reverse_acceleration: float
    deceleration: float
    reverse_deceleration: float
    jerk: float


UNLIMITED = AxisLimits(*[math.inf] * 7)


@dataclass(frozen=True)
class BaseController:
    """What a controller lets the base do. It sends a zero once a command is `timeout` s old."""

    name: str
    linear: AxisLimits
    angular: AxisLimits
    timeout: float

    @classmethod
    def read(cls, file: ParameterFile, release: Release) -> Self | None:
        """Read the controller that goes with a release of Nav2. Of several, the worst of each limit holds."""
        if not (found := find_controller(file)):
            return None
        nodes = {node: file.parameters(node) for node in found.nodes}
        try:
            linears, angulars, timeouts = zip(
                *(_read(keys, found.kind, release) for keys in nodes.values()), strict=True
            )
        except InputError as error:
            raise InputError(f"In the base controller '{next(iter(nodes)).name}', {error}") from None
        return cls(found.name, _worst([*linears]), _worst([*angulars]), max(timeouts))

    @classmethod
    def under_any(cls, file: ParameterFile, releases: Sequence[Release]) -> Self | None:
        """Return the worst of each limit under some releases, but for later ones that could not run it."""
        readings = []
        for release in releases[1:]:
            with suppress(InputError):
                readings.append(cls.read(file, release))
        if not (first := cls.read(file, releases[0])):
            return None
        found = [first, *filter(None, readings)]
        return replace(
            first,
            linear=_worst([each.linear for each in found]),
            angular=_worst([each.angular for each in found]),
        )

    @property
    def speeds(self) -> tuple[float, float]:
        """The lowest and the highest speed, in m/s."""
        return 0.0 - self.linear.reverse_speed, self.linear.speed

    @property
    def turn_rates(self) -> tuple[float, float]:
        """The lowest and the highest turn rate, in rad/s."""
        return 0.0 - self.angular.reverse_speed, self.angular.speed

    def describe(self) -> str:
        """Say in one line which limits it has."""
        x, z = self.linear, self.angular
        limits = {
            "{:g} to {:g} m/s": self.speeds,
            "{:g} to {:g} rad/s": self.turn_rates,
            "brakes at {:g} m/s² ahead and {:g} in reverse": (x.deceleration, x.reverse_deceleration),
            "ends a turn at {:g} rad/s²": (min(z.deceleration, z.reverse_deceleration),),
            "jerk {:g} m/s³": (x.jerk,),
            "jerk {:g} rad/s³": (z.jerk,),
            "times out after {:g} s": (self.timeout,),
        }
        said = (text.format(*sizes) for text, sizes in limits.items() if all(map(math.isfinite, sizes)))
        return f"{self.name}: {', '.join(said) or 'no limits'}{', no time-out' * math.isinf(self.timeout)}"


class FoundController(NamedTuple):
    """The `nodes` that control the base, and their `kind`, as a key of `TYPES`."""

    nodes: list[PurePosixPath]
    kind: str

    @property
    def name(self) -> str:
        """What the file calls them."""
        return ", ".join(str(node).lstrip("/*") or "/**" for node in self.nodes)

    @property
    def drives(self) -> tuple[str, ...]:
        """The drives that they may belong to."""
        return DRIVES_OF.get(self.kind, (self.kind,))


def find_controller(file: ParameterFile) -> FoundController | None:
    """Return the base's controller in a file, if it has one."""
    signs = [(node, key) for node, keys in file.sections.items() for key in keys]
    for node, keys in file.sections.items():
        for key in (key for key in keys if key.rpartition(".")[2] == "type"):
            typed = node if key == "type" else node.parent / key.removesuffix(".type")
            sections = [each for each in file.sections if each.name == typed.name]
            signs += [(each, str(keys[key])) for each in sections or [typed]]
    kinds: dict[PurePosixPath, str] = {}
    for kind, pattern in (*TYPES.items(), *KEYS.items()):
        kinds = {node: kind for node, sign in signs if re.match(pattern, sign)} | kinds
    nodes = sorted(kinds)
    nodes = [node for node in nodes if "*" not in str(node)] or [n for n in nodes if n.name != "**"] or nodes
    if len(found := sorted({kinds[node] for node in nodes})) > 1:
        raise InputError(f"The files hold base controllers of several drives: {', '.join(found)}. Keep one.")
    return FoundController(nodes, found[0]) if nodes else None


def _read(keys: Parameters, kind: str, release: Release) -> tuple[AxisLimits, AxisLimits, float]:
    """Return the linear and the angular limits of one controller, and its time-out (s)."""
    timeout = _size(keys, "cmd_vel_timeout", 1, 500 if kind == "tricycle" else 0.5) or math.inf
    if kind == "differential":
        return _axis(keys, "linear.x.", release), _axis(keys, "angular.z.", release), timeout
    if kind == "mecanum":  # older ones have no limits, so only the ramps count
        x, y, z = (
            _limits(keys, axis, humble=False, switched=False)._replace(speed=math.inf, reverse_speed=math.inf)
            for axis in ("linear.x.", "linear.y.", "angular.z.")
        )
        sideways = min(y.deceleration, y.reverse_deceleration)
        y = y._replace(deceleration=sideways, reverse_deceleration=sideways)
        return _worst([x, y]), z, _size(keys, "reference_timeout", 1, 0.0)
    if kind == "tricycle" and any(key.startswith("traction.") for key in keys):
        if not (radius := _size(keys, "wheel_radius", 1, 0.0)):
            raise InputError("the traction's limits are in radians of the wheel, so give its wheel_radius.")
        gain, loss, jerk = (
            radius * _size(keys, f"traction.max_{each}", 1, math.inf)
            for each in ("acceleration", "deceleration", "jerk")
        )
        return AxisLimits(math.inf, math.inf, gain, gain, loss, loss, jerk), UNLIMITED, timeout / 1000
    if "cmd_vel_timeout" in keys or kind == "omni":
        return UNLIMITED, UNLIMITED, timeout / (1000 if kind == "tricycle" else 1)
    return UNLIMITED, UNLIMITED, _size(keys, "reference_timeout", 1, 1.0)


def _axis(keys: Parameters, axis: str, release: Release) -> AxisLimits:
    """Return an axis's limits. Jazzy began with Humble's limiter, so the weaker ramps hold there."""
    if release.distribution == "Humble":
        return _limits(keys, axis, humble=True, switched=True)
    newer = _limits(keys, axis, humble=False, switched=release.distribution == "Jazzy")
    if release.distribution != "Jazzy":
        return newer
    older = _limits(keys, axis, humble=True, switched=True)
    return _worst([older._replace(speed=newer.speed, reverse_speed=newer.reverse_speed), newer])


def _limits(keys: Parameters, axis: str, *, humble: bool, switched: bool) -> AxisLimits:
    """Read an axis as Humble's limiter does, or the later one. `switched` releases read the `has_` keys."""

    def pair(kind: str, negative: str) -> tuple[float, float]:
        """Return a limit and its opposite, which mirrors it if unset. Without the first, neither holds."""
        has = keys.get(switch := f"{axis}has_{kind}_limits", not humble) if switched else True
        if not isinstance(has, bool):
            raise InputError(f"{switch} is {has!r:.60}. Write true or false.")
        most = _size(keys, f"{axis}max_{kind}", 1, math.inf) if has else math.inf
        return most, _size(keys, axis + negative, -1, most) if most < math.inf else most

    gain, loss = pair("acceleration", "min_acceleration" if humble else "max_acceleration_reverse")
    brakes = loss, gain
    if not humble and gain < math.inf:
        brakes = (
            _size(keys, f"{axis}max_deceleration", -1, loss),
            _size(keys, f"{axis}max_deceleration_reverse", 1, gain),
        )
    jerk = min(pair("jerk", "min_jerk")) * (2 if humble else 1)  # Humble allows twice what it is told
    return AxisLimits(*pair("velocity", "min_velocity"), gain, loss, *brakes, jerk)


def _size(keys: Parameters, key: str, sign: int, default: float) -> float:
    """Return the magnitude of a value that must have this sign. NaN means unset, as it does in ROS."""
    try:  # as text, since ROS reads 5e-1 as a number and PyYAML does not
        size = sign * float(str(value := keys.get(key, math.nan)))
    except ValueError:
        raise InputError(f"{key} is {value!r:.60}. Give a number, or .nan to leave it unset.") from None
    if size < 0:
        raise InputError(f"{key} is {value}, and must be {'positive' if sign > 0 else 'negative'}.")
    if size == 0 and not key.endswith(("velocity", "timeout")):
        raise InputError(f"{key} is 0, so the base could not start or stop. For no limit, write .nan.")
    return default if math.isnan(size) else size + 0.0


def _worst(readings: list[AxisLimits]) -> AxisLimits:
    """Return the highest of each speed, and the lowest of each other limit."""
    columns = list(zip(*readings, strict=True))
    return AxisLimits(*map(max, columns[:2]), *map(min, columns[2:]))
