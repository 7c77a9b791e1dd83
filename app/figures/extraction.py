"""The stops found in logs, drawn so that each can be checked."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from brakelab.app.figures.style import BLUE, GREEN, GREY, ORANGE, RED, grid, plain
from brakelab.common.arrays import Floats
from brakelab.learning.logs.extraction import Extraction
from brakelab.learning.logs.findings import LoggedStop

MOST_PANELS = 36  # more take long to draw, and are too small to check
HEADER = 0.75  # inches above the panels, for the legend
LOOKS: dict[str, tuple[str, Literal["-", "--"]]] = {"pose": (BLUE, "-"), "wheels": (ORANGE, "--")}


def draw_stops(extraction: Extraction) -> Figure:
    """Draw all stops together, then a panel each; where those are too few, for the farthest off the trend."""
    stops = extraction.stops
    overviews = [_draw_distances, _draw_together, *[_draw_from_above] * extraction.turning]
    trials = sorted(extraction.oddest_first()[: MOST_PANELS - len(overviews)])
    figure, axes = grid(len(overviews) + len(trials), size=(3.6, 2.7))
    for panel, draw in zip(axes, overviews, strict=False):
        draw(panel, stops)
    for panel, trial in zip(axes[len(overviews) :], trials, strict=False):
        (_draw_turn if stops[trial].turns else _draw_one)(panel, trial, stops[trial])
    for panel in axes:
        panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        panel.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    _add_legend(figure, extraction)
    # Fixed margins, as fitting a layout to this many panels takes longer than all the rest.
    figure.set_layout_engine(None)
    width, height = figure.get_size_inches()
    figure.subplots_adjust(0.85 / width, 0.55 / height, 1 - 0.3 / width, 1 - HEADER / height, 0.32, 0.58)
    return figure


def _label(
    panel: Axes, title: str, across: str = "time since the command (s)", up: str = "distance (m)"
) -> None:
    panel.set_title(title, fontsize=9, y=1.0)
    panel.set(xlabel=across, ylabel=up)


def _draw_distances(panel: Axes, stops: Sequence[LoggedStop]) -> None:
    speed, distance, upper = np.array([(s.speed, s.distance, s.distance_upper) for s in stops], float).T
    panel.plot(speed, upper, "_", color=RED)
    turning = np.array([stop.turns is not None for stop in stops])
    panel.plot(speed[~turning], distance[~turning], "o", color="black", markersize=3)
    panel.plot(speed[turning], distance[turning], "^", color=GREEN, markersize=4)
    _label(panel, f"All {len(stops):,} stops, by speed", "speed (m/s)")


def _draw_together(panel: Axes, stops: Sequence[LoggedStop]) -> None:
    for sensor, (colour, style) in LOOKS.items():
        lines = [np.column_stack(stop.traces[sensor]) for stop in stops if sensor in stop.traces]
        panel.add_collection(LineCollection(lines, colors=colour, linestyles=style, linewidths=0.7))
    panel.autoscale()
    _label(panel, f"All {len(stops):,} stops, in time")


def _draw_from_above(panel: Axes, stops: Sequence[LoggedStop]) -> None:
    ways = [stop.way.poses for stop in stops if stop.way]
    panel.add_collection(LineCollection([poses[:, :2] for poses in ways], colors=GREY, linewidths=0.7))
    _draw_poses(panel, np.reshape([poses[-1] for poses in ways], (-1, 3)))
    _label(panel, f"All {len(stops):,} stops, from above", "ahead (m)", "to the left (m)")


def _draw_poses(panel: Axes, poses: Floats) -> None:
    x, y, heading = poses.T
    panel.quiver(x, y, np.cos(heading), np.sin(heading), color=GREEN, scale=11, width=0.008, zorder=3)
    panel.set_aspect("equal", adjustable="datalim")
    panel.update_datalim([(-0.04, -0.04), (0.04, 0.04)])  # so that noise is not blown up
    panel.margins(0.2)
    panel.autoscale()


def _draw_turn(panel: Axes, trial: int, stop: LoggedStop) -> None:
    """Draw an arc from above, and a spin's angle against time."""
    assert stop.turns
    colour, style = LOOKS["pose" if "pose" in stop.traces else "wheels"]
    rates = f"{stop.speed:.2f} m/s, {stop.turn_rate:.2f} rad/s"
    left = f", {stop.sideways_speed:.2f} m/s left" * bool(stop.sideways_speed)
    result = (
        f"{stop.distance:.3f} m, {np.degrees(stop.way.poses[-1, 2]):.0f}°" if stop.way else "never stopped"
    )
    title = f"Trial {trial}: {rates}, {result}\n{_where(stop)}{left}"
    if stop.way and (stop.speed or stop.sideways_speed):
        panel.plot(*stop.way.poses[:, :2].T, color=colour, linestyle=style)
        panel.plot(*stop.way.poses[-1, :2], "o", color="black", markersize=4, zorder=4)
        _draw_poses(panel, np.vstack([np.zeros(3), stop.way.milestones]))
        _label(panel, title, "ahead (m)", "to the left (m)")
        return
    panel.plot(stop.turns[0], np.degrees(stop.turns[1]), color=colour, linestyle=style)
    panel.axvline(0, color=GREY, linewidth=0.8)
    if stop.way and stop.stop_time is not None:
        panel.plot(stop.stop_time, np.degrees(stop.way.poses[-1, 2]), "o", color="black", markersize=4)
    _label(panel, title, up="turned to the left (°)")


def _where(stop: LoggedStop) -> str:
    return f"{plain(Path(stop.log).name[-26:])} at {stop.time:.1f} s"


def _draw_one(panel: Axes, trial: int, stop: LoggedStop) -> None:
    for sensor, trace in stop.traces.items():
        colour, style = LOOKS[sensor]
        panel.plot(*trace, color=colour, linestyle=style)
    panel.axvline(0, color=GREY, linewidth=0.8)
    result = "never stopped"
    if stop.distance is not None and stop.distance_upper is not None and stop.stop_time is not None:
        panel.plot(stop.stop_time, stop.distance, "o", color="black", markersize=4)
        panel.axhline(stop.distance_upper, color=RED, linestyle=":")
        bottom, top = panel.get_ylim()
        panel.set_ylim(bottom, max(top, stop.distance_upper + 0.08 * (top - bottom)))
        result = f"{stop.distance:.3f} m"
    _label(panel, f"Trial {trial}: {stop.speed:.2f} m/s, {result}\n{_where(stop)}")


def _add_legend(figure: Figure, extraction: Extraction) -> None:
    sensors = [sensor for sensor in LOOKS if any(sensor in stop.traces for stop in extraction.stops)]
    keys = [Line2D([], [], color=LOOKS[name][0], linestyle=LOOKS[name][1], label=name) for name in sensors]
    keys.append(Line2D([], [], color="black", marker="o", linestyle="", label="at rest"))
    keys.append(Line2D([], [], color=RED, linestyle=":", label="longer reading, for the bound"))
    if extraction.turning:
        keys.append(Line2D([], [], color=GREEN, marker="^", linestyle="", label="in a turn"))
        keys.append(
            Line2D([], [], color=GREEN, marker=r"$\rightarrow$", markersize=12, linestyle="", label="heading")
        )
    figure.legend(handles=keys, loc="upper center", ncols=len(keys), frameon=False)
