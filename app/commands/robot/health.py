"""`brakelab health`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Exit, Option

from brakelab.app import log_options, options
from brakelab.app.outputs import claim_outputs
from brakelab.app.terminal import note, print_json, print_table, say
from brakelab.app.wording import for_command_line

if TYPE_CHECKING:
    from brakelab.learning.health.log_health import Braking


def health(
    logs: log_options.Logs,
    world: Annotated[
        str | None, Option(metavar="W", help="Exit 1 if the robot is worse than this world.")
    ] = None,
    output: Annotated[Path | None, options.output("PNG", "Draw the fit, or many logs over time.")] = None,
    workers: Annotated[int, Option(help="Processes to read the logs with.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Read them on a Dask cluster.")] = None,
    json: options.Json = False,
    force: options.Force = False,
    **reading: Unpack[log_options.LogReading],
) -> None:
    """Learn the delay and the brake from everyday logs, and notice when they get worse."""
    from brakelab.agent.health import health as examine

    claim_outputs(output, force=force)
    found = examine(logs, world, **log_options.arguments(reading), workers=workers, scheduler=scheduler)
    if output:
        from brakelab.app.figures.health import health_figure
        from brakelab.app.figures.style import save

        save(health_figure(found), output, force=force)
    if json:
        print_json(found.summary())
    else:
        rows = [
            (log.log, name, *_cells(name, each)) for log in found.logs for name, each in log.motions.items()
        ]
        if rows:
            print_table(
                ("Log", "Motion", "Delay (s)", "Deceleration", "From speeds up to"), rows, text_columns=2
            )
        say(*(f"{log.log}: {line}" for log in found.logs for line in (*log.worse, *log.findings, *log.notes)))
        if world:
            say(f"Logs that are worse than '{world}' allows: {sum(bool(log.worse) for log in found.logs)}.")
        say(f"See {output}." if output else "Add -o health.png for a picture.")
    if errors := [for_command_line(f"Error: {log.error}") for log in found.logs if log.error]:
        note(*errors)
    raise Exit(1 if found.worse else 2 if errors else 0)


def _cells(motion: str, shown: "Braking") -> tuple[str, str, str]:
    unit, high = "rad/s" if motion == "turn" else "m/s", shown.deceleration_high
    delay = f"{shown.latency:.2f} ({shown.latency_low:.2f} to {shown.latency_high:.2f})"
    if not shown.deceleration:
        return delay, "not shown", ""
    least = shown.deceleration // 0.01 / 100  # never rounded up
    brake = f"{least:.2f} to {high:.2f}" if high else f"at least {least:.2f}"
    return delay, f"{brake} {unit}²", f"{shown.speed:.2f} {unit}"
