"""Stops in a turn or in reverse: their commands, and the poses that they passed through."""

from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Floats, Integers, Mask
from brakelab.common.errors import InputError
from brakelab.learning.stops.evidence import Evidence, evidence_of, is_symmetric
from brakelab.learning.stops.independence import find_drift
from brakelab.learning.stops.timeline import Timeline
from brakelab.learning.tables.named_columns import Table
from brakelab.learning.tables.quantities import ANGLE_UNITS, DISTANCE, SPEED, Quantity

STRAIGHT_AHEAD = 0.05  # rad/s: a gentler turn is the wander of a robot that drives straight
WANDER = 0.005  # m/s: a robot that moves sideways more slowly drives straight
LARGEST = 1e4  # m, rad, rad/s or s: a larger value is a mistake in the table
LEANING = 0.55  # of `tilt`: the robot is off its feet, and its top swings out farther than its poses show
STAGES = ("via1", "via2", "via3", "end")
TURN_RATE = Quantity("turn_rate", (), {f"{unit}/s": size for unit, size in ANGLE_UNITS.items()})
SIDEWAYS_SPEED = Quantity("sideways_speed", (), SPEED.units)
POSE_UNITS = {"x": DISTANCE.units, "y": DISTANCE.units, "heading": ANGLE_UNITS}


@dataclass(frozen=True, eq=False)
class TurningStops:
    """Stops from any `speed` (m/s, negative in reverse) and `turn_rate` (rad/s, positive to the left).

    `sideways_speed` (m/s) is to the left too.

    `poses` has the shape (stops, 4, 3): x, y and heading at three places on the way and at rest, in the frame
    at the brake command. They are NaN where not known, and all NaN for a stop that never ended, leaned
    over or was not held. `timing` is how much earlier (s) each command may have come, and `doubt` how much
    longer (m) the stop may be besides. `rows` are the stops' places in their table. `real_turn_rate` is
    the sharpest real turn behind a calibrated world, and `real_sideslip` how far (m) to either side of the
    simulated robot the real one may be for each radian turned. A `symmetric` robot turns alike both ways.
    """

    speed: Floats
    turn_rate: Floats
    sideways_speed: Floats
    poses: Floats
    timing: Floats
    doubt: Floats
    rows: Integers
    evidence: Evidence
    real_turn_rate: float = np.inf
    real_sideslip: float = 0.0
    symmetric: bool = False

    def __len__(self) -> int:
        return len(self.speed)

    @property
    def end(self) -> Floats:
        """The pose at rest of each stop."""
        return self.poses[:, -1]

    @property
    def length(self) -> Floats:
        """About how far (m) each stop went: along the arc to its pose at rest."""
        x, y, heading = self.end.T
        return np.asarray(np.hypot(x, y) / np.sinc(abs(heading).clip(max=np.pi) / 2 / np.pi))

    @property
    def ended(self) -> Mask:
        """Which stops came to rest upright."""
        return np.isfinite(self.end[:, 0])

    @property
    def straight(self) -> Mask:
        """Which stops went straight ahead."""
        return is_straight(self.speed, self.turn_rate, self.sideways_speed)

    def where(self, chosen: Mask) -> "TurningStops":
        """Return some of the stops."""
        parts = ("speed", "turn_rate", "sideways_speed", "poses", "timing", "doubt", "rows")
        return replace(self, **{name: getattr(self, name)[chosen] for name in parts})


def is_straight(speed: Floats, turn_rate: Floats, sideways_speed: Floats) -> Mask:
    """Mark the commands that go straight ahead."""
    return np.asarray((speed >= 0) & (abs(turn_rate) < STRAIGHT_AHEAD) & (sideways_speed == 0))


def sideways_speeds(table: Table) -> Floats:
    """Return each row's speed to the left in m/s: 0 where the table gives none."""
    if not _column_of(table, SIDEWAYS_SPEED):
        return np.zeros(len(table))
    speeds = _optional(table, SIDEWAYS_SPEED)
    return np.where(abs(speeds) > WANDER, speeds, 0.0)


def turn_rates(table: Table) -> Floats:
    """Return each row's turn rate in rad/s: 0 where the table gives none."""
    if not (name := _column_of(table, TURN_RATE)):
        return np.zeros(len(table))
    rates = _optional(table, TURN_RATE)
    turned = turns_made(table) > STRAIGHT_AHEAD
    table.refuse(np.isnan(rates) & turned, name, "is blank for a stop that turned. Give the turn rate")
    return np.nan_to_num(rates)


def turns_made(table: Table) -> Floats:
    """Return the angle (rad) through which each stop turned, either way: 0 where the table gives none."""
    return np.nan_to_num(abs(_optional(table, pose_quantities("end")[-1])))


