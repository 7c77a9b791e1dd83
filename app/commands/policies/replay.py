"""`brakelab replay`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

from brakelab.app import options
from brakelab.app.outputs import claim_outputs
from brakelab.app.terminal import print_json, say, working

MOST_KEYS = 30  # a crowd draws hundreds


def replay(
    world: options.WorldName,
    policy: Annotated[str, options.policy()],
    episode: Annotated[int, Option(metavar="K", help="The episode's number in `evaluate`.")] = 0,
    crash: options.CrashReport = None,
    output: Annotated[Path | None, options.output("FILE.png", "Plot the episode.")] = None,
    settings: options.Settings = None,
    json: options.Json = False,
    force: options.Force = False,
    **playing: Unpack[options.Playing],
) -> None:
    """Play one episode alone, and plot how it went."""
    from brakelab import agent
    from brakelab.app.reports import report_unproven
    from brakelab.sim import load_described

    claim_outputs(output, force=force)
    with working("episodes"):
        played = agent.replay(load_described(world, settings), policy, episode, crash=crash, **playing)
    if output:
        from brakelab.app.figures.style import save
        from brakelab.app.figures.trace import trace_figure

        save(trace_figure(played), output, force=force)
    name, claims = played.policy.name, played.policy.claims
    if json:
        print_json({"policy": name, **played.result.row(), "conditions": played.drawn, **claims})
        return
    say(f"Policy {name}, {played.label}: {played.result.verdict()}, after {played.result.time:.2f} s.")
    say(*played.describe())
    for key, value in list(played.drawn.items())[:MOST_KEYS]:
        say(f"  {key} = {value:.4g}")
    if len(played.drawn) > MOST_KEYS:
        say(f"  and {len(played.drawn) - MOST_KEYS:,} more, which --json lists")
    report_unproven(name, played.policy.claim)
    say(f"Wrote {output}." if output else "Add -o trace.png for a plot.")
