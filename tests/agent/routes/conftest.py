import pytest

from brakelab.learning import Stops, fit
from brakelab.sim import measure
from brakelab.worlds import load_world


@pytest.fixture(scope="session")
def carrier():
    """The robot of `corner` with nothing drawn: 0.8 m by 0.56 m, a latency of 0.1 s, a ramp of 1.25 m/s²."""

    def world(route=((0, 0), (6, 0)), settings=None, **scene):
        keys = {"brake": {"latency": 0.1, "deceleration": 1.25}, "sensor": {}}
        scene["route"] = list(map(list, route))
        return load_world("corner", keys | {"scene": scene} | (settings or {}))

    return world


@pytest.fixture(scope="session")
def model(carrier):
    return fit(Stops.from_table(measure(carrier(), 1260, turning=True)))