def has_poses(table: Table) -> bool:
    """Whether a table says where its stops came to rest. Part of a pose is refused."""
    missing = [each.name for each in pose_quantities("end") if _column_of(table, each) is None]
    if 0 < len(missing) < len(POSE_UNITS) and _column_of(table, TURN_RATE):
        raise InputError(
            f"{table.source} has no column '{missing[0]}'. A pose at rest needs end_x, end_y and end_heading."
        )
    return not missing


def read_turning(
    table: Table,
    speed: Floats,
    turn_rate: Floats,
    distance: Floats,
    upper: Floats,
    counted: Mask,
    timeline: Timeline,
) -> TurningStops:
    """Take the `counted` rows of a table that `has_poses`. A `distance` of inf marks a stop without end."""
    endless, sideways = np.isinf(distance), sideways_speeds(table)
    stages = [[_optional(table, each, endless) for each in pose_quantities(stage)] for stage in STAGES]
    poses = np.array(stages).transpose(2, 0, 1)
    unplaced = np.isnan(poses[:, -1]).any(axis=1) & ~endless
    table.refuse(
        counted & unplaced & ~is_straight(speed, turn_rate, sideways) & ~np.isnan(distance),
        next(filter(None, (_column_of(table, each) for each in pose_quantities("end")))),
        "is part of a pose with a blank. Give the whole pose at rest, or remove the row",
    )
    poses[unplaced, -1] = distance[unplaced, None] * [1, 0, 0]
    poses[np.isnan(poses).any(axis=(1, 2)), :-1] = np.nan
    rows = np.flatnonzero(counted & ~np.isnan(speed) & (endless | ~np.isnan(poses[:, -1, 0])))
    if tilt := table.named("tilt"):
        poses[table.numbers(tilt) > LEANING] = np.nan
    sharpest = _optional(table, replace(TURN_RATE, name="real_turn_rate"))
    sideslip = _optional(table, Quantity("real_sideslip", (), {"m/rad": 1.0}))
    timing, doubt = _doubts(table, np.hypot(speed, sideways), upper - np.where(endless, np.nan, distance))
    evidence = evidence_of(table, abs(speed[rows]))
    if not evidence.simulated:  # each command stands for a speed, and metres and radians for a distance
        command = np.unique(np.c_[speed, turn_rate, sideways][rows], axis=0, return_inverse=True)[1].astype(
            float
        )
        way = np.nan_to_num(abs(poses[rows, -1]).sum(axis=1), nan=np.inf)
        drift = find_drift(command, way, timeline.where(rows), share=0.5)
        evidence = replace(evidence, dependence=replace(drift.dependence, worst=None) if drift else None)
    return TurningStops(
        speed[rows],
        turn_rate[rows],
        sideways[rows],
        poses[rows],
        timing[rows],
        doubt[rows],
        rows,
        evidence,
        float(sharpest[sharpest > 0].min(initial=np.inf)),
        float(sideslip[sideslip > 0].max(initial=0.0)),
        is_symmetric(table),
    )


def _doubts(table: Table, speed: Floats, longer: Floats) -> tuple[Floats, Floats]:
    """Split what the longer reading adds into the stated time (s) and the rest (m).

    Where no time is stated, all of it is taken for one: for a spin, the typical one.
    """
    stated = _optional(table, Quantity("timing_uncertainty", (), {"s": 1.0, "ms": 0.001}))
    implied = longer / np.where(speed > 0.1 * np.nanmax(speed), speed, np.nan)
    known = implied[np.isfinite(implied)]
    implied = np.where(np.isfinite(implied), implied, np.median(known) if len(known) else 0.0)
    return np.where(np.isnan(stated), implied, stated.clip(0)), np.fmax(longer - speed * stated.clip(0), 0.0)


def pose_quantities(stage: str) -> list[Quantity]:
    """Return the columns of the pose at one of the `STAGES`."""
    return [Quantity(f"{stage}_{part}", (), units) for part, units in POSE_UNITS.items()]


def _column_of(table: Table, quantity: Quantity) -> str | None:
    """Return the column with a quantity's very name, its unit aside."""
    stem = quantity.split(quantity.name)[0]
    likely = (name for name in table.names if stem.split()[0] in name.lower())
    return table.named(quantity.name) or next((n for n in likely if quantity.split(n)[0] == stem), None)


def _optional(table: Table, quantity: Quantity, skip: Mask | None = None) -> Floats:
    """Return a column in SI units, with NaN where a cell or the whole column is missing."""
    if (name := _column_of(table, quantity)) is None:
        return np.full(len(table), np.nan)
    if quantity.split(name)[1] not in (None, "", *quantity.units):
        raise InputError(f"{table.source}: the unit of column '{name}' is unknown. Use {quantity.si}.")
    values = table.measure(quantity, name, skip=skip).values
    table.refuse(abs(values) > LARGEST, name, f"is over the limit of {LARGEST:g}")
    return values
