"""The `brakelab` command: the list of commands, and how errors become exit statuses."""

import os
import sys
from importlib import import_module

import typer

from brakelab.app.terminal import note

# Each is the function of that name in the module of that name under `commands`.
COMMANDS = {
    "Simulate and learn": ("run", "worlds", "measure", "fit", "speed"),
    "Test policies": ("evaluate", "replay", "stress"),
    "Your own robot": ("extract", "calibrate", "export"),
    "Teach": ("watch", "lesson", "homework", "check"),
}
BAD_INPUT = 2


def build() -> typer.Typer:
    """Assemble the command line. Commands import their libraries late, so this is quick."""
    app = typer.Typer(
        help="How fast may this robot go, with this much room ahead? Start with: brakelab run",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(lambda: None)
    for panel, names in COMMANDS.items():
        for name in names:
            if not os.path.exists(f"{os.path.dirname(__file__)}/commands/{name}.py"):
                continue
            module = import_module(f"brakelab.app.commands.{name}")
            app.command(name, rich_help_panel=panel)(getattr(module, name))
    return app


def main() -> None:
    """Run the command line."""
    # Idle BLAS threads spin, which costs more CPU time than our small matrices save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        build()(prog_name="brakelab")
    except Exception as error:
        from brakelab.learning.errors import InputError

        if not isinstance(error, InputError | OSError):
            raise
        note(f"Error: {error}")
        sys.exit(BAD_INPUT)
