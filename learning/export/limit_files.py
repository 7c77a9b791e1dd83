"""Speed limits as files that a robot's software can load. Each states its risk, evidence and assumptions."""

import math
import textwrap

import pyarrow as pa
import yaml

from brakelab.learning.export.clearance import Clearance, round_up
from brakelab.learning.export.nav2 import Nav2Robot, monitor_assumptions, monitor_parameters
from brakelab.learning.saving.whole_files import PathLike, write_text
from brakelab.learning.tables.dataset_format import write_table

FEWEST_ROWS = 20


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
        "assumptions": " ".join(clearance.assumptions),
    }
    rows = [{"free_distance": room, "speed_limit": speed, **claims} for room, speed in speed_table(clearance)]
    write_table(path, [pa.Table.from_pylist(rows)], force=force)


def export_nav2(clearance: Clearance, robot: Nav2Robot, path: PathLike, *, force: bool = False) -> None:
    """Write parameters for Nav2's collision monitor, under a comment that says what they rest on."""
    lines = [
        "Stop zones for Nav2's collision monitor (Jazzy or later), made by brakelab export.",
        f"Risk: {clearance.limits.risk:g} per stop, {'proven' if clearance.limits.proven else 'NOT PROVEN'}.",
        f"Evidence: {clearance.evidence}.",
        "Assumptions:",
        *(f"- {sentence}" for sentence in clearance.assumptions + monitor_assumptions(clearance, robot)),
    ]
    comment = "".join(
        textwrap.fill(line, 110, initial_indent="# ", subsequent_indent="#   ") + "\n" for line in lines
    )
    body = yaml.safe_dump(monitor_parameters(clearance, robot), sort_keys=False, width=math.inf)
    write_text(path, comment + body, force=force)
