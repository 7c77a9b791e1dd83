"""Every tick of some episodes, as the transitions that offline learning takes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.player import Player
from brakelab.agent.tasks.episodes import AnyEpisode, Feedback, Result
from brakelab.agent.tasks.scenarios import Scenario
from brakelab.learning.tables import lazy_arrow as pa

TICKS_FILE = "ticks.parquet"
PIECE_TICKS = 30_000  # the most that one piece of work holds in memory, unless one episode has more


def largest_piece(player: Player) -> int:
    """Return how many episodes may be played before their ticks are written."""
    task = player.simulator.world.task
    ticks = len(player.policies) * (1 + player.kind.closed_loop * task.time_limit * task.control_rate)
    return max(1, min(player.largest_piece, int(PIECE_TICKS / ticks)))


class Ticks:
    """Plays as a `Player` does, and keeps a row for each tick."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._columns: dict[str, list[Any]] = defaultdict(list)

    def play(self, policy: Policy, scenarios: Sequence[Scenario], first: int) -> list[Result]:
        """Play an episode in each scenario, numbered from `first`."""
        results = []
        for number, scenario in enumerate(scenarios, first):
            episode = self._player.start(scenario)
            log: list[tuple[Any, Any]] = []
            results.append(policy.play(episode, number, log))
            for name, values in _rows(policy.name, number, episode, log, results[-1]).items():
                self._columns[name] += values
        return results

    def table(self) -> pa.Table:
        """Return the rows so far. A field that holds many numbers is a column of lists."""
        return pa.table(dict(self._columns))


def _rows(
    policy: str, number: int, episode: AnyEpisode, log: list[tuple[Any, Any]], result: Result
) -> dict[str, list[Any]]:
    count, seen = len(log), [*(observation for observation, _ in log), episode.observe()]
    rows = list(map(episode.as_columns, seen))
    fields = {name: [row[name] for row in rows] for name in rows[0]}
    del fields["known"]
    feedback = [Feedback()] * (count - 1) + [episode.feedback(result)]
    return {
        "policy": [policy] * count,
        "episode": [number] * count,
        "step": list(range(count)),
        **{f"obs_{name}": values[:-1] for name, values in fields.items()},
        **{key: [value] * count for key, value in episode.known.items()},
        "action": [episode.as_cell(action) for _, action in log],
        **dict(zip(Feedback._fields, map(list, zip(*feedback, strict=True)), strict=True)),
        "outcome": [None] * (count - 1) + [result.outcome],
        **{f"next_obs_{name}": values[1:] for name, values in fields.items()},
    }
