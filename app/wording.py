"""The library's messages name Python's arguments and functions. Here they become options and commands."""

import re
import sys
from typing import Any

from typer import Context

QUOTED = r"""(?<!\w)(?P<quote>['"])(?:\\.|.)*?(?P=quote)(?!\w)"""
NAMED = r"`(?:(?P<group>\w+)s\.)?(?P<name>\w+)(?:=True)?`"  # `n`, `force=True`, `topics.pose`

_spellings = {"save": "-o"}  # a result's method; the rest is learned from the commands


def learn_spellings(context: Context) -> None:
    """Note how each name is typed: as in the command about to run, or else as in another."""
    group: Any = context.command
    _spellings.update({name: f"`brakelab {name}`" for name in group.commands})
    for command in (*group.commands.values(), group.commands[context.invoked_subcommand]):
        for each in command.params:
            is_option = each.param_type_name == "option"
            _spellings[each.name] = max(each.opts, key=len) if is_option else each.metavar


def for_command_line(message: str) -> str:
    """Respell the names in backticks, but for those in quotes or in what the user typed."""

    def respell(found: re.Match[str]) -> str:
        name = found["name"]
        return _spellings.get(f"{name}_{found['group']}") or _spellings.get(name, found[0])

    # A file's name may itself hold a quote, and so seem to end early.
    typed = [
        f"'?{re.escape(word)}'?" for word in sys.argv[1:] if "`" in word and not re.fullmatch(NAMED, word)
    ]
    return re.sub("|".join([*typed, QUOTED, NAMED]), respell, message)
