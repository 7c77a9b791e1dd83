"""`brakelab extract`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from brakelab import learning
from brakelab.app import options
from brakelab.app.options import in_panel
from brakelab.app.outputs import claim_with_plot
from brakelab.app.terminal import note, print_json, print_table, say
from brakelab.app.wording import for_command_line

MOST_LINES = 50
TABLES, BAGS = "Tables", "ROS bags"


def extract(
    logs: Annotated[
        list[Path],
        Argument(metavar="LOG...", help="ROS 1 or ROS 2 bags, or tables: one a run, or one a topic."),
    ],
    output: Annotated[Path, options.output(None, "The stops, as .csv or .parquet.")],
    time_column: Annotated[str | None, in_panel(TABLES, "NAME", "The column of times.")] = None,
    command_column: Annotated[
        str | None, in_panel(TABLES, "NAME", "The column of commands, where zero means stop.")
    ] = None,
    speed_column: Annotated[str | None, in_panel(TABLES, "NAME", "The wheels' speed.")] = None,
    pose_column: Annotated[
        list[str] | None,
        in_panel(TABLES, "NAME", "A position that is independent of the wheels. Repeatable."),
    ] = None,
    heading_column: Annotated[str | None, in_panel(TABLES, "NAME", "The pose's heading, for turns.")] = None,
    time_unit: Annotated[str | None, in_panel(TABLES, "UNIT", "s, ms, us or ns.")] = None,
    speed_unit: Annotated[str | None, in_panel(TABLES, "UNIT", "Such as m/s, km/h or mm/s.")] = None,
    pose_unit: Annotated[str | None, in_panel(TABLES, "UNIT", "Such as m or mm.")] = None,
    heading_unit: Annotated[str | None, in_panel(TABLES, "UNIT", "rad or deg.")] = None,
    wheel_radius: Annotated[
        float | None, in_panel(TABLES, "M", "In m. Needed for a wheel speed in rad/s or rpm.")
    ] = None,
    command_topic: Annotated[str | None, in_panel(BAGS, "TOPIC", "The command. Default: /cmd_vel.")] = None,
    speed_topic: Annotated[str | None, in_panel(BAGS, "TOPIC", "The wheels' speed. Default: /odom.")] = None,
    pose_topic: Annotated[
        str | None, in_panel(BAGS, "TOPIC", "A pose independent of the wheels, or /tf.")
    ] = None,
    trigger_topic: Annotated[
        str | None,
        in_panel(BAGS, "TOPIC", "A Bool that starts a stop when it turns true, such as an emergency stop."),
    ] = None,
    no_pose: Annotated[
        bool, Option("--no-pose", help="Measure by wheel odometry alone, which misses a skid.")
    ] = False,
    json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Find the stops in a real robot's logs, and draw each."""
    from brakelab.app.figures.extraction import draw_stops
    from brakelab.app.figures.style import save
    from brakelab.learning.tables.dataset_format import check_table_output

    if output.resolve() in {log.resolve() for log in logs}:
        raise learning.InputError(f"'{output}' is one of the logs. Write the stops to another file.")
    check_table_output(output, force=force)
    picture = claim_with_plot(output, force=force)
    names = time_column, command_column, speed_column, tuple(pose_column or ())
    units = time_unit, speed_unit, pose_unit
    columns = learning.LogColumns(*names, *units, wheel_radius, heading_column, heading_unit)
    topics = learning.Topics(command_topic, speed_topic, pose_topic, trigger_topic)
    found = learning.extract(logs, columns, topics, use_pose=not no_pose)
    figure = draw_stops(found)
    found.save(output, force=force)
    save(figure, picture, force=force)
    if json:
        rejected = [asdict(rejection) for rejection in found.rejected]
        print_json(
            {"n": len(found.stops), "stops": found.rows(), "rejected": rejected, "logs": found.signals}
        )
        return
    _report(found)
    say(f"Stops: {len(found.stops):,}, in {output}. Rejected: {len(found.rejected):,}. See {picture}.")
    if any(stop.source == "wheels" for stop in found.stops):
        note(
            "Stops whose source is 'wheels' are never proven, as wheels hide a skid. If the log has a pose "
            "that is independent of them, name it with --pose-column or --pose-topic."
        )


def _report(found: "learning.Extraction") -> None:
    readings = ("; ".join(f"{role}: {name}" for role, name in log.items()) for log in found.signals.values())
    say(*(f"Read {reading}" for reading in dict.fromkeys(readings)), "")
    rows = []
    for trial, stop in enumerate(found.stops[:MOST_LINES]):
        sizes = [stop.speed, stop.distance, stop.distance_upper]
        if found.turning:
            sizes += [stop.turn_rate, stop.way.milestones[-1, 2] if stop.way else None]
        numbers = ("never stopped" if size is None else f"{size:z.3f}" for size in sizes)
        rows.append((str(trial), stop.source, f"{stop.time:.2f}", *numbers))
    header = ["Trial", "Source", "Time (s)", "Speed (m/s)", "Distance (m)", "Longer reading (m)"]
    header += ["Turn (rad/s)", "Turned (rad)"] if found.turning else []
    print_table(header, rows, text_columns=2)
    say("", *(for_command_line(f"Rejected {rejection}") for rejection in found.rejected[:MOST_LINES]))
    if max(len(found.stops), len(found.rejected)) > MOST_LINES:
        say(f"Only the first {MOST_LINES} are shown. The file and its record hold them all.")
