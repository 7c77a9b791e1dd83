"""The figure of a calibration."""

from matplotlib.figure import Figure

from brakelab.agent import Calibration
from brakelab.app.figures.style import BLUE, GREY, RED, panels
from brakelab.sim import measure

SIMULATED, MOST_REAL = 600, 3000


def calibration_figure(calibration: Calibration) -> Figure:
    """Plot the real stops over stops measured in the calibrated world, and what is left between them."""
    figure, (stops, misses) = panels(1, 2)
    step = len(calibration.stops) // MOST_REAL + 1
    speed, real, typical = (
        calibration.stops.speed[::step],
        calibration.stops.distance[::step],
        calibration.simulated[::step],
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
        title=f"Misses: {calibration.rms:.3g} m RMS",
        xlabel="Speed (m/s)",
        ylabel="Real less typical simulated (m)",
    )
    return figure
