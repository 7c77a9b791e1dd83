"""`brakelab export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from brakelab import learning
from brakelab.app import options
from brakelab.app.outputs import claim_outputs
from brakelab.app.terminal import print_json, say
from brakelab.learning.defaults import DEFAULT_RISK, MAX_DECEL, SCAN_TOPIC
from brakelab.learning.errors import InputError

NAV2 = "Nav2"


class Format(StrEnum):
    """What to write."""

    TABLE = "table"
    NAV2 = "nav2"


def export(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model from `brakelab fit`.")],
    output: Annotated[Path, options.output(None, "A .csv for a table, a .yaml for Nav2.")],
    format: Annotated[Format, Option(help="Distance against speed limit, or collision monitor zones.")],
    reaction_time: Annotated[
        float, Option(metavar="S", help="Seconds from an obstacle coming into view to the brake command.")
    ],
    margin: Annotated[float, Option(metavar="M", help="Room to keep spare, in m, for the sensor's error.")],
    risk: options.Risk = DEFAULT_RISK,
    max_speed: Annotated[
        float | None, Option(metavar="V", help="The robot's top speed in m/s. Default: the fastest measured.")
    ] = None,
    accept_unproven: Annotated[
        bool, Option("--accept-unproven", help="Export although no real stops prove the risk.")
    ] = False,
    footprint: Annotated[
        str | None,
        options.in_panel(
            NAV2, "SHAPE", "In m: length and width (0.5x0.4), a radius (0.3), or Nav2's own list of corners."
        ),
    ] = None,
    max_decel: Annotated[
        float, options.in_panel(NAV2, "A", "The velocity smoother's max_decel, in m/s².")
    ] = MAX_DECEL,
    holonomic: Annotated[
        bool, Option("--holonomic", help="The robot can move sideways.", rich_help_panel=NAV2)
    ] = False,
    scan_topic: Annotated[str, options.in_panel(NAV2, "TOPIC", "The laser scan to watch.")] = SCAN_TOPIC,
    json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Write speed limits for a real robot."""
    from brakelab.learning.export.clearance import round_up
    from brakelab.learning.export.nav2 import monitor_assumptions

    if output.resolve() == model.resolve():
        raise InputError(f"'{output}' is the model. Write the limits to another file.")
    claim_outputs(output, force=force)
    robot = None
    if format is Format.NAV2:
        if footprint is None:
            raise InputError("--format nav2 needs the robot's outline, such as --footprint 0.5x0.4 (in m).")
        robot = learning.Nav2Robot(learning.Footprint.parse(footprint), max_decel, holonomic, scan_topic)
    clearance = learning.Clearance.of(
        learning.Model.load(model),
        reaction_time=reaction_time,
        margin=margin,
        risk=risk,
        max_speed=max_speed,
        accept_unproven=accept_unproven,
    )
    assumptions = clearance.assumptions
    if robot:
        learning.export_nav2(clearance, robot, output, force=force)
        assumptions += monitor_assumptions(clearance, robot)
    else:
        learning.export_table(clearance, output, force=force)
    top, room = clearance.top_speed, round_up(clearance.room(clearance.top_speed))
    if json:
        claims = {"risk": risk, "proven": clearance.limits.proven, "evidence": clearance.evidence}
        print_json({**claims, "assumptions": assumptions, "top_speed": top, "room_at_top_speed": room})
        return
    say(f"Wrote {output}: up to {top:g} m/s, which needs {room:g} m free. Evidence: {clearance.evidence}.")
    say(*(f"- {sentence}" for sentence in assumptions))
