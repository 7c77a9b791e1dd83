"""Where a path may have a gap between its middle and its edges. Only those lanes need a trial."""

import numpy as np
import shapely

from brakelab.agent.audit.lanes import ACROSS, corners_of, grown, within
from brakelab.agent.audit.trials import Trial
from brakelab.agent.audit.worst_case import WorstCase
from brakelab.ros.nav2.zones import Points


def weak_spots(trial: Trial, worst: WorstCase, body: shapely.Polygon, period: float) -> Points:
    """Stop a trial that has just begun. Return where it would touch a piece that no stop zone is sure of.

    They are in the robot's frame as the monitor has to act, which may be a `period` (s) before it does.
    """
    drive, setup = trial.drive, worst.setup
    cruise = drive.present_cruise()
    x, y, heading = drive.halt().T[:, :, None]
    outline = corners_of(grown(body).simplify(0.002).segmentize(ACROSS / 2))
    swept = cruise.earlier((x + 1j * y + outline * np.exp(1j * heading)).ravel(), period)
    swept = np.concatenate([outline, swept])
    weak = swept[~within(body, swept)]
    for zone in setup.monitor.zones:
        shape = zone.shape_for(trial.motion.twist)
        # A piece may come to lie in a dent, which lets the robot go again.
        if not shape or zone.settings.action_type != "stop" or shape.dented:
            continue
        topics = {topic for source, topic in setup.lidars.items() if source in zone.sources}
        for sight in worst.sights:
            if sight.lidar.topic in topics:
                sure, read = sight.reads(cruise.earlier(weak, sight.age), zone.min_points)
                if setup.monitor.settings.base_shift_correction:
                    read = cruise.earlier(read, -sight.age)
                weak = weak[~(sure & shape.holds(read))]
    return weak
