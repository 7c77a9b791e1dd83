"""Run every benchmark. Nothing else should be using the machine."""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    for name in (
        "stops",
        "drives",
        "robots",
        "accuracy",
        "turning_accuracy",
        "environments",
        "policies",
        "commands",
        "fitting",
        "scaling",
    ):
        print(f"\n## {name}\n", flush=True)
        # Each in a process of its own, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
