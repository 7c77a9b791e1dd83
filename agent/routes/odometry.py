"""A pose that drifts from the true one, as odometry does."""

import math

from brakelab.common.geometry import Pose
from brakelab.sim.sensors.range_errors import NoiseDraws
from brakelab.worlds.distributions import normal_quantile
from brakelab.worlds.schema import Sensor


def drift_counts(sensor: Sensor) -> dict[str, int]:
    """Return how many uniform draws an episode takes from each stream of the drift."""
    return {f"sensor.{key}": 1 for key in ("travel_drift", "heading_drift") if getattr(sensor, key)}


class DriftingPose:
    """Adds up the robot's moves. In one episode it misjudges every metre by the same length and turn."""

    def __init__(self, sensor: Sensor, drawn: NoiseDraws, start: Pose) -> None:
        deviations = {key: float(normal_quantile(drawn[key])[0]) for key in drift_counts(sensor)}
        self._scale = 1 + sensor.travel_drift * deviations.get("sensor.travel_drift", 0.0)
        self._veer = math.radians(sensor.heading_drift) * deviations.get("sensor.heading_drift", 0.0)
        self._true = self._believed = start

    def advance(self, true: Pose) -> None:
        """Note where the robot truly is now."""
        move = true.relative_to(self._true)
        misjudged = Pose.at(self._scale * move.place, move.heading + self._veer * abs(move.place))
        self._true, self._believed = true, self._believed.compose(misjudged)

    def believed(self, true: Pose) -> Pose:
        """Return what it takes a recent true pose to be."""
        return self._believed.compose(true.relative_to(self._true))
