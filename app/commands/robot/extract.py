"""`brakelab extract`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Unpack

from brakelab import learning
from brakelab.app import log_options, options
from brakelab.app.outputs import claim_with_plot
from brakelab.app.terminal import note, print_json, print_table, say
from brakelab.app.wording import for_command_line

MOST_LINES = 50


def extract(
    logs: log_options.Logs,
    output: Annotated[Path, options.output(None, "The stops, as .csv or .parquet.")],
    json: options.Json = False,
    force: options.Force = False,
    **reading: Unpack[log_options.LogReading],
) -> None:
    """Find the stops in a real robot's logs, and draw each."""
    from brakelab.app.figures.extraction import draw_stops
    from brakelab.app.figures.style import save
    from brakelab.learning.tables.dataset_format import check_table_output

    if output.resolve() in {log.resolve() for log in logs}:
        raise learning.InputError(f"'{output}' is one of the logs. Write the stops to another file.")
    check_table_output(output, force=force)
    picture = claim_with_plot(output, force=force)
    found = learning.extract(logs, **log_options.arguments(reading))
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
        sizes += [stop.sideways_speed] * found.sideways
        numbers = ("never stopped" if size is None else f"{size:z.3f}" for size in sizes)
        rows.append((str(trial), stop.source, f"{stop.time:.2f}", *numbers))
    header = ["Trial", "Source", "Time (s)", "Speed (m/s)", "Distance (m)", "At most (m)"]
    header += ["Turn (rad/s)", "Turned (rad)"] if found.turning else []
    header += ["Sideways (m/s)"] * found.sideways
    print_table(header, rows, text_columns=2)
    say("", *(for_command_line(f"Rejected {rejection}") for rejection in found.rejected[:MOST_LINES]))
    if max(len(found.stops), len(found.rejected)) > MOST_LINES:
        say(f"Only the first {MOST_LINES} are shown. The file and its record hold them all.")
