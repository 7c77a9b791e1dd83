"""The figure of a calibration."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brakelab.agent import Calibration
from brakelab.agent.calibration.turn_check import TurningMisses
from brakelab.app.figures.style import BLUE, GREY, RED, panels
from brakelab.common.arrays import Floats
from brakelab.sim import measure

SIMULATED, MOST_REAL = 600, 3000  # points: more only blot each other out


def calibration_figure(calibration: Calibration) -> Figure:
    """Plot the real stops beside the calibrated world's, in one row if straight and in one if turning."""
    figure, axes = panels((calibration.simulated is not None) + bool(calibration.turning), 2)
    if calibration.simulated is not None:
        _draw_straight(calibration, calibration.simulated, *axes[:2])
    if calibration.turning:
        _draw_turning(calibration.turning, *axes[-2:])
    return figure


def _draw_straight(calibration: Calibration, fitted: Floats, stops: Axes, misses: Axes) -> None:
    step = len(calibration.stops) // MOST_REAL + 1
    speed, real, typical = (
        calibration.stops.speed[::step],
        calibration.stops.distance[::step],
        fitted[::step],
    )
    simulated, size = measure(calibration.world, SIMULATED), 30 if len(speed) < 200 else 6
    stops.scatter(
        simulated["speed"].to_numpy(),
        simulated["distance"].to_numpy(),
        10,
        BLUE,
        marker=".",
        alpha=0.5,
        label="simulated",
    )
    stops.scatter(speed, real, size, RED, marker="x", linewidths=1, label="real")
    stops.set(title="Real and simulated stops", xlabel="Speed (m/s)", ylabel="Stopping distance (m)")
    stops.legend()
    misses.axhline(0, color=GREY)
    misses.scatter(speed, real - typical, size, RED, marker="x", linewidths=1)
    misses.set(
        title=f"Typical error: {calibration.rms:.3g} m",
        xlabel="Speed (m/s)",
        ylabel="Real less typical simulated (m)",
    )


def _draw_turning(turning: TurningMisses, places: Axes, misses: Axes) -> None:
    real, simulated, size = turning.stops.end, turning.simulated, 30 if len(turning.stops) < 200 else 10
    places.plot(*np.stack([real[:, :2].T, simulated[:, :2].T], axis=1), color=GREY, linewidth=0.6)
    places.scatter(simulated[:, 0], simulated[:, 1], size, BLUE, marker=".", label="typical simulated")
    places.scatter(real[:, 0], real[:, 1], size, RED, marker="x", linewidths=1, label="real")
    places.set(title="Where turning stops ended", xlabel="Ahead (m)", ylabel="To the left (m)")
    places.legend()
    misses.scatter(turning.stops.turn_rate, turning.misses, size, RED, marker="x", linewidths=1)
    misses.set(
        title=f"Typical error at the corners: {turning.rms:.3g} m",
        xlabel="Turn rate (rad/s)",
        ylabel="Miss of the worst corner (m)",
        ylim=(0, None),
    )
