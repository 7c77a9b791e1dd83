"""The figure of one replayed route."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from brakelab.agent import Replay
from brakelab.agent.routes.overhead import COLOURS, SEEN, Overhead
from brakelab.agent.routes.route_record import RouteRecord
from brakelab.app.figures.style import BLUE, GREY, ORANGE, RED, panels, plain

PICTURE = (1000, 600)  # pixels


def route_figure(replay: Replay, record: RouteRecord) -> Figure:
    """Draw the telling moment from above, and plot the speed and the turn rate against time."""
    figure, (above, speed, turn) = panels(3, 1, (10.5, 3))
    above.get_gridspec().set_height_ratios([3.6, 1, 1])  # type: ignore[union-attr]
    times, motion, wanted, told = (
        np.array(each)
        for each in zip(
            *(
                (seen.time, (seen.speed, seen.turn_rate), seen.command, answer[:2])
                for seen, answer in record.ticks
            ),
            strict=True,
        )
    )
    moment = replay.result.time
    if replay.result.outcome == "safe":
        # The start of the longest hard brake against the follower's wish, or else the sharpest turn.
        braking = (wanted[:, 0] - told[:, 0]) * (told[:, 0] < motion[:, 0] - 0.01) * motion[:, 0]
        braking *= np.convolve(braking, np.ones(9))[8:]
        moment = float(times[braking.argmax() if braking.any() else np.abs(motion[:, 1]).argmax()])
    view = Overhead(record, PICTURE)
    above.imshow(view.picture(moment), extent=view.extent)
    later = record.poses_at(np.linspace(moment, replay.result.time, 500))
    above.plot(*later[:, :2].T, ":", color=BLUE, scalex=False, scaley=False)
    above.grid(False)
    acting = [zone.name for zone in record.tick_at(moment)[1].zones if zone.acting]  # type: ignore[index]
    above.set(xlabel="x (m)", ylabel="y (m)")
    above.set_title(
        plain(f"At {moment:.2f} s" + "".join(f", with the zone '{name}' acting" for name in acting)), size=11
    )
    keys = [
        Patch(facecolor=colour, edgecolor=GREY, label=name)
        for name, colour in {**COLOURS, "in view": SEEN}.items()
    ]
    above.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for index, (panel, label) in enumerate([(speed, "Speed (m/s)"), (turn, "Turn (rad/s)")]):
        panel.plot(times, wanted[:, index], "--", color=GREY, label="follower")
        panel.plot(times, told[:, index], ".", color=ORANGE, label="commanded")
        panel.plot(times, motion[:, index], color=BLUE, label="measured")
        panel.axvline(moment, color=RED, linewidth=0.8)
        panel.set_ylabel(label)
    speed.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    turn.set(
        xlabel="Time (s)", ylim=np.array([-1.1, 1.1]) * max(np.abs([wanted, told, motion])[..., 1].max(), 0.1)
    )
    figure.suptitle(plain(f"Policy {replay.policy.title}, {replay.label}: {replay.result.verdict()}"))
    return figure
