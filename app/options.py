"""Options that several commands share."""

from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TypedDict, get_args

from typer import Argument, BadParameter, Option

from brakelab.common.defaults import DEFAULT_RISK, POLICY_TIMEOUT
from brakelab.common.errors import InputError

TABLE = "Reading the table"

WorldName = Annotated[
    str,
    Argument(metavar="WORLD", help="The robot and its floor: a TOML file, or a name from `brakelab worlds`."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a world key, as in floor.friction=0.3. Repeatable."),
]
Seed = Annotated[int, Option(help="The same seed gives the same results.")]
Workers = Annotated[int, Option(help="Processes to simulate with. Results do not depend on it.")]
Timestep = Annotated[
    float | None,
    Option(metavar="S", help="Simulate in fixed steps of S seconds. Slow: for checking results."),
]
Risk = Annotated[float, Option(metavar="P", help="The chance of a crash that a safe speed accepts.")]
ModelFile = Annotated[
    Path | None, Option(help="A model from `brakelab fit`, for the policies 'line' and 'safe'.")
]
PolicyTimeout = Annotated[
    float, Option(metavar="S", help="Seconds that one call of your policy, or its import, may take.")
]
Given = Annotated[
    list[str] | None,
    Option(
        metavar="KEY=VALUE",
        help="The payload or other value, if the model is from `fit --given`. Default: the worst.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Force = Annotated[bool, Option("--force", help="Replace existing files.")]
TaskName = Annotated[
    str,
    Option(
        "--task",
        help="stop: pick one speed and brake. approach: drive from rest and park at the wall. "
        "route: follow the world's route among walls and people.",
    ),
]
CrashReport = Annotated[
    Path | None, Option("--crash", metavar="REPORT", help="Play the likeliest crash from `stress -o`.")
]


def output(metavar: str | None, text: str) -> object:
    """Return the option that names what a command writes."""
    return Option("--output", "-o", metavar=metavar, help=text)


def given_values(given: list[str] | None) -> dict[str, str] | None:
    """Split the `KEY=VALUE` of `--given`."""
    if not given:
        return None
    key, equals, value = given[0].partition("=")
    if len(given) > 1 or not equals:
        raise InputError(f"--given is {' '.join(given)!r}. Give one KEY=VALUE, as in robot.payload=7.")
    return {key: value}


def numbers(text: str | None, option: str) -> list[float] | None:
    """Split an option's list of numbers."""
    found = []
    for each in () if text is None else text.split(","):
        try:
            found.append(float(each))
        except ValueError:
            raise BadParameter(
                f"'{each}' is no number. Give one, or a list like 0.1,0.2", param_hint=option
            ) from None
    return found or None


def policy(remark: str = "") -> object:
    """Return the option that names a policy."""
    names = "safe, line, textbook, reckless, path/to/file.py:function, or on a route a Nav2 .yaml file"
    return Option(
        "--policy",
        metavar="P",
        help=f"One of {names}. P+shield is P, held to what 'safe' allows.{remark}",
    )


def in_panel(panel: str, metavar: str, text: str) -> object:
    """Return an option that the help lists under a heading of its own."""
    return Option(metavar=metavar, help=text, rich_help_panel=panel)


class Columns(TypedDict):
    """How to read a table of stops."""

    speed_column: Annotated[str | None, in_panel(TABLE, "NAME", "The column of speeds, by name or number.")]
    distance_column: Annotated[
        str | None, in_panel(TABLE, "NAME", "The column of stopping distances, by name or number.")
    ]
    speed_unit: Annotated[
        str | None, in_panel(TABLE, "UNIT", "m/s, km/h, mph... Default: the header's, else m/s.")
    ]
    distance_unit: Annotated[
        str | None, in_panel(TABLE, "UNIT", "m, cm, mm, ft... Default: the header's, else m.")
    ]


class SimulatingHere(TypedDict):
    """How to simulate on this machine."""

    seed: Seed
    workers: Workers
    timestep: Timestep


class Simulating(SimulatingHere):
    """How to simulate, and where."""

    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Simulate on a Dask cluster (needs the cluster extra).")
    ]


class Playing(TypedDict):
    """How to play an episode."""

    model: ModelFile
    risk: Risk
    task: TaskName
    policy_timeout: PolicyTimeout
    seed: Seed
    timestep: Timestep


class PlayingMany(Playing, Simulating):
    """How to play many episodes, and where."""


def spell_out_groups(command: Any) -> Any:
    """Show Typer each key of a command's `**group: Unpack[Group]` as an option. Most default to None."""
    defaults = {
        "risk": DEFAULT_RISK,
        "task": "stop",
        "policy_timeout": POLICY_TIMEOUT,
        "seed": 0,
        "workers": 1,
        "no_pose": False,
    }
    *own, last = signature(command).parameters.values()
    if last.kind is last.VAR_KEYWORD:
        [group] = get_args(last.annotation)
        shared = [
            Parameter(name, last.KEYWORD_ONLY, default=defaults.get(name), annotation=option)
            for name, option in group.__annotations__.items()
        ]
        listed = sorted([*own, *shared], key=lambda each: each.name in ("json", "force"))  # these come last
        command.__signature__ = Signature([each.replace(kind=last.KEYWORD_ONLY) for each in listed])
    return command
