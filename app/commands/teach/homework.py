"""`brakelab homework`."""

from pathlib import Path
from typing import Annotated

from brakelab.app import options
from brakelab.app.terminal import say


def homework(
    output: Annotated[Path, options.output("FILE.py", "The file to write.")],
    force: options.Force = False,
) -> None:
    """Write the exercise: five blank functions with hints, in a file that marks itself."""
    from brakelab.app.homework.sheet import homework_text
    from brakelab.common.saving.whole_files import write_text

    write_text(output, homework_text(), force=force)
    say(f"Wrote {output}. Fill in its five functions, then run it with Python or `brakelab check`.")
