"""The `brakelab` command: the list of commands, and how errors become exit statuses."""

import atexit
import gc
import io
import os
import signal
import sys
import traceback
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from brakelab.app.options import spell_out_groups
from brakelab.app.outputs import claims
from brakelab.app.terminal import note, say
from brakelab.app.wording import for_command_line, learn_spellings
from brakelab.common.errors import InputError, JobError, PolicyError, WorldError

# Each is the function of that name, in the module of that name, in its panel's folder under `commands`.
COMMANDS = {
    ("Simulate and learn", "simulate"): ("run", "worlds", "measure", "fit", "speed"),
    ("Test policies", "policies"): ("evaluate", "replay", "stress", "benchmark"),
    ("Your own robot", "robot"): ("extract", "health", "calibrate", "export", "audit"),
    ("Teach", "teach"): ("watch", "lesson", "homework", "check"),
}
BAD_INPUT, BUG = 2, 70


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        """Show nothing after a flag in the help. Typer's `<bool>` reads as if it took a value."""
        parameters = super().get_params(ctx)
        for each in parameters:
            if getattr(each, "is_flag", False):
                each.metavar = ""
        return parameters


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"brakelab {version('brakelab')}")
        raise typer.Exit


def _start(
    context: typer.Context,
    _: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_print_version,
            is_eager=True,
            metavar="",
            help="Print the version and exit.",
        ),
    ] = False,
) -> None:
    learn_spellings(context)


def build() -> typer.Typer:
    """Assemble the command line. Commands import their libraries late, so this is quick."""
    app = typer.Typer(
        help="How fast may this robot go, with this much room ahead? Start with: brakelab run",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_start)
    for (panel, folder), names in COMMANDS.items():
        for name in names:
            module = import_module(f"brakelab.app.commands.{folder}.{name}")
            app.command(name, cls=_Command, rich_help_panel=panel)(spell_out_groups(getattr(module, name)))
    return app


def main() -> None:
    """Run the command line."""
    # Idle BLAS threads spin, which costs more CPU time than our small matrices save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # collecting them at the exit would take a tenth of a short command
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with claims:
            build()(prog_name="brakelab")
    except Exception as error:
        from brakelab.common.jobs.watchdog import CallError

        if not isinstance(error, InputError | WorldError | JobError | OSError):
            traceback.print_exc()
            sys.exit(BUG)  # not Python's 1, which would read as a failed gate
        # These repeat the system's words or a policy's, unless the watchdog stopped that policy.
        verbatim = isinstance(error, OSError | PolicyError) and not isinstance(error.__context__, CallError)
        message = str(error) if verbatim else for_command_line(str(error))
        note(f"Error: {message}", *map(for_command_line, getattr(error, "__notes__", [])))
        sys.exit(BAD_INPUT)
