"""`brakelab speed`."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from brakelab.app import options
from brakelab.app.terminal import print_json, print_table, say
from brakelab.common.defaults import DEFAULT_RISK


def speed(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model from `brakelab fit`.")],
    distances: Annotated[list[float], Argument(metavar="DISTANCE...", help="Free distances ahead, in m.")],
    policy: Annotated[
        str,
        Option(
            metavar="safe|line", help="The policy 'safe' keeps to --risk, and 'line' trusts the fitted line."
        ),
    ] = "safe",
    risk: options.Risk = DEFAULT_RISK,
    given: options.Given = None,
    margin: Annotated[
        float | None,
        Option(metavar="M", help="Room to keep spare, in m. Default: 0, or 0.2 with --policy line."),
    ] = None,
    accept_unproven: Annotated[
        bool, Option("--accept-unproven", help="Give an estimate where the stops are too few for a proof.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Give the fastest safe speed for each free distance."""
    from brakelab.learning import Model, safe_speeds

    advice = safe_speeds(
        Model.load(model),
        distances,
        policy=policy,
        risk=risk,
        margin=margin,
        given=options.given_values(given),
        accept_unproven=accept_unproven,
    )
    if json:
        print_json(asdict(advice))
        return
    rounded_down = (math.floor(speed * 1000 + 1e-9) / 1000 for speed in advice.speeds)
    rows = zip(distances, rounded_down, advice.limited_by, strict=True)
    print_table(
        ("Free distance (m)", "Speed (m/s)", "Limited by"),
        ((f"{distance:g}", f"{speed:.3f}", reason) for distance, speed, reason in rows),
        text_columns=3,
    )
    say("", *advice.assumptions)
