"""The bound must cover the true stop where the readings may be short of it."""

import pytest
from physics import rolling, world

from brakelab.learning import Stops, fit
from brakelab.sim import measure

SPEEDS = (1.0, 2.0)


@pytest.mark.parametrize(
    ("keys", "late"),
    [
        ({"sensor__quantisation": 0.1}, 0.0),
        ({"evidence": {"real_stops": 400, "speed_range": [0.5, 2.0], "timing": 0.1}}, 0.1),
    ],
    ids=["rounded readings", "commands that may have come earlier"],
)
def test_the_bound_covers_what_the_readings_leave_out(keys, late):
    limits = fit(Stops.from_table(measure(world(**keys), 800, speeds=SPEEDS))).limits()
    for speed in SPEEDS:
        assert limits.distance(speed) >= rolling(speed, 11, 0.08, 0.3) + speed * late - 0.002
