"""`brakelab measure`."""

from pathlib import Path
from typing import Annotated, Any, Unpack

from typer import Argument, BadParameter, Option

from brakelab.app import options
from brakelab.app.outputs import claim_outputs
from brakelab.app.terminal import note, print_json, say, working
from brakelab.app.wording import for_command_line
from brakelab.common.defaults import TRACE_RATE

TURNS = "Turning"


def measure(
    worlds: Annotated[
        list[str],
        Argument(
            metavar="WORLD...", help="TOML files, or names from `brakelab worlds`. Several share the file."
        ),
    ],
    output: Annotated[Path, options.output("FILE", "A .csv or .parquet file.")],
    n: Annotated[
        int | None,
        Option(
            "-n",
            help="Stops in each world. Default: 30,000, one for each of --speeds, or with --turning enough "
            "to prove a risk of 1%.",
        ),
    ] = None,
    speed_range: Annotated[
        tuple[float, float] | None,
        Option(
            metavar="LOW HIGH",
            help="Draw speeds (m/s) evenly from here. Default: 8% of max_speed up to it, on a log scale.",
        ),
    ] = None,
    speeds: Annotated[str | None, Option(metavar="0.5,1,2", help="Use these speeds (m/s) in turn.")] = None,
    turn_rates: Annotated[
        str | None,
        options.in_panel(
            TURNS, "0.5,0,-1", "A turn rate (rad/s) for each of --speeds, which may then be negative."
        ),
    ] = None,
    turn_range: Annotated[
        tuple[float, float] | None,
        options.in_panel(TURNS, "LOW HIGH", "Draw turn rates (rad/s) evenly from here."),
    ] = None,
    sideways_speeds: Annotated[
        str | None, options.in_panel(TURNS, "0.5,0", "A speed to the left (m/s) for each of --speeds.")
    ] = None,
    turning: Annotated[
        bool,
        Option(
            "--turning",
            help="Cover every speed and turn rate of the robot, for Nav2 zones.",
            rich_help_panel=TURNS,
        ),
    ] = False,
    plot: Annotated[
        Path | None, options.in_panel(TURNS, "FILE", "Draw the first 12 stops from above, as a PNG.")
    ] = None,
    traces: Annotated[Path | None, Option(metavar="FILE", help="Also write each stop's time series.")] = None,
    trace_rate: Annotated[float, Option(metavar="HZ", help="Samples a second in --traces.")] = TRACE_RATE,
    trace_lead: Annotated[
        float, Option(metavar="S", help="Begin each of --traces so long before the brake command.")
    ] = 0.0,
    cross_patches: Annotated[
        bool,
        Option("--cross-patches", help="In --traces, record stops that run onto or off a floor patch."),
    ] = False,
    resume: Annotated[
        bool, Option("--resume", help="Finish an interrupted run of the same command.")
    ] = False,
    settings: options.Settings = None,
    json: options.Json = False,
    force: options.Force = False,
    **simulating: Unpack[options.Simulating],
) -> None:
    """Measure stops on an open floor, and write them as a dataset."""
    from brakelab.agent import write_dataset
    from brakelab.sim.robot.urdf.urdf_robot import read_urdf
    from brakelab.worlds import load_world

    commands: dict[str, Any] = {
        "speeds": options.numbers(speeds, "--speeds"),
        "speed_range": speed_range,
        "turn_rates": options.numbers(turn_rates, "--turn-rates"),
        "turn_range": turn_range,
        "turning": turning,
        "sideways_speeds": options.numbers(sideways_speeds, "--sideways-speeds"),
    }
    claim_outputs(plot, force=force)
    if len(set(worlds)) < len(worlds) or (plot and worlds[1:]):
        raise BadParameter("Name each world once, and only one with --plot", param_hint="WORLD")
    named = {name: load_world(name, settings) for name in worlds}
    loaded = named[worlds[0]]
    for each in named.values():
        if each.robot.urdf and not json:
            say(read_urdf(each.robot).summary)
    try:
        with working("stops") as progress:
            written = write_dataset(
                named if worlds[1:] else loaded,
                output,
                n,
                **commands,
                traces=traces,
                trace_rate=trace_rate,
                trace_lead=trace_lead,
                cross_patches=cross_patches,
                resume=resume,
                force=force,
                progress=progress,
                **simulating,
            )
    except KeyboardInterrupt as interrupt:
        note(for_command_line(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", [])])))
        raise
    if plot:
        from brakelab.app.figures.style import save
        from brakelab.app.figures.swept import swept_figure
        from brakelab.sim.measurement import Measurement
        from brakelab.sim.rows.command_plan import CommandPlan

        job = Measurement(
            loaded, n, CommandPlan(**commands), seed=simulating["seed"], timestep=simulating["timestep"]
        )
        save(swept_figure(job), plot, force=force)
    if json:
        print_json({"file": str(output), **written._asdict()})
        return
    say(
        f"Wrote {written.stops:,} stops to {output}" + (f", and their traces to {traces}." if traces else ".")
    )
    if cross_patches:
        say("The traces cross the patches. The distances for `brakelab fit` are those of the worst floor.")
    elif traces and any(each.floor.patches for each in named.values()):
        say("The worst even floor stands in for the patches. Add --cross-patches for traces that cross them.")
    if written.unheld:
        say(f"Skipped {written.unheld:,} that the robot cannot hold as a steady motion: `held` is false.")
    if written.tipped:
        say(f"In {written.tipped:,} the robot tipped over: `tipped` is true, and `distance` is blank.")
    if endless := written.never_stopped - written.tipped:
        say(f"In {endless:,} the robot could not stop: `stopped` is false, and `distance` is blank.")
    if written.lost_readings:
        say(f"In {written.lost_readings:,} the sensor lost its reading: `distance` is blank.")
