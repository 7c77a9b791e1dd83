"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

WorldName = Annotated[str, Argument(metavar="WORLD", help="A TOML file, or the name of a bundled world.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a world key, as in floor.friction=0.3. Repeats."),
]
Seed = Annotated[int, Option(help="The same seed gives the same results.")]
Workers = Annotated[int, Option(help="Processes to simulate with. Results do not depend on it.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Simulate on a Dask cluster (needs the cluster extra).")
]
Timestep = Annotated[
    float | None, Option(metavar="S", help="Take plain fixed steps of S seconds: the slow reference.")
]
Risk = Annotated[float, Option(metavar="P", help="The chance of a crash that the safe policy may take.")]
ModelFile = Annotated[
    Path | None, Option("--model", help="A model from `brakelab fit`, for the line and safe policies.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Force = Annotated[bool, Option("--force", help="Replace existing files.")]
TaskName = Annotated[
    str,
    Option("--task", help="stop: pick one speed and brake. approach: drive from rest and park at the wall."),
]
POLICIES = "safe, line, textbook, reckless, or path/to/file.py:function"
PolicyName = Annotated[str, Option("--policy", metavar="P", help=f"One of {POLICIES}.")]
CrashReport = Annotated[
    Path | None, Option("--crash", metavar="REPORT", help="Play the likeliest crash from `stress -o`.")
]
PolicyTimeout = Annotated[
    float, Option(metavar="S", help="Seconds that one call of your policy, or its import, may take.")
]
POLICY_TIMEOUT = 30.0  # as in `agent`, which is too slow to import here
