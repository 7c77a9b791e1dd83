"""A figure of Nav2 zones from above, around the robot."""

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Polygon

from brakelab.app.figures.style import GREY, grid
from brakelab.common.geometry import as_pairs
from brakelab.learning import Footprint, Nav2Zones
from brakelab.learning.export.nav2_robot import ANY


def zones_figure(zones: Nav2Zones) -> Figure:
    """Draw a panel for each band of turn rates, which holds the zones of all its speeds."""
    # Straight first, then ever sharper to the left, then to the right.
    turns = sorted(
        {zone.turn_rates for zone in zones.bands}, key=lambda band: (band[1] < 0, abs(sum(band)), band[1])
    )
    if zones.limits:
        return _by_direction(zones)
    speeds = sorted({zone.speeds for zone in zones.bands}, key=lambda band: -sum(band))
    figure, (*axes, key) = grid(len(turns) + 1, size=(3.6, 3.4))
    colours = {band: colormaps["viridis"](index / len(speeds)) for index, band in enumerate(speeds)}
    for panel, band in zip(axes, turns, strict=True):
        for zone in sorted(
            (zone for zone in zones.bands if zone.turn_rates == band), key=lambda zone: -zone.reach
        ):
            style = "--" if zone.speeds[0] < 0 else "-"
            panel.add_patch(
                Polygon(zone.points, fill=False, color=colours[zone.speeds], linestyle=style, linewidth=1.3)
            )
        _frame(panel, zones, _title(*band))
    key.set_axis_off()
    keys = [
        Patch(
            fill=False, color=colour, linestyle="--" if low < 0 else "-", label=f"{low:.3g} to {high:.3g} m/s"
        )
        for (low, high), colour in colours.items()
    ]
    key.legend(handles=keys, loc="center", title="Commanded speed", frameon=False)
    figure.suptitle(
        f"Stop zones{'' if zones.proven else ' (not proven)'}. Any other command keeps the robot stopped."
    )
    return figure


def _by_direction(zones: Nav2Zones) -> Figure:
    """Draw a panel for each direction of travel."""
    ways = list(dict.fromkeys(zone.way for zone in zones.bands))
    figure, axes = grid(len(ways), size=(3.4, 3.4))
    for panel, way in zip(axes, ways, strict=True):
        for zone in (each for each in zones.bands if each.way == way):
            colour, turns = (
                colormaps["viridis"](zone.speeds[1] / zones.bands[-1].speeds[1] * 0.6),
                sum(zone.turn_rates),
            )
            label = None if turns else f"to {zone.speeds[1]:.2g} m/s"
            panel.add_patch(
                Polygon(zone.points, fill=False, color=colour, linestyle=":" if turns else "-", label=label)
            )
        _frame(panel, zones, way.replace("_", " and ").capitalize())
        panel.legend(fontsize="x-small", frameon=False)
    figure.suptitle(f"Stop zones{'' if zones.proven else ' (not proven)'}. Dotted ones are for turning.")
    return figure


def _frame(panel: Axes, zones: Nav2Zones, title: str) -> None:
    _draw_robot(panel, zones.robot.footprint)
    panel.update_datalim([point for zone in zones.bands for point in zone.points])
    panel.autoscale_view()
    panel.set(aspect="equal", xlabel="Ahead (m)", ylabel="Left (m)")
    panel.set_title(title, fontsize="medium")


def _draw_robot(axes: Axes, footprint: Footprint) -> None:
    corners, radius = as_pairs(footprint.outline.corners), footprint.outline.padding
    body = Circle((0, 0), radius) if radius else Polygon(corners)
    body.set(color=GREY, alpha=0.5, linewidth=0)
    axes.add_patch(body)
    axes.plot(0, 0, ">", color="black", markersize=4)


def _title(low: float, high: float) -> str:
    if low == -high:
        return "Any other direction" if high == ANY else f"Within ±{high:.3g} rad/s"
    return f"Left, {low:.3g} to {high:.3g} rad/s" if low > 0 else f"Right, {-high:.3g} to {-low:.3g} rad/s"
