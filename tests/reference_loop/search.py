"""An evolutionary search for commands and a post that touch. A candidate is a column of shares."""

from typing import NamedTuple

import numpy as np

from reference_loop.base import STEP, twist_limits
from reference_loop.loop import Runs, closest, drive, gaps, settings_of
from reference_loop.nodes import Smoother
from reference_loop.scans import POST_RADIUS
from reference_loop.shapes import places_of

CLEAR = 0.005  # m between the post and the body at the start, at least
TOUCH = 0.002  # m of overlap, at least
COMMANDS = 4
GENES = 3 * COMMANDS + 5  # speeds, turns, switches and a duration; two phases; three for the post
POPULATION, GENERATIONS = 700, 10  # a larger population is cheaper for each run, but leaves fewer generations
NEAR = 0.3  # m from the body within which a post starts beside it
NEAR_MISS = 0.025  # m; a gap that earns more generations, since late finds grow out of such runs


class Result(NamedTuple):
    """`touch` has `commands` as [from second, m/s, rad/s], `post`, `depth` (m), `phases` and `seconds`.

    `gap` (m) is that of the run that came nearest for where its post began. A post that starts right beside a
    robot which never moves does not count as a near miss.
    """

    touch: dict | None
    gap: float


class Space:
    """Turns candidates into runs."""

    def __init__(self, case, clear=CLEAR):
        self._clear = clear
        self._case, robot, brake = case, case.world["robot"], case.world["brake"]
        smoother = Smoother(settings_of(case, "velocity_smoother"), 1)
        self._limits = np.clip([smoother.low, smoother.high], *twist_limits(robot))
        self._ramps = np.minimum(
            smoother.accel, robot["max_acceleration"] * np.array([[1], [2 / robot["track"]]])
        )
        top = abs(self._limits).max(axis=0)
        self._longest = (top / self._ramps).max() + 1.5 + top[0, 0] / brake["deceleration"] / 2
        self.seconds = self._longest + 0.5 + top[0, 0] / brake["deceleration"] / 2
        zones = [zone for zone in settings_of(case, "collision_monitor").values() if isinstance(zone, dict)]
        bands = [zone[name] for zone in zones for name in zone.get("velocity_polygons", [])]
        self._scales = [
            _scale(low, high, [band[f"{axis}_{end}"] for band in bands for end in ("min", "max")])
            for axis, low, high in zip(
                ("linear", "theta"), smoother.low[:, 0], smoother.high[:, 0], strict=True
            )
        ]
        corners = places_of(robot["footprint"])
        self._normals = np.exp(1j * np.linspace(0, 2 * np.pi, 721))
        self._rim = corners[(corners[:, None] * self._normals.conj()).real.argmax(axis=0)]
        lengths = np.cumsum([0, *abs(np.diff(self._rim + 0.1 * self._normals))])
        self._around = lengths / lengths[-1]

    def runs(self, genes):
        speeds, turns, times = genes[: 3 * COMMANDS].reshape(3, COMMANDS, -1)
        *phases, kind, around, offset = genes[3 * COMMANDS :]
        commands = np.array([np.interp(speeds, *self._scales[0]), np.interp(turns, *self._scales[1])])
        duration = 0.3 + times[0] * (self._longest - 0.3)
        starts = np.sort([0 * duration, *(times[1:] * duration)], axis=0)
        runs = Runs(np.round(starts / STEP) * STEP, commands.round(4), np.round(phases, 3), None)
        rim, normal = (np.interp(around, self._around, each) for each in (self._rim, self._normals))
        # A post stands beside the body, or where the body would come to without a monitor.
        beside = rim + normal * (POST_RADIUS + self._clear + 0.001 + NEAR * offset**4)
        place, heading = self._free_pose(runs, duration)
        ahead = place + (rim + normal * (POST_RADIUS + 0.02 - 0.15 * offset**2)) * np.exp(1j * heading)
        usable = (kind > 0.35) & (gaps(self._case, ahead) > self._clear + 0.001)
        return runs._replace(posts=np.where(usable, ahead, beside).round(4))

    def _free_pose(self, runs, duration):
        """Return roughly where the commands lead in this time. It only has to aim the search."""
        step, twist, place, heading = 2 * STEP, 0.0, 0j, 0.0
        for time in np.arange(0, self._longest, step):
            gap = np.clip(runs.command_at(time), *self._limits) - twist
            change = np.clip(gap, -self._ramps * step, self._ramps * step)
            travel, turn = (twist + change / 2) * np.clip(duration - time, 0, step)
            place = place + travel * np.exp(1j * (heading + turn / 2))
            twist, heading = twist + change, heading + turn
        return place, heading


