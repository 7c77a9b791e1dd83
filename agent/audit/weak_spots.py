"""Where a path may have a gap between its middle and its edges. Only those lanes need a trial."""

import numpy as np
import shapely

from brakelab.agent.audit.lanes import ACROSS, PIECE_RADIUS, within
from brakelab.agent.audit.trials import Trial
from brakelab.agent.audit.worst_case import WorstCase
from brakelab.agent.nav2_nodes.monitor_zones import Points


def weak_spots(trial: Trial, worst: WorstCase, body: shapely.Polygon, period: float) -> Points:
    """Stop a trial that has just begun. Return the places that it sweeps, and that no stop zone is sure of.

    They are in the robot's frame as the monitor has to act, which may be a `period` (s) before it does.
    """
    drive, setup = trial.drive, worst.setup
    cruise = drive.present_cruise()
    x, y, heading = drive.halt().T[:, :, None]
    outline = shapely.get_coordinates(body.segmentize(ACROSS / 2)) @ np.array([1, 1j])
    swept = cruise.earlier((x + 1j * y + outline * np.exp(1j * heading)).ravel(), period)
    weak = swept[~within(body, swept)]
    for zone in setup.monitor.zones:
        shape = zone.shape_for(trial.motion.twist)
        topics = {topic for source, topic in setup.lidars.items() if source in zone.sources}
        for sight in worst.sights:
            if shape and zone.settings.action_type == "stop" and sight.lidar.topic in topics:
                sure, read = sight.reads(cruise.earlier(weak, sight.age), zone.min_points, PIECE_RADIUS / 2)
                if setup.monitor.settings.base_shift_correction:
                    read = cruise.earlier(read, -sight.age)
                weak = weak[~(sure & shape.holds(read))]
    return weak
