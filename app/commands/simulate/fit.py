"""`brakelab fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

from brakelab import learning
from brakelab.app import options
from brakelab.app.outputs import claim_with_plot
from brakelab.app.terminal import note, print_json, print_table, say
from brakelab.app.wording import for_command_line

if TYPE_CHECKING:
    from brakelab.learning.given.by_value import Given


def fit(
    data: Annotated[Path, Argument(metavar="DATA", help="A table of stops: CSV, TSV, Parquet or xlsx.")],
    output: Annotated[Path | None, options.output("MODEL", "Save the model as JSON, and its plot.")] = None,
    given: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN", help="Learn safe speeds for each value of this column, such as robot.payload."
        ),
    ] = None,
    reading_error: Annotated[
        float | None,
        Option(metavar="M", help="No reading is off by more than M metres. The proof then gives more speed."),
    ] = None,
    lr: Annotated[
        float | None,
        Option(metavar="R", help="Fit the line by plain gradient descent, at this learning rate."),
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="Fit the line by plain gradient descent, for this many steps.")
    ] = None,
    json: options.Json = False,
    force: options.Force = False,
    **columns: Unpack[options.Columns],
) -> None:
    """Learn from a table of stops how much room each speed needs."""
    plot = output and claim_with_plot(output, force=force)
    if output and output.exists() and data.exists() and output.samefile(data):
        raise learning.InputError(f"'{output}' holds the stops. Give the model another name.")
    if given and len(given) > 1:
        raise learning.InputError(
            f"--given names {len(given)} columns, and a model depends on one. Choose one, or join them into "
            "a column of categories such as 'wet, full'."
        )
    stops = learning.read_stops(data, given=given[0] if given else None, **columns)
    if reading_error is not None:
        stops = stops.with_reading_error(reading_error)
    model = learning.fit(stops, lr=lr, steps=steps)
    if output and plot:
        from brakelab.app.figures.fit import fit_figure
        from brakelab.app.figures.style import saving

        with saving(fit_figure(stops, model), plot, force=force):
            model.save(output, force=force)
    if json:
        note(*stops.notes)
        print_json(model.summary())
        return
    report_fit(stops, model)
    if output:
        say(f"\nWrote {output} and {plot}.")


def report_fit(stops: "learning.Stops", model: "learning.Model") -> None:
    """Print how the stops were read, and what was learned from them."""
    line, curve, limits = model.line, model.curve, model.proof_or_estimate()
    low, high = model.speed_range
    say(*stops.notes)
    say(f"Fitted {model.n:,} stops. The model holds from {low:.3g} to {high:.3g} m/s.\n")
    rows = [
        ("Line ", f"{line.w:.4g} v {_term(line.b)}", line.mse),
        ("Curve", f"{curve.w2:.4g} v² {_term(curve.w)} v {_term(curve.b)}", curve.mse),
    ]
    width = max(len(row[1]) for row in rows)
    for name, formula, mse in rows:
        say(f"  {name}  distance = {formula:{width}}   Typical error {mse**0.5:.3g} m")
    say()
    if not line.settled:
        say("The line is only half trained. Take more --steps, or leave out --lr and --steps.")
    say("The curve suits these stops better." if model.suits == "curve" else "A line suits these stops.")
    if fastest := limits.speed(float("inf")):
        ends = (
            f"{limits.distance(speed):.3g} m at {speed:.3g} m/s" for speed in (min(low, fastest), fastest)
        )
        worst = " at the worst value" if model.given else ""
        say(f"Room to stop safely{worst}: {', '.join(ends)}.")
    else:
        say("No speed is safe: too few stops show that the robot comes to rest upright.")
    say(*map(for_command_line, limits.claim.verdict))
    if limits.proven and not model.given:
        _report_more_speed(stops, model)
    if model.given:
        _report_values(model, model.given)
    if model.sweeps:
        areas = model.swept_areas()
        say(
            f"\nTurning zones reach from {areas.speeds[0]:.3g} to {areas.speeds[-1]:.3g} m/s, "
            f"at up to {areas.turn_rates[-1]:.3g} rad/s.",
            *areas.claim.verdict[:1],
        )


def _report_more_speed(stops: "learning.Stops", model: "learning.Model") -> None:
    from brakelab.learning.bound.more_speed import more_speed

    if not (found := more_speed(stops, model.bound)):
        return
    more = "about {:,} more stops at {:.2g} to {:.2g} m/s".format(found.more_stops, *found.speeds)
    say(f"The proof gives only {found.share:.0%} of the speed that the stops suggest.")
    if found.reading_error is None:
        say(f"What would help most: {more}, in shuffled order.")
    else:
        say(
            "What would help most: state the largest error of a reading, with --reading-error. If that is "
            f"{found.reading_error:g} m, the proof gives {found.share_with_error:.0%}. Next, measure {more}."
        )


def _report_values(model: "learning.Model", given: "Given") -> None:
    rows, column = [], given.column
    for group in given.groups:
        limits = model.proof_or_estimate(given={column: group.value})
        fastest = limits.speed(float("inf"))
        room = f"{limits.distance(fastest):.3g}" if fastest else "-"
        name = group.value if isinstance(group.value, str) else str(group)
        rows.append((name, f"{fastest:.3g}", room, "yes" if limits.proven else "no"))
    say()
    print_table((column, "Top speed (m/s)", "Room it needs (m)", "Proven"), rows, text_columns=1)


def _term(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {abs(value):.4g}"
