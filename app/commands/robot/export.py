"""`brakelab export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from brakelab import learning
from brakelab.app import options
from brakelab.app.outputs import claim_outputs, claim_with_plot
from brakelab.app.terminal import print_json, print_table, say
from brakelab.app.wording import for_command_line
from brakelab.common.defaults import DEFAULT_RISK
from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import write_text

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
    given: options.Given = None,
    max_speed: Annotated[
        float | None, Option(metavar="V", help="The robot's top speed in m/s. Default: the fastest measured.")
    ] = None,
    accept_unproven: Annotated[
        bool,
        Option(
            "--accept-unproven",
            help="Export although the stops are simulated, too few, or read from wheels alone.",
        ),
    ] = False,
    footprint: Annotated[
        str | None,
        options.in_panel(
            NAV2,
            "SHAPE",
            "In m: length and width (0.5x0.4), a radius (0.3), or Nav2's own list of corners. "
            "Default: that of the simulated robot.",
        ),
    ] = None,
    max_decel: Annotated[
        float | None,
        options.in_panel(NAV2, "A", "The velocity smoother's max_decel, in m/s². Default: Nav2's own."),
    ] = None,
    max_turn_decel: Annotated[
        float | None,
        options.in_panel(
            NAV2, "A", "The same for turns, in rad/s². Default: in Nav2's own ratio to --max-decel."
        ),
    ] = None,
    holonomic: Annotated[
        bool, Option("--holonomic", help="The robot can move sideways.", rich_help_panel=NAV2)
    ] = False,
    scan_topic: Annotated[
        list[str] | None,
        options.in_panel(NAV2, "TOPIC", "A laser scan to watch. Repeat it for each. Default: scan."),
    ] = None,
    scan_range: Annotated[
        float | None,
        options.in_panel(NAV2, "M", "How far the scanners see, in m. No zone may reach farther."),
    ] = None,
    merge: Annotated[
        Path | None,
        options.in_panel(
            NAV2, "PARAMS", "Your Nav2 parameter file. The output is a copy with the zones added."
        ),
    ] = None,
    nav2: Annotated[
        str | None,
        options.in_panel(
            NAV2,
            "RELEASE",
            "humble, jazzy, kilted, or a version such as 1.3.11. Default: any after Humble, "
            "unless --merge has Humble's spelling.",
        ),
    ] = None,
    json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Write a table of speed limits, or Nav2 stop zones, for a real robot."""
    from brakelab.learning.sweeps.rounding import round_up

    for what, source in (("the model", model), ("your own parameter file", merge)):
        if source and output.resolve() == source.resolve():
            raise InputError(f"'{output}' is {what}. Write the limits to another file.")
    if merge and format is Format.TABLE:
        raise InputError("--merge is for --format nav2. Leave it out for a table.")
    if format is Format.NAV2:
        claim_with_plot(output, force=force)
    else:
        claim_outputs(output, force=force)
    fitted = learning.Model.load(model)
    clearance = learning.Clearance.of(
        fitted,
        reaction_time=reaction_time,
        margin=margin,
        risk=risk,
        max_speed=max_speed,
        given=options.given_values(given),
        accept_unproven=accept_unproven,
    )
    top, room = clearance.top_speed, round_up(clearance.room(clearance.top_speed))
    claim, aisles, wrote = clearance.claim, [], f"{output}"
    if format is Format.NAV2:
        from brakelab.app.figures.style import saving
        from brakelab.app.figures.zones import zones_figure
        from brakelab.learning.export.limit_files import nav2_file

        robot = learning.Nav2Robot(
            _outline(footprint, fitted), max_decel, holonomic, scan_topic, scan_range, max_turn_decel, nav2
        )
        zones, text = nav2_file(clearance, robot, merge)
        with saving(zones_figure(zones), f"{output}.png", force=force):
            write_text(output, text, force=force)
        claim, aisles, wrote = zones.claim, zones.aisles, f"{output} and {output}.png"
    else:
        learning.export_table(clearance, output, force=force)
    assumptions = list(map(for_command_line, claim.sentences))
    if json:
        claims = {
            "risk": risk,
            "proven": claim.proven,
            "evidence": clearance.evidence,
            "assumptions": assumptions,
        }
        widths = {"aisles": [{"speed": speed, "width": width} for speed, width in aisles]} if aisles else {}
        print_json({**claims, "top_speed": top, "room_at_top_speed": room, **widths})
        return
    say(f"Wrote {wrote}: up to {top:g} m/s, which needs {room:g} m free. Evidence: {clearance.evidence}.")
    say(*(f"- {sentence}" for sentence in assumptions))
    if aisles:
        say()
        rows = ((f"{speed:.4g}", f"{width:.3f}") for speed, width in aisles)
        print_table(("Band's fastest (m/s)", "Narrowest aisle (m)"), rows, text_columns=0)


def _outline(footprint: str | None, model: "learning.Model") -> "learning.Footprint":
    if footprint is not None:
        return learning.Footprint.parse(footprint)
    if model.footprint is None:
        raise InputError("--format nav2 needs the robot's outline, such as --footprint 0.5x0.4 (in m).")
    return learning.Footprint.around(model.footprint)
