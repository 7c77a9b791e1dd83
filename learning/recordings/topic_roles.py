"""Choose which topic of a bag plays each role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from brakelab.common.errors import InputError
from brakelab.learning.recordings.signals import is_independent, names_tracker
from brakelab.ros.bags.messages import BOOL, POSES, STEERED, TREES, TWISTS

# From the base upstream: a driver's own input, the chain's usual end, a smoother's output, any other.
COMMAND_CHAIN = (
    r"(_controller|_cont)/cmd_vel(_unstamped)?$|/commands/velocity$",
    r"(^|/)cmd_vel$",
    r"cmd.*smooth|smooth.*/cmd",
    r"cmd|command",
)
TARGET = re.compile(r"goal|initial|target|setpoint")
ALARM = re.compile(r"stop|emergency|brake|bumper|safety", re.IGNORECASE)


@dataclass(frozen=True)
class Topics:
    """The topics to read. Each one left out is found by its name and type, except the `trigger`.

    `pose` may be `/tf`. `trigger` is a Bool that starts a stop when it turns true.
    """

    command: str | None = None
    speed: str | None = None
    pose: str | None = None
    trigger: str | None = None


@dataclass(frozen=True)
class Roles:
    """The topic for each role. `tree` is a `/tf`, which is preferred to `pose` if it locates the robot."""

    command: str | None
    speed: str | None
    pose: str | None
    tree: str | None
    trigger: str | None
    alarms: list[str]


def choose_roles(types: Mapping[str, str], asked: Topics, *, use_pose: bool) -> Roles:
    """Choose among topics, given the message type of each."""
    twists = [name for name, kind in types.items() if kind in TWISTS]
    places = [name for name, kind in types.items() if kind in POSES]
    trees = [name for name, kind in types.items() if kind in TREES and not name.endswith("_static")]
    flags = [name for name, kind in types.items() if kind == BOOL]

    def choose(role: str, usable: list[str], *guesses: Sequence[str]) -> str | None:
        if (wanted := getattr(asked, role)) is not None:
            if matches := [name for name in usable if name.strip("/") == wanted.strip("/")]:
                return matches[0]
            raise InputError(
                f"'{wanted}' is no topic that `topics.{role}` can read. {_listing(types, usable)}"
            )
        found = next(filter(None, guesses), ())
        if len(found) > 1:
            raise InputError(f"The {role} could be {' or '.join(found)}. Choose with `topics.{role}`.")
        return found[0] if found else None

    trigger = choose("trigger", flags)
    steered = [name for name, kind in types.items() if kind in STEERED]
    chain = ([name for name in twists + steered if re.search(link, name)] for link in COMMAND_CHAIN)
    command = choose("command", twists + steered, *chain, steered)
    if command is None and trigger is None:
        raise InputError(f"Found no command. Name it with `topics.command`. {_listing(types, twists)}")
    odometry = [name for name in twists if name in places and not is_independent(name, chosen=False)]
    odometry = [name for name in odometry if name != asked.pose]
    odometry = [name for name in odometry if not names_tracker(name)] or odometry  # /odom before /slam/odom
    speed = choose("speed", twists, [name for name in odometry if name.endswith("/odom")], odometry)
    pose = tree = None
    if use_pose:
        tracks = [name for name in places if name not in odometry and not TARGET.search(name)]
        outside = [name for name in tracks if is_independent(name, chosen=False)]
        tracked = [name for name in tracks if names_tracker(name)]
        steady = [name for name in tracks if "amcl" not in name]
        pose = choose("pose", places + trees, outside, tracked, steady, tracks)
        if pose in trees:
            pose, tree = None, pose
        elif asked.pose is None and pose not in outside:
            own = [name for name in trees if (command or "/").startswith(name.removesuffix("tf"))]
            tree = max(own, key=len, default=None)
    if not (speed or pose or tree):
        usable = sorted({*twists, *places, *trees})
        raise InputError(f"Found no motion. Give `topics.pose` or `topics.speed`. {_listing(types, usable)}")
    alarms = [name for name in flags if ALARM.search(name) and not trigger]
    return Roles(command, speed, pose, tree, trigger, alarms)


def _listing(types: Mapping[str, str], usable: Sequence[str]) -> str:
    names = ", ".join(f"{name} ({types[name].rpartition('/')[2]})" for name in usable or types)
    return f"It can be one of: {names}." if usable else f"The bag has only: {names or 'no messages'}."
