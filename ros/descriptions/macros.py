"""Expands xacro in a process of its own, which can be ended if a macro or an expression runs away."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from brakelab.common.errors import suggest, warn_once
from brakelab.ros.descriptions.errors import UrdfError
from brakelab.ros.descriptions.packages import HOW_TO_ADD, install_layout

TIMEOUT = 10  # s: ample for a real description, and soon enough to report one that never ends
_SCRIPT = Path(__file__).with_name("xacro_process.py")


class Omissions(NamedTuple):
    """What a description is read without.

    The `dropped` includes and macros are in use, but seem to serve a simulator. The `unused` includes seem to
    hold only the macros of accessories that are off.
    """

    dropped: Sequence[str] = ()
    unused: Sequence[str] = ()


def expand(
    file: Path, arguments: Mapping[str, str | float], packages: Mapping[str, Path]
) -> tuple[str, Omissions]:
    """Return the URDF that a xacro file gives with these arguments, and what it lacks."""
    request = {
        "file": str(file),
        "arguments": {
            name: str(value).lower() if isinstance(value, bool) else str(value)
            for name, value in arguments.items()
        },
        "packages": {name: str(folder) for name, folder in packages.items()},
        "layout": install_layout(packages),
    }
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-X", "utf8", _SCRIPT],
            input=json.dumps(request).encode(),
            capture_output=True,
            timeout=TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise UrdfError(
            file, f"took over {TIMEOUT:g} s to expand. Look for a macro or an expression that never ends."
        ) from None
    if process.returncode:
        raise UrdfError(file, f"made xacro fail: {process.stderr.decode(errors='replace').strip()[-300:]}")
    reply = json.loads(process.stdout)
    missing = ", ".join(reply["missing_packages"])
    if "error" in reply:
        hint = f" Packages not found: {missing}. {HOW_TO_ADD}" if missing else ""
        hint += " Give it in robot.urdf_args." * ("substitution argument" in reply["error"])
        raise UrdfError(file, f"does not expand: {reply['error'].rstrip('.')}.{hint}")
    # A misspelt argument would quietly give the default robot.
    known = reply["arguments_read"]
    for name in sorted(arguments.keys() - known):
        hint = suggest(name, known) if known else "It takes none."
        raise UrdfError(file, f"has no argument '{name}' for robot.urdf_args. {hint}")
    if any(omissions := Omissions(reply["dropped"], reply["unused"])):
        warn_once(
            f"robot.urdf '{file}' is read without these packages, which were not found: {missing}. They seem "
            f"to serve only Gazebo or accessories that are off. Check the robot's mass. {HOW_TO_ADD}"
        )
    return str(reply["urdf"]), omissions
