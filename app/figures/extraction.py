"""The stops found in logs, drawn so that each can be checked."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from brakelab.app.figures.style import BLUE, GREY, ORANGE, RED, panels, plain
from brakelab.learning.logs.brake_tests import LoggedStop
from brakelab.learning.logs.extraction import Extraction

MOST_PANELS = 34
COLUMNS = 4
HEADER = 0.75  # inches above the panels, for the legend
LOOKS: dict[str, tuple[str, Literal["-", "--"]]] = {"pose": (BLUE, "-"), "wheels": (ORANGE, "--")}


def draw_stops(extraction: Extraction) -> Figure:
    """Draw all stops together, then a panel each; past `MOST_PANELS`, for those farthest off the trend."""
    stops = extraction.stops
    trials = sorted(extraction.oddest_first()[:MOST_PANELS])
    columns = min(COLUMNS, len(trials) + 2)
    figure, axes = panels(ceil((len(trials) + 2) / columns), columns, size=(3.6, 2.7))
    _draw_distances(axes[0], stops)
    _draw_together(axes[1], stops)
    for panel, trial in zip(axes[2:], trials, strict=False):
        _draw_one(panel, trial, stops[trial])
    for panel in axes[len(trials) + 2 :]:
        panel.set_visible(False)
    for panel in axes:
        panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        panel.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    _add_legend(figure, stops)
    # Fixed margins, as fitting a layout to this many panels takes longer than all the rest.
    figure.set_layout_engine(None)
    width, height = figure.get_size_inches()
    figure.subplots_adjust(0.75 / width, 0.55 / height, 1 - 0.2 / width, 1 - HEADER / height, 0.28, 0.58)
    return figure


def _label(panel: Axes, title: str, across: str = "time since the command (s)") -> None:
    panel.set_title(title, fontsize=9, y=1.0)
    panel.set(xlabel=across, ylabel="distance (m)")


def _draw_distances(panel: Axes, stops: Sequence[LoggedStop]) -> None:
    speed, distance, upper = np.array([(s.speed, s.distance, s.distance_upper) for s in stops], float).T
    panel.plot(speed, upper, "_", color=RED)
    panel.plot(speed, distance, "o", color="black", markersize=3)
    _label(panel, f"All {len(stops):,} stops, by speed", "speed (m/s)")


def _draw_together(panel: Axes, stops: Sequence[LoggedStop]) -> None:
    for sensor, (colour, style) in LOOKS.items():
        lines = [np.column_stack(stop.traces[sensor]) for stop in stops if sensor in stop.traces]
        panel.add_collection(LineCollection(lines, colors=colour, linestyles=style, linewidths=0.7))
    panel.autoscale()
    _label(panel, f"All {len(stops):,} stops, in time")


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
    where = f"{plain(Path(stop.log).name[-26:])} at {stop.time:.1f} s"
    _label(panel, f"Trial {trial}: {stop.speed:.2f} m/s, {result}\n{where}")


def _add_legend(figure: Figure, stops: Sequence[LoggedStop]) -> None:
    sensors = [sensor for sensor in LOOKS if any(sensor in stop.traces for stop in stops)]
    keys = [Line2D([], [], color=LOOKS[name][0], linestyle=LOOKS[name][1], label=name) for name in sensors]
    keys.append(Line2D([], [], color="black", marker="o", linestyle="", label="at rest"))
    keys.append(Line2D([], [], color=RED, linestyle=":", label="longer reading, for the bound"))
    figure.legend(handles=keys, loc="upper center", ncols=len(keys), frameon=False)
