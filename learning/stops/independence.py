"""Whether real stops are independent. Batteries run down, brakes wear, and floors differ by day.

Each stop is ranked by its miss among those of like speed. If the stops are independent, the ranks are
shuffled, whatever the noise, and no period holds more than its share of the long ones.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats, Integers, ascending
from brakelab.learning.polynomials import Terms, least_squares
from brakelab.learning.stops.evidence import Dependence
from brakelab.learning.stops.timeline import Stamps, Timeline

FALSE_ALARM_RATE = 0.01  # of all the tests together: more finds fainter drifts, and denies more sound proofs
MOST_TESTED = 15_000  # stops, in runs spread over the table. More take longer, and show only faint drifts
PEERS = 100  # stops that are ranked together. More would differ in speed, and fewer would hide the tail
TAIL = 0.02  # the longest share, which is also counted by itself, since slips hardly move a mean rank
RUN = 30  # stops in a row: so many should hold all kinds of speed. A shorter sweep is too brief to drift
STRIDE = 5  # stops whose speeds are averaged to see a sweep through their noise, and through a few repeats
SORTED = 0.5  # the share of a kind of speed's variance that the runs explain: 0 if mixed, and 1 if in order
SPANS = np.triu_indices(11, 1)  # every range of speeds that is made of whole tenths of the stops
TIE_BREAK, ENDLESS = 1e-8, 1e4  # m: far under any step of a sensor, and far over any miss
SHUFFLE = 0x9E3779B9  # a seed that is unlikely to have drawn the speeds too
FEWEST_WORST = 8  # stops in a period: fewer give no estimate of their own


class Drift(NamedTuple):
    """How stops depend on each other, and which of them make up the `worst` period, if one stands out."""

    dependence: Dependence
    worst: Integers | None = None


def find_drift(speed: Floats, distance: Floats, timeline: Timeline, share: float = 1.0) -> Drift | None:
    """Test stops in the order of their rows. One of several tables gets a `share` of the false alarms."""
    runs = np.arange(0, len(speed), RUN * (len(speed) // MOST_TESTED + 1))
    tested = (runs[:, None] + np.arange(RUN)).ravel()
    tested = tested[tested < len(speed)]
    speed, distance, timeline, rows = (
        speed[tested],
        distance[tested],
        timeline.where(tested),
        np.arange(len(tested)),
    )
    if np.count_nonzero(np.isfinite(distance)) < FEWEST_WORST:
        return None
    chance, made = FALSE_ALARM_RATE * share, timeline.order(len(rows))
    dates = [each for each in timeline.stamps if each.kind in ("day", "time")]
    periods = [each for each in timeline.stamps if each.kind != "time"]
    rows_sorted, reordered = _is_sorted(speed, chance / 100), (made != rows).any()
    # That takes too strong an order to happen by chance. Each charge or day may have a sweep of its own.
    sequences = [made] * bool(reordered) + [made[_places(each.keys[made]).argsort()] for each in periods]
    if (rows_sorted and not (dates and reordered)) or any(
        _is_sorted(speed[each], chance / 100) for each in sequences
    ):
        return Drift(Dependence("speed order"))

    ranks = _ranks(speed, distance)
    groupings: list[tuple[str | None, Integers]] = [
        (each.column, np.unique(each.keys, return_inverse=True)[1]) for each in periods
    ]
    orders: list[tuple[str | None, Integers]] = [] if rows_sorted else [(None, rows)]
    if reordered:
        orders.insert(0, ((dates or timeline.stamps)[-1].column, made))
    groupings += [(column, _parts(order, count)) for column, order in orders for count in _scales(len(rows))]
    for column, groups in groupings:
        if _least_chance(ranks, groups) < chance / 2 / len(groupings):
            name, worst = max(_periods(made, periods), key=lambda each: _length(ranks[each[1]]))
            return Drift(Dependence("drift", column, name), tested[worst])
    return None


def _is_sorted(speed: Floats, chance: float) -> bool:
    """Whether some range of speeds was tested in periods of its own."""
    from scipy.special import chdtrc

    count = max(len(speed) // RUN, 3)
    runs = _parts(np.arange(len(speed)), count)
    tenth = np.sum(speed > np.sort(speed)[np.arange(1, 10) * len(speed) // 10, None], axis=0)
    below = np.bincount(runs * 11 + tenth + 1, minlength=count * 11).reshape(count, 11).cumsum(axis=1)
    low, high = SPANS
    inside, sizes = below[:, high] - below[:, low], below[:, -1:]
    share = inside.sum(axis=0) / len(speed)
    between = ((inside - sizes * share) ** 2 / sizes).sum(axis=0)
    chi_square = float((between / np.maximum(share * (1 - share), 1e-12)).max())
    return bool(chi_square > SORTED * len(speed) and chdtrc(count - 1, chi_square) < chance) or _sweeps(
        speed, chance
    )


def _sweeps(speed: Floats, chance: float) -> bool:
    """Whether the speed keeps rising or falling for a `RUN` or more, again and again."""
    from scipy.special import bdtrc

    means = speed[: len(speed) // STRIDE * STRIDE].reshape(-1, STRIDE).mean(axis=1)
    goes_on = np.diff(means)[1:] * np.diff(means)[:-1] > 0  # in a third of all cases, if the speeds are mixed
    steady = len(goes_on) and goes_on.mean() > 1 - 2.4 * STRIDE / RUN and means.var() > SORTED * speed.var()
    return bool(steady and bdtrc(goes_on.sum() - 1, len(goes_on), 1 / 3) < chance)


def _places(periods: Floats) -> Floats:
    """Return a key that sorts stops by how far into their period they were made. Ties are shuffled."""
    _, codes, sizes = np.unique(periods, return_inverse=True, return_counts=True)
    places = np.empty(len(periods))
    places[codes.argsort(kind="stable")] = np.arange(len(periods)) - np.repeat(sizes.cumsum() - sizes, sizes)
    within, anywhere = np.random.default_rng(SHUFFLE).random((2, len(places)))
    fifths = 5 * places // sizes[codes]  # so coarse that going round a few speeds stays mixed
    return np.asarray(np.where(sizes[codes] >= RUN, fifths + within, 5 * anywhere))


def _ranks(speed: Floats, distance: Floats) -> Floats:
    """Return each stop's rank from 0 to 1 among its `PEERS`, by its miss of a parabola. Ties are shuffled."""
    ended, misses = np.isfinite(distance), np.full(len(speed), ENDLESS)
    misses[ended] = least_squares(Terms.over(speed[ended], 2)[1], distance[ended])[1]
    peers = _parts(ascending(speed)[1], max(len(speed) // PEERS, min(len(speed) // RUN, 8), 1))
    order = (misses + TIE_BREAK * np.random.default_rng(0).random(len(speed))).argsort()
    order = order[peers[order].astype(np.int16).argsort(kind="stable")]
    sizes, ranks = np.bincount(peers), np.empty(len(speed))
    ranks[order] = np.arange(len(speed)) + 0.5
    return np.asarray((ranks - (sizes.cumsum() - sizes)[peers]) / sizes[peers])


def _least_chance(ranks: Floats, groups: Integers) -> float:
    """Return the smaller p-value of the Kruskal-Wallis test, and of the most long stops in any group."""
    from scipy.special import bdtrc, chdtrc

    sizes, long = np.bincount(groups), ranks > 1 - TAIL
    if len(sizes) < 2:
        return 1.0
    spread = (np.bincount(groups, ranks - 0.5) ** 2 / sizes).sum() / ranks.var(ddof=1)
    counts = np.bincount(groups[long], minlength=len(sizes))
    heaps = bdtrc(counts[counts > 1] - 1, sizes[counts > 1], long.mean())
    return float(min(chdtrc(len(sizes) - 1, spread), len(sizes) * heaps.min(initial=1)))


def _scales(stops: int) -> list[int]:
    """Return into how many parts to cut an order: from halves, for wear, to pairs, for a logger's echo."""
    return [2, *(4**power for power in range(1, 8) if 4**power < stops // 4), stops // 2]


def _parts(order: Integers, count: int) -> Integers:
    """Return in which of so many equal parts of an order each stop lies."""
    parts = np.empty_like(order)
    parts[order] = np.arange(len(order)) * count // len(order)
    return parts


def _periods(made: Integers, columns: list[Stamps]) -> Iterator[tuple[str, Integers]]:
    """Yield a name and the stops of each day or log, and of each tenth or so of the time."""
    for each in columns:
        keys, sizes = np.unique(each.keys, return_counts=True)
        for key in keys[sizes >= FEWEST_WORST]:
            yield f"{each.column!r} is {each.label(key)[:60]!r}", np.flatnonzero(each.keys == key)
    parts = np.array_split(made, np.clip(len(made) // RUN, 2, 10))
    for number, part in enumerate(parts):
        yield f"{number / len(parts):.0%} to {(number + 1) / len(parts):.0%} of the stops had been made", part


def _length(ranks: Floats) -> float:
    """Return the Savage score, which weighs long stops most, less what a small period gains by luck."""
    return float(-np.log1p(-ranks).mean() - 1 / np.sqrt(len(ranks)))
