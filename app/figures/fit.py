"""Figures of a fit: the stops with what was learned, and the descent that learned it."""

from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec

from brakelab.app.figures.style import BLUE, GREEN, GREY, ORANGE, RED, panels
from brakelab.common.arrays import Floats
from brakelab.learning import Model, Stops

MAX_POINTS = 4000  # more only blot each other out
SPEED_LABEL = "Speed (m/s)"


def fit_figure(stops: Stops, model: Model) -> Figure:
    """Draw the stops with the line, the curve and the bound, and beside them what each fit misses."""
    figure, (main, upper, spare, lower) = panels(2, 2, size=(5.5, 2.6))
    main.set_subplotspec(cast(GridSpec, main.get_gridspec())[:, 0])
    spare.remove()
    lower.sharey(upper)
    shown = np.random.default_rng(0).choice(len(stops), min(len(stops), MAX_POINTS), replace=False)
    speed, distance = stops.speed[shown], stops.distance[shown]
    speed, distance = speed[np.isfinite(distance)], distance[np.isfinite(distance)]
    _draw_stops(main, stops, model, speed, distance)
    for side, name, shape, colour in (
        (upper, "line", model.line, ORANGE),
        (lower, "curve", model.curve, BLUE),
    ):
        _dots(side, speed, distance - shape(speed), colour)
        side.axhline(0, color="black", linewidth=0.8)
        side.set_title(f"The {name}'s typical error: {shape.mse**0.5:.3g} m", fontsize="medium")
        side.set(ylabel="Stop − fit (m)", xlabel=SPEED_LABEL)
    return figure


def descent_figure(model: Model) -> Figure:
    """Draw the error against the step of gradient descent."""
    figure, (axes,) = panels()
    for name, shape, colour, style in (("Line", model.line, ORANGE, "--"), ("Curve", model.curve, BLUE, "-")):
        steps, errors = np.transpose(shape.history)
        axes.plot(
            steps, errors, style, color=colour, label=f"{name}: {shape.mse:.3g} m² at step {shape.steps:,}"
        )
    if model.line.history[0][1] > 0:
        axes.set_yscale("log")
    axes.set_xscale("symlog", linthresh=10)  # most of the fall comes in the first few steps
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set(title="Gradient descent", xlabel="Step", ylabel="Mean squared error (m²)")
    axes.legend(loc="upper right")
    return figure


def _draw_stops(axes: Axes, stops: Stops, model: Model, speed: Floats, distance: Floats) -> None:
    sample = f" ({len(speed):,} shown)" if len(speed) < model.n else ""
    _dots(axes, speed, distance, GREY, f"{model.n:,} stops{sample}")
    if len(endless := stops.speed[~stops.stopped]):
        top = np.full(min(len(endless), MAX_POINTS), 0.99)
        label = f"{len(endless):,} never ended"
        axes.plot(endless[: len(top)], top, "^", color=RED, label=label, transform=axes.get_xaxis_transform())
    along = np.linspace(stops.speed.min(), stops.speed.max(), 100)
    axes.plot(along, model.line(along), "--", color=ORANGE, linewidth=2, label="Line")
    axes.plot(along, model.curve(along), color=BLUE, linewidth=2, label="Curve")
    low, high = axes.get_ylim()
    limits = model.proof_or_estimate()
    worst = ", worst value" if model.given else ""
    label = f"Bound at {limits.risk:.0%} risk{worst}{'' if limits.proven else ' (not proven)'}"
    axes.plot(limits.speeds, limits.distances, "-.", color=GREEN, linewidth=2, label=label)
    axes.set_ylim(low, min(axes.get_ylim()[1], 2 * high - low))  # a loose bound must not squash the stops
    axes.set(title=f"The {model.suits} suits these stops", xlabel=SPEED_LABEL, ylabel="Stopping distance (m)")
    axes.legend(loc="upper left", bbox_to_anchor=(0, 0.96))


def _dots(axes: Axes, x: Floats, y: Floats, colour: str, label: str | None = None) -> None:
    size, alpha = (5, 0.9) if len(x) < 200 else (2.5, 0.4)
    axes.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, alpha=alpha, label=label)
