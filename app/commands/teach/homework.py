"""`brakelab homework`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from brakelab.app.options import Force
from brakelab.app.terminal import say


def homework(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.py", help="The file to write.")],
    force: Force = False,
) -> None:
    """Write the exercise: five blank functions with hints, in a file that marks itself."""
    from brakelab.app.homework.sheet import homework_text
    from brakelab.learning.saving.whole_files import write_text

    write_text(output, homework_text(), force=force)
    say(f"Wrote {output}. Fill in its five functions, then run it with Python or `brakelab check`.")
