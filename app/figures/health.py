"""The fitted response over a log, or the delay and the brake over many."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brakelab.agent.health import Health
from brakelab.app.figures.style import BLUE, GREY, ORANGE, RED, panels, plain
from brakelab.learning.health.intervals import AxisFit
from brakelab.learning.health.log_health import LogHealth

YEAR_2001 = 1e9  # s from 1970. An earlier start is no date, but a clock that began at 0


def health_figure(health: Health) -> Figure:
    """Draw each axis of a single log, whole and at its hardest slowdown, or else all the logs in time."""
    if not health.fits:
        return _trend([each for each in health.logs if not each.error])
    figure, axes = panels(len(health.fits), 2, (6.5, 3.2))
    for (name, fit), whole, close in zip(health.fits.items(), axes[::2], axes[1::2], strict=True):
        _draw_fit(whole, name, fit, slice(None), f"{plain(Path(health.logs[0].log).name)}: {name}")
        if hardest := max(fit.slowdowns, key=lambda each: each.deceleration * each.drop, default=None):
            bins = fit.axis.bins(hardest.time - 1, hardest.time + hardest.bins * fit.axis.width + 0.7)
            _draw_fit(close, name, fit, bins, "Its hardest slowdown")
        close.set_visible(bool(hardest))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def _draw_fit(panel: Axes, name: str, fit: AxisFit, bins: slice, title: str) -> None:
    axis, command = fit.axis, fit.axis.command
    spans = np.diff(axis.time)
    time, speed, usable = (axis.time[1:] - spans / 2)[bins], axis.speed[bins], axis.usable[bins]
    sent = np.union1d(command.time.clip(time[0], time[-1]), time[-1:])
    panel.step(
        sent, fit.response.aim(command.held(sent)), GREY, where="post", lw=0.8, label="command, as a speed"
    )
    panel.plot(time[usable], speed[usable], ".", color=ORANGE, markersize=4, label="measured")
    panel.plot(
        time, np.where(usable, (fit.response.travel(axis) / spans)[bins], np.nan), BLUE, lw=1, label="fitted"
    )
    panel.set_ylim(panel.get_ylim())  # a spike that was left out must not flatten the rest
    panel.plot(time[~usable], speed[~usable], "x", color=GREY, markersize=3, label="left out")
    unit = "turn rate (rad/s)" if name == "turn" else "speed (m/s)"
    panel.set(title=title, xlabel="time in the log (s)", ylabel=unit)


def _trend(logs: list[LogHealth]) -> Figure:
    figure, (delays, brakes) = panels(2, 1, (9, 3.2))
    dated = all(each.start > YEAR_2001 for each in logs) and len({each.start for each in logs}) == len(logs)
    places = np.array(
        [datetime.fromtimestamp(each.start, UTC) if dated else at for at, each in enumerate(logs, 1)]
    )
    brakes.sharex(delays)
    for worse, colour, marker, label in (
        (False, BLUE, "o", "no alarm"),
        (True, RED, "s", "worse than its world"),
    ):
        chosen = [at for at, each in enumerate(logs) if "ahead" in each.motions and bool(each.worse) == worse]
        ahead = [logs[at].motions["ahead"] for at in chosen]
        rows = [
            (e.latency, e.latency_low, e.latency_high, e.deceleration, e.deceleration_high) for e in ahead
        ]
        if rows:
            (best, low, high, shown, most), when = np.array(rows, float).T, places[chosen]
            delays.errorbar(when, best, (best - low, high - best), fmt=marker, color=colour, label=label)
            brakes.plot(when, shown, "^", when, most, "v", color=colour)
    figure.legend(handles=delays.containers, loc="outside upper center", ncols=2, frameon=False)
    delays.set(title="The delay ahead, with its interval", ylabel="delay (s)", ylim=(0, None))
    brakes.set(
        title="The braking ahead: at least ▲, and at most ▼ if the robot fell behind its command",
        ylim=(0, None),
    )
    brakes.set(xlabel="date (UTC)" if dated else "log, in the order given", ylabel="deceleration (m/s²)")
    return figure
