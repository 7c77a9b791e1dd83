"""`brakelab lesson`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from brakelab.app import options
from brakelab.app.outputs import claim_outputs
from brakelab.app.terminal import note, say


def lesson(
    output: Annotated[Path, options.output("FILE.html", "The page to write.")],
    world: options.WorldName = "lesson",
    data: Annotated[
        Path | None, Option(metavar="FILE", help="A table of the class's own measurements.")
    ] = None,
    x_column: Annotated[
        str | None, Option(metavar="NAME", help="The column of --data to predict from.")
    ] = None,
    y_column: Annotated[str | None, Option(metavar="NAME", help="The column of --data to predict.")] = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Write the classroom page: one HTML file that works offline."""
    from brakelab.app.classroom.page import lesson_page
    from brakelab.app.classroom.rolls import read_rolls
    from brakelab.common.errors import InputError
    from brakelab.common.saving.whole_files import write_text
    from brakelab.worlds import load_world

    claim_outputs(output, force=force)
    if (x_column or y_column) and not data:
        raise InputError(
            f"There is no table to take the column '{x_column or y_column}' from. Add --data FILE."
        )
    rolls = read_rolls(data, x_column, y_column) if data else None
    if rolls:
        x, *ys = map(repr, rolls.used)
        note(f"Predicting {', '.join(ys)} from {x}, with {len(rolls.points)} points.")
        note(f"Columns left out: {', '.join(map(repr, rolls.left_out)) or 'none'}.")
        if rolls.skipped:
            note(f"Points skipped for a blank cell: {rolls.skipped}.")
    write_text(output, lesson_page(load_world(world, settings or []), rolls, seed), force=force)
    say(f"Wrote {output}. Open it in a browser; it needs no network.")
