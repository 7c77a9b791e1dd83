"""`fit` takes what a program holds, and orders its stops as a plain sort would."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from brakelab.learning import InputError, Stops, fit

SPEED = np.linspace(0.2, 2, 40)
DISTANCE = 0.1 * SPEED + SPEED**2 / 4


@pytest.mark.parametrize("kind", [pd.DataFrame, pa.table])
@pytest.mark.parametrize(
    "columns",
    [
        {"a": SPEED, "b": DISTANCE},
        {"distance": DISTANCE, "speed": SPEED},
        {"speed (km/h)": SPEED * 3.6, "distance": DISTANCE},
        {"speed": SPEED, "distance_cm": DISTANCE * 100},
        {"speed_kph": SPEED * 3.6, "b": DISTANCE, "distance": DISTANCE},
        {"floor": ["dry"] * 40, "speed": SPEED, "distance": DISTANCE, "stopped": [True] * 40},
    ],
)
def test_a_table_gives_the_line_of_its_speed_and_distance_in_any_order_and_unit(kind, columns):
    line = fit(kind(columns)).line
    assert (line.w, line.b) == pytest.approx(np.polyfit(SPEED, DISTANCE, 1))


def test_a_frame_is_read_as_its_file_would_be():
    frame = pd.DataFrame({"speed": [*SPEED, "Mean"], "distance": [np.nan, *DISTANCE[1:], 0.5]})
    frame["tipped"] = frame.index == 3
    stops = Stops.from_table(frame.assign(floor=pd.Categorical(["Dry"] * 41)), given="floor")
    assert stops.speed.tolist() == SPEED[1:].tolist() and stops.known.categories == ("dry",)
    assert np.flatnonzero(~stops.stopped).tolist() == [2]
    with pytest.raises(InputError, match="no column of speed"):
        fit(pd.DataFrame(np.ones((5, 3))))


def test_the_index_of_a_frame_is_a_column_only_by_name():
    frame = pd.DataFrame({"speed": [1.0, 2.0], "distance": [0.3, 1.0]})
    columns = [len(Stops.from_table(each).timeline.stamps) for each in (frame, frame.rename_axis("time"))]
    assert columns == [0, 1]


def test_a_table_that_was_sorted_by_distance_shows_the_same_noise():
    rng = np.random.default_rng(0)
    speed = np.repeat([0.5, 1.0, 2.0], 2000)
    distance = np.sort(speed**2 + rng.normal(0, 0.02, len(speed)))
    assert fit(np.c_[speed, distance]).sketch.noise == pytest.approx(0.02, rel=0.6)
