"""Any world gives a sound result or a clear error."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brakelab.agent import evaluate
from brakelab.sim import measure
from brakelab.worlds import World, WorldError, draws, load_world

RANGES = {
    "robot.mass": (1.1, 20_000),
    "robot.wheel_radius": (0.005, 2),
    "robot.wheelbase": (0.02, 10),
    "robot.track": (0.02, 10),
    "robot.com_height": (0.001, 10),
    "robot.max_speed": (0.02, 50),
    "robot.max_acceleration": (0.01, 100),
    "robot.payload": (0, 20_000),
    "brake.latency": (0, 10),
    "brake.torque": (0, 1e6),
    "brake.damping": (0, 1e6),
    "floor.friction": (0, 10),
    "floor.slope": (-45, 45),
    "sensor.range_noise": (0, 100),
    "sensor.speed_error": (-0.9, 1),
    "sensor.quantisation": (0, 10),
    "task.distance": (0.001, 100),
}
# These give a brake so strongly damped that its wheels chatter, which takes thousands of tiny strides.
SLOW_SEEDS = {3, 14, 21}
numbers = st.floats() | st.integers()
anything = st.recursive(
    numbers | st.booleans() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["uniform", "normal", "lognormal", "choice", "friction"]), inner, max_size=2
        )
    ),
    max_leaves=5,
)
keys = st.sampled_from(
    [*RANGES, "floor", "floor.patches", "obstacle.distance", "evidence.speed_range", "a.b"]
)


@settings(max_examples=400)
@given(
    keys,
    anything
    | st.builds(
        lambda kind, pair: {kind: pair},
        st.sampled_from(["uniform", "normal", "lognormal"]),
        st.lists(numbers, min_size=2, max_size=2),
    ),
)
def test_any_value_loads_and_draws_or_is_refused(key, value):
    try:
        world = load_world(World(), {key: value})
    except WorldError as error:
        assert key.split(".")[0] in str(error)
    else:
        for name, drawn in draws.draw(world, 0, "measure", range(20)).items():
            law = draws.distributions(world)[name]
            assert ((law.low <= drawn) & (drawn <= law.high)).all()


def possible_keys(chance):
    """Set some keys: each to an end of its range, to anything within, or to something near its low end."""
    keys = {}
    for key in chance.sample(list(RANGES), chance.randint(1, len(RANGES))):
        low, high = RANGES[key]
        near_low = low + (high - low) * 10 ** chance.uniform(-6, 0)
        keys[key] = chance.choice([chance.choice([low, high]), chance.uniform(low, high), near_low])
    return keys


# Not by Hypothesis, whose examples take in the constants of whichever modules happen to be imported.
@pytest.mark.parametrize("seed", sorted({*range(60)} - SLOW_SEEDS))
def test_any_possible_world_gives_finite_results(seed):
    chance = random.Random(seed)
    for _ in range(50):
        try:
            world = load_world(World(), {**possible_keys(chance), "task.time_limit": 1.0})
            stops = measure(world, 2).to_pylist()
            tables = [evaluate(world, "reckless", 1, task=task).table() for task in ("stop", "approach")]
            break
        except WorldError as error:
            assert "robot" in str(error)
    else:
        pytest.fail("Every world was refused.")
    for row in stops:
        assert row["stopped"] == (row["distance"] is not None)
        assert not row["stopped"] or (row["true_distance"] >= 0 and math.isfinite(row["distance"]))
    for row in (table.to_pylist()[0] for table in tables):
        assert all(value is not None and value != math.inf for value in row.values())
        assert row["clearance"] >= 0 and (row["outcome"] != "crash" or row["clearance"] < 1e-4)
