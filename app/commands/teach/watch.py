"""`brakelab watch`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

from brakelab.app import options
from brakelab.app.outputs import claim_outputs
from brakelab.app.terminal import say, working


def watch(
    world: options.WorldName = "wet-floor",
    output: Annotated[Path, options.output("FILE", "A .gif or .mp4 file.")] = Path("watch.gif"),
    policies: Annotated[
        list[str] | None, options.policy(" Repeatable. Default: 'reckless' and 'safe'.")
    ] = None,
    episode: Annotated[
        int | None, Option(metavar="K", help="The episode's number in `evaluate`. Default: one with a crash.")
    ] = None,
    crash: options.CrashReport = None,
    turn_rates: Annotated[
        list[float] | None,
        Option(
            "--turn-rate", metavar="RAD/S", help="Show a stop in a turn, positive to the left. Repeatable."
        ),
    ] = None,
    speeds: Annotated[
        list[float] | None,
        Option(
            "--speed", metavar="M/S", help="That stop's speed: 0 spins, and below 0 reverses. Repeatable."
        ),
    ] = None,
    sideways_speeds: Annotated[
        list[float] | None,
        Option("--sideways-speed", metavar="M/S", help="Its speed to the left. Repeatable."),
    ] = None,
    gui: Annotated[bool, Option("--gui", help="Open a live window with sliders instead.")] = False,
    settings: options.Settings = None,
    force: options.Force = False,
    **playing: Unpack[options.Playing],
) -> None:
    """Show a crash and a safe stop side by side in 3D, stops in a turn, or a route from above."""
    from brakelab.sim import load_described

    loaded = load_described(world, settings)
    if gui:
        from brakelab.sim.view.live_window import open_window

        open_window(loaded, speeds[0] if speeds else None, turn_rates[0] if turn_rates else 0.0)
        return
    from brakelab.agent import side_by_side, turning_replays
    from brakelab.app.reports import report_unproven
    from brakelab.app.video import check_video_output, write_video
    from brakelab.common.errors import InputError
    from brakelab.sim.view.postures import turning_verdict

    check_video_output(output, force=force)
    claim_outputs(output, force=force)
    if turn_rates or speeds or sideways_speeds:
        if policies or crash or playing["model"] or playing["task"] != "stop":
            raise InputError(
                "A stop from `turn_rates` or `speeds` has no wall and no policy. "
                "Leave out `policies`, `crash`, `model` and `task`."
            )
        turns = turning_replays(
            loaded,
            turn_rates,
            speeds,
            episode,
            sideways_speeds=sideways_speeds,
            seed=playing["seed"],
            timestep=playing["timestep"],
        )
        with working("frames") as progress:
            write_video(turns, output, force=force, progress=progress)
        say(
            *(f"{each.title}, {each.label}: {turning_verdict(each.stop)}." for each in turns),
            f"Wrote {output}.",
        )
        return
    with working("frames") as progress:
        replays = side_by_side(loaded, policies, episode, crash=crash, **playing)
        write_video(replays, output, force=force, progress=progress)
    for each in replays:
        say(f"{each.policy.name}, {each.label}: {each.result.verdict()}.")
        report_unproven(each.policy.name, each.policy.claim)
    say(f"Wrote {output}.")
