"""Every tick of some episodes, as the transitions that offline learning takes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.player import Player
from brakelab.agent.tasks.episodes import AnyEpisode, Feedback, Result
from brakelab.agent.tasks.scenarios import Scenario
from brakelab.learning.tables import lazy_arrow as pa

TICKS_FILE = "ticks.parquet"
SLICE_BYTES = 4_000_000  # written at once; more compress better, and take more memory
PIECE_NUMBERS = 2_000_000  # the most that one piece of work holds in memory, unless one episode has more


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
    for number, scenario in enumerate(scenarios, first):
        episode, log = player.start(scenario), list[tuple[Any, Any]]()
        results.append(policy.play(episode, number, partial(_note, log, episode)))
        for name, values in _rows(policy.name, number, episode, log, results[-1]).items():
            columns[name] += values
    return results, pa.table(dict(columns))


def _note(log: list[tuple[Any, Any]], episode: AnyEpisode, tick: tuple[Any, Any]) -> None:
    """Keep a tick as its cells, which are far smaller than its scans and zones."""
    log.append((episode.as_columns(tick[0]), episode.as_cell(tick[1])))


def _rows(
    policy: str, number: int, episode: AnyEpisode, log: list[tuple[Any, Any]], result: Result
) -> dict[str, list[Any]]:
    count, rows = len(log), [*(seen for seen, _ in log), episode.as_columns(episode.observe())]
    fields = {name: [row[name] for row in rows] for name in rows[0]}
    del fields["known"]
    feedback = [Feedback()] * (count - 1) + [episode.feedback(result)]
    return {
        "policy": [policy] * count,
        "episode": [number] * count,
        "step": list(range(count)),
        **{f"obs_{name}": values[:-1] for name, values in fields.items()},
        **{key: [value] * count for key, value in episode.known.items()},
        "action": [action for _, action in log],
        **dict(zip(Feedback._fields, map(list, zip(*feedback, strict=True)), strict=True)),
        "outcome": [None] * (count - 1) + [result.outcome],
        **{f"next_obs_{name}": values[1:] for name, values in fields.items()},
    }
