"""Find which way a robot faces in a table: from an angle, or from a quaternion."""

import re
from contextlib import suppress
from math import pi

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.common.geometry import Points, as_points
from brakelab.learning.recordings.channels import HEADING, POSE, LogColumns
from brakelab.learning.recordings.signals import FASTEST_TURN, is_independent
from brakelab.learning.tables.named_columns import Table
from brakelab.learning.tables.quantities import words
from brakelab.ros.bags.messages import yaw_of

STRIDE = 0.2  # s: long enough for a step to show its direction through noise
_QUATERNION = re.compile(r"(.*?)\b(orientation |rotation |quat(ernion)? ?|q ?)([xyzw])")
_PLACE = {"x", "pose", "position", "pos", "translation"}


def read_heading(
    table: Table, x: str, columns: LogColumns, time: Floats, points: Floats
) -> tuple[str, Floats] | None:
    """Return the column and the angles (rad, to the left) for the pose whose first axis is `x`."""
    if columns.heading:
        name = table.find(HEADING, columns.heading)
        return name, _angles(table, name, columns.heading_unit, time, points)
    owner = set(POSE.split(x)[0].split()) - _PLACE
    with suppress(InputError):  # a column that nobody asked for costs no stop
        for prefix, parts in _quaternions(table).items():
            if set(prefix.split()) - _PLACE in (owner, set()) and {"z", "w"} <= set(parts):
                rows = [table.numbers(parts[axis]) if axis in parts else 0 * time for axis in "xyzw"]
                return parts["w"], yaw_of(np.column_stack(rows))
    named = HEADING.among(table)
    own = [name for name in named if owner and owner <= set(words(name).split())]
    # A heading from the wheels would hide a tracked robot's spin.
    others = [
        name for name in named if is_independent(name, chosen=True) or not is_independent(x, chosen=True)
    ]
    if len(found := own or others) == 1:
        try:
            return found[0], _angles(table, found[0], columns.heading_unit, time, points)
        except InputError:
            if columns.heading_unit:
                raise
    return None


def _quaternions(table: Table) -> dict[str, dict[str, str]]:
    """Return the column of each axis, by the words that come before it."""
    found: dict[str, dict[str, str]] = {}
    for name in table.names:
        if match := _QUATERNION.fullmatch(words(name)):
            found.setdefault(match[1], {})[match[4]] = name
    return found


def _angles(table: Table, name: str, unit: str | None, time: Floats, points: Floats) -> Floats:
    """Read a column in the unit and the sense that fit the path, as far as the header does not say."""
    angles = table.measure(HEADING, name, unit).values
    known = np.flatnonzero(np.isfinite(angles + time + points.sum(axis=1)))
    if len(known) < 3:
        return angles
    interval = float(np.median(np.diff(time[known]))) or STRIDE
    scales = [1.0] if unit or HEADING.split(name)[1] else [1.0, pi / 180]
    known = known[:: max(1, round(STRIDE / interval))]
    # Some steps are jumps of a whole turn, which in degrees is not 2π.
    steps = np.abs(np.diff(angles[known]))
    steps = steps[(steps > 0) & (np.abs(steps - 2 * pi) > 1)]
    if (steps > FASTEST_TURN * max(STRIDE, interval)).sum() > 2:
        scales = scales[-1:]
    best = scales[0]
    if points.shape[1] > 1:
        path = as_points(points[known, :2])
        for scale in (*scales[1:], *(-each for each in scales)):  # a compass counts clockwise
            if 2 * _misfit(path, scale * angles[known]) + 0.002 < _misfit(path, best * angles[known]):
                best = scale
    return best * angles


def _misfit(path: Points, angles: Floats) -> float:
    """Return 0 if the steps of a path keep one angle to the heading, forward or back, and up to 1 if not."""
    angles = np.unwrap(angles)
    steps = (np.diff(path) * np.exp(-0.5j * (angles[1:] + angles[:-1]))) ** 2
    return float(1 - np.abs(steps.sum()) / max(np.abs(steps).sum(), 1e-12))
