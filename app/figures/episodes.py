"""Figures of an evaluation."""

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from brakelab.agent import Evaluation
from brakelab.agent.intervals import rate_interval
from brakelab.agent.tasks import EPISODES
from brakelab.app.figures.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, grid, panels, plain

MOST_POINTS = 5000  # more only blot each other out
LOOKS = ((GREEN, "o"), (BLUE, "s"), (ORANGE, "^"), (RED, "D"), (PURPLE, "v"), (GREY, "P"))


class TradeOff(NamedTuple):
    """How often a policy crashed, and how fast it went."""

    name: str
    crashes: int
    episodes: int
    speed: float


def episodes_figure(evaluation: Evaluation) -> Figure:
    """Plot each policy's speed against the free distance, with the crashes marked."""
    figure, axes = grid(len(evaluation.scores), (3.1, 3.6))
    routed = "progress" in evaluation.scores[0].columns
    across, meaning = (
        ("progress", "Way along the route (m)") if routed else ("free_distance", "Free distance (m)")
    )
    for panel, scores in zip(axes, evaluation.scores, strict=True):
        panel.set_xlabel(meaning)
        if routed:
            panel.set_xlim(0, 1.03 * scores.columns["free_distance"][0])
        distance, speed, outcome = (
            scores.columns[name][:MOST_POINTS] for name in (across, "speed", "outcome")
        )
        kinds = (
            (outcome == "safe", "stopped in time", BLUE, ".", 8),
            (outcome == "timeout", "timeout", GREY, "_", 22),
            (scores.crashed[:MOST_POINTS], "crash", RED, "x", 22),
        )
        for chosen, label, colour, marker, size in kinds:
            if chosen.any():
                panel.scatter(
                    distance[chosen], speed[chosen], size, colour, marker=marker, linewidths=0.9, label=label
                )
        tally = f"{scores.crashed.sum():,} of {len(scores.crashed):,} crash"
        panel.set_title(f"Policy {plain(scores.policy.title)}:\n{tally}", size=11)
        panel.set(ylim=(0, 1.08 * evaluation.world.robot.max_speed))
        panel.legend(loc="lower right")
    axes[0].set_ylabel(f"{EPISODES[evaluation.task].speed_name.capitalize()} (m/s)")
    return figure


def comparison_figure(evaluation: Evaluation) -> Figure:
    """Plot speed against risk, and the crash rate in each band of distance."""
    curve = evaluation.risk_curve()
    figure, (trade, by_distance, *more) = panels(1, 3 if curve else 2)
    _draw_trade_off(trade, points_of(evaluation), "Mean speed (m/s)")
    if curve:
        _draw_risk_curve(more[0], curve)
    episodes, routed = len(evaluation.scores[0].crashed), "progress" in evaluation.scores[0].columns
    for scores, (colour, marker) in zip(evaluation.scores, _looks(), strict=False):
        crashes = int(scores.crashed.sum())
        if routed:
            way = np.sort(scores.columns["progress"][scores.crashed])
            places = np.r_[0, way, scores.columns["free_distance"][0]]
            by_distance.step(places, np.r_[0 : crashes + 1, crashes] / episodes, where="post", color=colour)
            continue
        low_ends, high_ends, counts, band_crashes = np.array(scores.bands(10)).T
        by_distance.plot(
            (low_ends + high_ends) / 2, band_crashes / counts, marker=marker, color=colour, clip_on=False
        )
    by_distance.set(title="Where the crashes happen", xlabel="Free distance (m)", ylabel="Crash rate")
    if routed:
        by_distance.set(xlabel="Way along the route (m)", ylabel="Episodes that have crashed")
    by_distance.set_ylim(0, max(by_distance.dataLim.y1 * 1.05, 0.01))
    by_distance.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def points_of(evaluation: Evaluation) -> list[TradeOff]:
    """Return each policy's point in a plot of speed against risk."""
    return [
        TradeOff(each.policy.title, int(each.crashed.sum()), len(each.crashed), each.columns["speed"].mean())
        for each in evaluation.scores
    ]


def trade_off_figure(points: list[TradeOff], speed_label: str) -> Figure:
    """Plot speed against risk alone."""
    figure, [panel] = panels()
    _draw_trade_off(panel, points, speed_label)
    return figure


def _draw_trade_off(panel: Axes, points: list[TradeOff], speed_label: str) -> None:
    for (name, crashes, episodes, speed), (colour, marker) in zip(points, _looks(), strict=False):
        rate, (low, high) = crashes / episodes, rate_interval(crashes, episodes)
        look: dict[str, Any] = {"marker": marker, "color": colour, "clip_on": False, "linestyle": "none"}
        panel.errorbar(rate, speed, xerr=[[rate - low], [high - rate]], capsize=4, label=plain(name), **look)
    panel.set_xscale("symlog", linthresh=10.0 ** np.floor(np.log10(1 / max(points[0].episodes, 10))))
    panel.set(title="Speed against risk", xlabel="Crash rate, with its 95% interval", ylabel=speed_label)
    panel.set(xlim=(0, 1), ylim=(0, 1.1 * panel.dataLim.y1 + 0.01))
    panel.xaxis.set_major_formatter(_percent)
    panel.legend(loc="lower right")


def _draw_risk_curve(panel: Axes, curve: list[dict[str, Any]]) -> None:
    risks, speeds, proven = (
        np.array([each[key] for each in curve]) for key in ("risk", "mean_speed", "proven")
    )
    panel.semilogx(risks, speeds, color=GREEN)
    for chosen, label, face in ((proven, "proven", GREEN), (~proven, "not proven", "white")):
        if chosen.any():
            panel.plot(risks[chosen], speeds[chosen], "o", color=GREEN, markerfacecolor=face, label=label)
    panel.set(title="What a risk buys", xlabel="Risk allowed to the policy 'safe'", ylabel="Mean speed (m/s)")
    panel.set_xticks(risks, minor=False)
    panel.minorticks_off()
    panel.xaxis.set_major_formatter(_percent)
    panel.legend(loc="lower right")


def _looks() -> Iterator[tuple[str, str]]:
    """Yield a colour and a marker for each policy. Once the colours repeat, they pair with other markers."""
    size = len(LOOKS)
    return ((LOOKS[index % size][0], LOOKS[(index + index // size) % size][1]) for index in count())


def _percent(share: float, _: object) -> str:
    return f"{100 * share:g}%"
