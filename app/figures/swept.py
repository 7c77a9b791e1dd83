"""The area that turning stops sweep, from above."""

import math

import numpy as np
from matplotlib.figure import Figure

from brakelab.app.figures.style import BLUE, GREY, RED, grid
from brakelab.common.geometry import as_points, placed
from brakelab.sim.measurement import Measurement

MOST_STOPS, POSES = 12, 60  # more panels are too small to read, and fewer poses leave a ragged edge
PALE = {BLUE: "#CCE3F0", RED: "#F7DFCC"}
ENDINGS = {"tipped": "tips over", "timeout": "cannot stop", "unheld": "it cannot hold this command"}


def swept_figure(job: Measurement) -> Figure:
    """Draw the first stops of a job, each in the robot's frame at its brake command."""
    starts = job.starts(range(min(job.n, MOST_STOPS)))
    figure, axes = grid(len(starts), (3.6, 3.3))
    with job.simulator:
        stops = [job.simulator.stop_from(*start) for start in starts]
    for panel, (_, command), stop in zip(axes, starts, stops, strict=True):
        poses = stop.path.poses(np.linspace(0, stop.time * (stop.outcome != "timeout"), POSES))
        corners = placed(poses, as_points(job.simulator.footprint))
        colour = BLUE if stop.outcome == "safe" else RED
        for outline in corners:
            panel.fill(outline.real, outline.imag, color=PALE[colour], linewidth=0)
        panel.fill(corners[0].real, corners[0].imag, fill=False, edgecolor=GREY, linestyle="--")
        panel.fill(corners[-1].real, corners[-1].imag, fill=False, edgecolor=colour)
        panel.plot(*poses[:, :2].T, color=colour, marker="o", markevery=[-1], markersize=3)
        ending = ENDINGS.get(
            stop.outcome, f"{stop.distance:.2f} m, turning {round(math.degrees(stop.end.heading))}°"
        )
        panel.set_title(f"{command.in_words('.2f')}\n{ending}", fontsize="medium")
        panel.set_aspect("equal", "datalim")
    figure.suptitle("Swept from the brake command (dashed) to rest", fontsize="medium")
    figure.supxlabel("Ahead (m)", fontsize="medium")
    figure.supylabel("Left (m)", fontsize="medium")
    return figure
