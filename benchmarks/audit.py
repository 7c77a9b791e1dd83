"""Compare the audit with the separate closed loop on random files. A thousand take about an hour of CPU.

The loop's answers can be made beforehand, in `tests/`, by `python -m reference_loop FIRST COUNT`.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import numpy as np
from reference_loop import Case, find_touch, random_case
from reference_loop.loop import Runs, closest, drive, gaps

from brakelab.agent.audit import audit
from brakelab.agent.audit.argument import CLEAR
from brakelab.agent.audit.results import TrialRecord
from brakelab.worlds import world_from_dict


def touches_there_too(case: Case, run: TrialRecord, count: int = 400) -> bool:
    """Replay a run on the separate loop, with the scans at many phases and the post moved by a few mm."""
    chance = np.random.default_rng(0)
    times, speeds, turns = np.transpose([(order.time, *order.command[::2]) for order in run.orders])
    posts = complex(*run.piece) + chance.normal(0, 0.005, (count, 2)) @ [1, 1j]
    columns = (np.repeat(np.array(each)[..., None], count, axis=-1) for each in (times, [speeds, turns]))
    places = drive(
        case, Runs(*columns, chance.random((len(case.world["lidars"]), count)), posts), run.ticks[-1].time + 2
    )
    return bool(((closest(case, places)[0] < 0) & (gaps(case, places[0]) >= CLEAR)).any())


def outcome(row: dict, folder: Path) -> tuple[str, str]:
    """Return what the separate loop found in a file, and what the audit said of it."""
    case, path = random_case(row["seed"]), folder / "params.yaml"
    path.write_text(json.dumps(case.parameters), encoding="utf-8")
    robot = case.world["robot"]
    limits = {f"robot.{key}": robot[key] for key in ("max_speed", "max_turn_rate", "max_reverse_speed")}
    found = audit(world_from_dict(case.world), path, nav2="1.5", settings=limits, test=1)
    truth = "touch" if row["touch"] else "touch with less room" if row["touch_with_less_room"] else "no touch"
    if not found.passed:
        runs = [test.trial for test in (*found.tests, *found.others) if test.trial and not test.passed]
        confirmed = not row["touch"] and any(touches_there_too(case, run) for run in runs)
        return truth, "failed" + ", by a run that touches on the separate loop too" * confirmed
    if (
        row["touch"]
        and found.clear_at_start > CLEAR
        and not find_touch(case, clear=found.clear_at_start).touch
    ):
        truth = "touch only within the room named for the start"
    return truth, "passed by search" if any(
        test.runs for test in (*found.tests, *found.others)
    ) else "passed by argument"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path, help="the lines that reference_loop printed")
    counts: Counter[tuple[str, str]] = Counter()
    with TemporaryDirectory() as folder:
        for row in map(json.loads, parser.parse_args().answers.read_text(encoding="utf-8").splitlines()):
            counts[found := outcome(row, Path(folder))] += 1
            print(row["seed"], *found, sep="\t", file=sys.stderr)
    for (truth, verdict), count in sorted(counts.items()):
        print(f"{truth}: {verdict}: {count}")