def _scale(low, high, edges):
    """Return a rising map from a share to a command, which dwells on the limits, on 0 and on bands' edges."""
    marks = np.unique(np.clip([low, 0, high, *edges], low, high))
    dwells = 0.2 / len(marks) + 0.25 * (marks == high) + (0.15 if low else 0.0) * (marks == low)
    widths = np.zeros(2 * len(marks))
    widths[1::2], widths[2::2] = dwells, 0.4 * np.diff(marks) / (high - low or 1)
    return np.cumsum(widths) / widths.sum(), np.repeat(marks, 2)


def _children(genes, scores, niches, chance):
    """Return the indices of the best few in each niche, and new candidates, most of them bred from those."""
    order = np.lexsort((scores, niches))
    parents = order[np.arange(len(order)) - np.searchsorted(niches[order], niches[order]) < 3]
    parents = parents[np.argsort(scores[parents])]
    picks = parents[(len(parents) * chance.random(POPULATION) ** 4).astype(int)]
    shape = (GENES, POPULATION)
    steps = (
        chance.normal(size=shape) * 10 ** chance.uniform(-2, -0.4, POPULATION) * (chance.random(shape) < 0.4)
    )
    fresh = (chance.random(shape) < 0.07) | (chance.random(POPULATION) < 0.2)
    return parents, np.where(fresh, chance.random(shape), np.clip(genes[:, picks] + steps, 0, 1))


def find_touch(case, effort=1, seed=0, clear=CLEAR):
    """Look for a run in which the post overlaps the footprint. `effort` multiplies the generations."""
    space, chance = Space(case, clear), np.random.default_rng(seed)
    genes, kept, best = chance.random((GENES, POPULATION)), np.zeros((GENES + 2, 0)), (np.inf, np.inf)
    for generation in range(3 * GENERATIONS * effort):
        if generation >= GENERATIONS * effort and best[1] > NEAR_MISS:
            break
        runs = space.runs(genes)
        posts = drive(case, runs, space.seconds)
        (least, rows), first = closest(case, posts), gaps(case, posts[0])
        least[first < clear] = np.inf
        if least.min() < -TOUCH:
            return Result(
                _touch(runs, least.argmin(), -least.min(), space.seconds), round(float(least.min()), 4)
            )
        scores = (least + TOUCH) / (np.minimum(first, NEAR / 2) + TOUCH)
        best = min(best, (scores.min(), least[scores.argmin()]))
        # Each side of the body keeps its own best, or one near miss would crowd out the others.
        sides = np.round(np.angle(posts[rows, np.arange(POPULATION)]) * 6 / np.pi) % 12
        pool = np.hstack([kept, [*genes, scores, 2 * sides + (first < NEAR)]])
        parents, genes = _children(pool[:GENES], *pool[GENES:], chance)
        kept = pool[:, parents]
    return Result(None, round(float(best[1]), 4))


def _touch(runs, index, depth, seconds):
    post = runs.posts[index]
    return {
        "commands": np.array([runs.starts[:, index].round(2), *runs.commands[:, :, index]]).T.tolist(),
        "post": [float(post.real), float(post.imag)],
        "depth": round(float(depth), 4),
        "phases": runs.phases[:, index].tolist(),
        "seconds": round(round(seconds / STEP) * STEP, 2),
    }


def replay(case, touch):
    """Return the least gap (m) in the run that a `Result.touch` describes."""
    commands = np.array(touch["commands"], float).T[:, :, None]
    runs = Runs(commands[0], commands[1:], np.array(touch["phases"])[:, None], places_of([touch["post"]]))
    return float(closest(case, drive(case, runs, touch["seconds"]))[0][0])
