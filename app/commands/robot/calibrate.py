"""`brakelab calibrate`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from brakelab.app import options
from brakelab.app.outputs import claim_with_plot
from brakelab.app.terminal import note, print_json, print_table, say


def calibrate(
    data: Annotated[
        list[Path], Argument(metavar="DATA...", help="A table of your robot's stops, or its logs.")
    ],
    output: Annotated[Path, options.output("WORLD", "The TOML file to write, with a plot.")],
    base: Annotated[
        str | None,
        Option(
            "--world", metavar="BASE", help="The world to start from, for the robot's body and the slope."
        ),
    ] = None,
    settings: options.Settings = None,
    json: options.Json = False,
    force: options.Force = False,
    **columns: Unpack[options.Columns],
) -> None:
    """Write a world whose simulated robot stops as your real one does."""
    from brakelab import agent
    from brakelab.app.figures.calibration import calibration_figure
    from brakelab.app.figures.style import saving
    from brakelab.learning import read_stops
    from brakelab.learning.recordings.log_tables import is_log
    from brakelab.worlds import World, load_world

    plot = claim_with_plot(output, force=force)
    start = load_world(base or World(), settings)
    if len(data) > 1 or (not any(columns.values()) and is_log(data[0])):
        found = agent.calibrate_logs(data, start)
    else:
        stops = read_stops(data[0], **columns)
        note(*stops.notes)
        found = agent.calibrate(stops, start)
    if not isinstance(found, agent.Calibration):  # there are no stops to draw
        found.save(output, force=force)
        if json:
            print_json(found.summary())
        else:
            values = (f"brake.{key} = {each:.4g}" for key, each in found.values.items())
            say(found.world.description, "", *values, "", *found.notes, f"\nWrote {output}.")
        return
    with saving(calibration_figure(found), plot, force=force):
        found.save(output, force=force)
    if json:
        print_json(found.summary())
        return
    say(found.world.description)
    if found.simulated is not None:
        say(
            f"The world misses {'the straight ones' if found.turning else 'them'} by about {found.rms:.3g} m."
        )
    if found.turning:
        misses = found.turning.summary()
        say(
            f"On {misses['n']:,} stops in a turn or in reverse, the footprint's worst corner misses by "
            f"about {misses['rms']:.3g} m, and {misses['worst']:.3g} m at most."
        )
    say("")
    rows = [
        (key, f"{value:.4g}", "not measured" if error is None else f"{error:.2g}")
        for key, (value, error) in found.values.items()
    ]
    print_table(("Key", "Value", "Standard error"), rows)
    say("", *found.notes)
    say(f"\nWrote {output} and {plot}.")
