"""The figure of one replayed episode."""

import numpy as np
from matplotlib.figure import Figure

from brakelab.agent import Replay
from brakelab.app.figures.route import route_figure
from brakelab.app.figures.style import BLUE, GREY, ORANGE, PURPLE, RED, panels, plain
from brakelab.worlds.stage import Stage

SAMPLES = 1000  # about one for each pixel across


def trace_figure(replay: Replay) -> Figure:
    """Plot the free distance, the speed and the tyres' slip against time, or draw a route from above."""
    if not isinstance(stage := replay.stage, Stage):
        return route_figure(replay, stage)
    figure, (room, speed, slip) = panels(3, 1, (9, 2.3))
    samples = replay.samples(SAMPLES / max(replay.result.time, 1e-3))
    times, readings, commands = np.array(
        [(seen.time, seen.distance, answer) for seen, answer in replay.ticks]
    ).T
    free = [stage.free_distance(position) for position in samples.position]
    room.plot(samples.time, free, color=BLUE, label="true")
    room.plot(times, readings, ".", color=ORANGE, label="seen by the policy")
    room.axhline(0, color=RED)
    room.set_ylabel("Free distance (m)")
    speed.plot(samples.time, samples.speed, color=BLUE, label="true")
    speed.plot(times, commands.clip(0, replay.world.robot.max_speed), ".", color=ORANGE, label="commanded")
    speed.set_ylabel("Speed (m/s)")
    slip.plot(samples.time, samples.slip[:, samples.braked[0]], color=PURPLE, label="front")
    slip.plot(samples.time, samples.slip[:, samples.braked[-1]], "--", color=GREY, label="rear")
    slip.set(xlabel="Time (s)", ylabel="Slip (1 is locked)", ylim=(min(samples.slip.min(), 0) - 0.05, 1.05))
    for panel in (room, speed, slip):
        panel.set_xlim(np.array([-0.02, 1.02]) * max(replay.result.time, 1e-3))
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.suptitle(plain(f"Policy {replay.policy.title}, {replay.label}: {replay.result.verdict()}"))
    return figure
