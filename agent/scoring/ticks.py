"""Every tick of some episodes, as the transitions that offline learning takes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.player import Player
from brakelab.agent.tasks.episodes import AnyEpisode, Feedback, Result
from brakelab.agent.tasks.observer import Observer
from brakelab.agent.tasks.scenarios import Scenario
from brakelab.learning.tables import lazy_arrow as pa

TICKS_FILE = "ticks.parquet"
SLICE_BYTES = 4_000_000  # written at once; more compress better, and take more memory
PIECE_NUMBERS = 1_000_000  # the most that one piece of work holds in memory, unless one episode has more


def largest_piece(player: Player) -> int:
    """Return how many episodes may be played before their ticks are written."""
    return max(1, min(player.largest_piece, PIECE_NUMBERS // player.recorded_numbers()))


def slices(table: pa.Table) -> Iterator[pa.Table]:
    """Yield a table in parts, since writing one takes several times its size."""
    rows = math.ceil(len(table) * SLICE_BYTES / table.nbytes)
    return (table.slice(first, rows) for first in range(0, len(table), rows))


def play_traced(
    player: Player, policy: Policy, scenarios: Sequence[Scenario], first: int
) -> tuple[list[Result], pa.Table]:
    """Play as `Player.play` does, and also return a row for each tick. A field of many numbers is a list."""
    results, columns = [], defaultdict[str, list[Any]](list)
    observer = Observer(player.kind, player.simulator.world)
    for number, scenario in enumerate(scenarios, first):
        recorder = _Recorder(player.start(scenario), observer)
        results.append(policy.play(recorder.episode, number, recorder.note))
        for name, values in recorder.columns(policy.name, number, results[-1]).items():
            columns[name] += values
    return results, pa.table(dict(columns))


class _Recorder:
    """Keeps an episode's ticks as cells, which are far smaller than their scans and zones."""

    def __init__(self, episode: AnyEpisode, observer: Observer) -> None:
        self.episode, self._observer = episode, observer
        self._seen, self._actions = defaultdict[str, list[Any]](list), list[Any]()
        self._feedback: list[Feedback] = []  # of the action before each observation

    def note(self, tick: tuple[Any, Any]) -> None:
        self._see(tick[0], None)
        self._actions.append(self.episode.as_cell(tick[1]))

    def columns(self, policy: str, number: int, result: Result) -> dict[str, list[Any]]:
        self._see(self.episode.observe(), result)
        count = len(self._actions)
        return {
            "policy": [policy] * count,
            "episode": [number] * count,
            "step": list(range(count)),
            **{name: values[:-1] for name, values in self._seen.items()},
            **{key: [value] * count for key, value in self.episode.known.items()},
            "action": self._actions,
            **dict(zip(Feedback._fields, map(list, zip(*self._feedback[1:], strict=True)), strict=True)),
            "outcome": [None] * (count - 1) + [result.outcome],
            **{f"next_{name}": values[1:] for name, values in self._seen.items()},
        }

    def _see(self, seen: Any, result: Result | None) -> None:
        self._seen["observation"].append(vector := self._observer(seen))
        for name, value in self.episode.as_columns(seen, vector).items():
            if name not in ("known", "task"):
                self._seen[f"obs_{name}"].append(value)
        self._feedback.append(self.episode.feedback(result))
