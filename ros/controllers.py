"""The limits of ros2_control's diff_drive controller. They come after the monitor, so they ramp its zero."""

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

# A controller is known by its plugin's type, or by a key that only it has.
DIFF_DRIVE = re.compile(r"diff_drive_controller/|left_wheel_names|(linear\.x|angular\.z)\.(has|max|min)_")
OTHER_DRIVE = re.compile(
    r"\w*(mecanum|omni|steering|tricycle|swerve)\w*/\w+Controller|linear\.y\.|traction(\.|_joint)"
    r"|front_left_wheel_command_joint_name|rear_wheels_names|wheel_offset"
)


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
        if not (nodes := {node: file.parameters(node) for node in _find(file)}):
            return None
        try:
            linear, angular = (
                _worst([_axis(keys, axis, release) for keys in nodes.values()])
                for axis in ("linear.x.", "angular.z.")
            )
            timeout = max(_size(keys, "cmd_vel_timeout", 1, 0.5) or math.inf for keys in nodes.values())
        except InputError as error:
            raise InputError(f"In the base controller '{next(iter(nodes)).name}', {error}") from None
        return cls(", ".join(str(node).lstrip("/*") or "/**" for node in nodes), linear, angular, timeout)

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


def _find(file: ParameterFile) -> list[PurePosixPath]:
    """Return the names of the diff_drive controllers. Refuse the controller of any other drive."""
    signs = [(node, key) for node, keys in file.sections.items() for key in keys]
    for node, keys in file.sections.items():
        for key in (key for key in keys if key.rpartition(".")[2] == "type"):
            typed = node if key == "type" else node.parent / key.removesuffix(".type")
            sections = [each for each in file.sections if each.name == typed.name]
            signs += [(each, str(keys[key])) for each in sections or [typed]]
    for node, sign in reversed(signs):
        if OTHER_DRIVE.match(sign):
            raise InputError(
                f"The base controller '{node.name}' is of another drive ({sign:.100}), and only diff_drive's "
                "limits can be read. Leave it out, and state its limits as the world's brake."
            )
    nodes = sorted({node for node, sign in signs if DIFF_DRIVE.match(sign)})
    return [node for node in nodes if "*" not in str(node)] or [n for n in nodes if n.name != "**"] or nodes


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
