"""Speed limits as files that a robot's software can load. Each states its risk, evidence and assumptions."""

import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import PathLike, write_text
from brakelab.learning.bound.claim import Claim
from brakelab.learning.export.clearance import Clearance
from brakelab.learning.export.merging import OwnParameters
from brakelab.learning.export.nav2 import Nav2Zones, nav2_zones
from brakelab.learning.export.nav2_robot import Nav2Robot
from brakelab.learning.sweeps.rounding import round_up
from brakelab.learning.tables.dataset_format import write_table
from brakelab.ros.nav2.releases import in_words
from brakelab.ros.parameters.files import ParameterFile

FEWEST_ROWS = 20
TITLE = "Stop zones for Nav2's collision monitor ({}), made by brakelab export."
EARLIER_COMMENT = (
    r"# Stop zones for Nav2.* made by brakelab export\.\n(# (Risk:|Evidence:|Assumptions:|- |  ).*\n)*\n?"
)


def speed_table(clearance: Clearance) -> list[tuple[float, float]]:
    """Return rising (free distance in m, speed limit in m/s). A limit holds from its distance on."""
    top = clearance.top_speed
    step = next((step for step in (0.05, 0.01) if top >= FEWEST_ROWS * step), 0.005)
    round_speeds = (round(step * index, 3) for index in range(1, math.ceil(top / step)))
    speeds = [speed for speed in round_speeds if speed < top]
    # Where two speeds need the same room, the faster takes the row.
    return [(0.0, 0.0), *{round_up(clearance.room(speed)): speed for speed in [*speeds, top]}.items()]


def export_table(clearance: Clearance, path: PathLike, *, force: bool = False) -> None:
    """Write `speed_table` as a plain table. What it rests on goes into columns, which survive a copy."""
    claims = {
        "risk": clearance.limits.risk,
        "proven": clearance.limits.proven,
        "evidence": clearance.evidence,
        "assumptions": " ".join(clearance.claim.sentences),
    }
    rows = [{"free_distance": room, "speed_limit": speed, **claims} for room, speed in speed_table(clearance)]
    write_table(path, [pa.Table.from_pylist(rows)], force=force)


def nav2_file(clearance: Clearance, robot: Nav2Robot, merge: PathLike | None = None) -> tuple[Nav2Zones, str]:
    """Return the zones, and the text of the file that `export_nav2` writes."""
    if merge is None:
        zones = nav2_zones(clearance, robot)
        return zones, _comment(clearance, zones) + ParameterFile.dump(
            zones.parameters(clearance.reaction_time)
        )
    with _merging_into(merge):
        own = OwnParameters(
            merge, replace(robot, holonomic=robot.holonomic or clearance.holonomic), EARLIER_COMMENT
        )
    zones = nav2_zones(clearance, own.robot)
    with _merging_into(merge):
        text, remarks = own.with_zones(zones, clearance.reaction_time)
    zones = replace(zones, claim=zones.claim & Claim((), (), tuple(remarks)))
    return zones, f"{_comment(clearance, zones)}\n{text}"


@contextmanager
def _merging_into(path: PathLike) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot merge into '{path}': {error}") from None


def _comment(clearance: Clearance, zones: Nav2Zones) -> str:
    lines = [
        TITLE.format(in_words(zones.robot.releases)),
        f"Risk: {clearance.limits.risk:g} per stop, {'proven' if zones.proven else 'NOT PROVEN'}.",
        f"Evidence: {clearance.evidence}.",
        "Assumptions:",
        *(f"- {sentence}" for sentence in zones.claim.sentences),
    ]
    return "".join(
        textwrap.fill(line, 110, initial_indent="# ", subsequent_indent="#   ") + "\n" for line in lines
    )


def export_nav2(
    clearance: Clearance,
    robot: Nav2Robot,
    path: PathLike,
    *,
    merge: PathLike | None = None,
    force: bool = False,
) -> Nav2Zones:
    """Write parameters for Nav2's collision monitor, under a comment that says what they rest on.

    With `merge`, the file is a copy of that parameter file with the zones added, sized for its own smoother.
    """
    zones, text = nav2_file(clearance, robot, merge)
    write_text(path, text, force=force)
    return zones
