"""Of two runs on one output, one wins whole and the other is refused."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from brakelab.agent import write_dataset
from brakelab.common.saving.whole_files import claimed
from brakelab.learning import InputError

ROOT = Path(__file__).parents[2]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_run_in_progress_refuses_every_rival_and_wins_whole(launch, tmp_path):
    (tmp_path / "link.csv").symlink_to("stops.csv")
    (tmp_path / "here").symlink_to(".")
    rivals = [
        "-o stops.csv --traces traces.csv --resume",
        "-o link.csv --force --seed 1",
        "-o other.csv --traces here/traces.csv --force",
    ]

    def start_rivals(done, total):
        while rivals:
            rival = launch("measure", "ice", "-n", 32, *rivals.pop().split())
            assert "Another run is writing" in rival.communicate()[1] and rival.returncode == 2

    write_dataset("ice", tmp_path / "stops.csv", 32, traces=tmp_path / "traces.csv", progress=start_rivals)
    assert not rivals and not [name for name in names(tmp_path) if "partial" in name or "other" in name]
    write_dataset("ice", tmp_path / "alone.csv", 32)
    assert (tmp_path / "stops.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        ("run -o out", "out/episodes.csv"),
        ("fit in.csv -o m.json", "m.json"),
        ("evaluate ice --policy reckless -o e.csv", "e.csv"),
        ("extract in.csv -o s.csv", "s.csv.png"),
        ("calibrate in.csv -o w.toml", "w.toml"),
        ("stress ice --policy reckless -o r.json", "r.json"),
        ("homework -o h.py", "h.py"),
    ],
)
def test_a_command_writes_none_of_its_files_if_one_is_taken(cli, tmp_path, command, taken):
    shutil.copy(ROOT / "examples/synthetic_robot_log.csv", tmp_path / "in.csv")
    with ThreadPoolExecutor(1) as rival:
        held = ExitStack()
        rival.submit(held.enter_context, claimed(tmp_path / taken, force=False)).result()
        result = cli(*command.split(), "--force")
        rival.submit(held.close).result()
    assert result.status == 2 and f"Another run is writing '{taken}'" in result.err
    assert names(tmp_path) == ["in.csv"]


def test_removing_the_lock_never_lets_two_in(tmp_path):
    inside, crowds = [], []

    def contend(name):
        for _ in range(300):
            with suppress(InputError), claimed(tmp_path / "a.csv", force=True):
                inside.append(name)
                names(tmp_path)  # gives the others a turn
                crowds.append(len(inside))
                inside.remove(name)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(contend, range(4)))
    assert set(crowds) == {1} and names(tmp_path) == []


def test_a_loop_of_links_is_a_clear_error(cli, tmp_path):
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    result = cli("measure", "ice", "-n", 3, "-o", "loop.csv")
    assert result.status == 2 and "not a plain file" in result.err
