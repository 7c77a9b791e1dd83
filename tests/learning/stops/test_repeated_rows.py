import numpy as np
import pyarrow as pa
import pytest

from brakelab.learning import Stops, read_stops
from brakelab.learning.stops.repeated_rows import find_repeats
from brakelab.learning.tables.dataset_format import write_table

SEEDS = range(10)
FINE, MILLIMETRE, CENTIMETRE = 1e-5, 1e-3, 1e-2


def stops_of(seed, step, count=300, speeds=5):
    """Return rows of speed and distance, which scatters by 4% and is rounded to `step`."""
    random = np.random.default_rng(seed)
    speed = random.choice(np.linspace(0.4, 2, speeds), count)
    distance = (0.1 * speed + 0.3 * speed**2) * random.normal(1, 0.04, count)
    return np.column_stack([speed, np.round(distance / step) * step])


def as_found(rows):
    return rows


def by_speed(rows):
    return rows[np.argsort(rows[:, 0], kind="stable")]


def by_distance(rows):
    return rows[np.argsort(-rows[:, 1], kind="stable")]


def by_both(rows):
    return by_speed(by_distance(rows)[::-1])


def held(rows, seed=0):
    return np.repeat(rows, np.random.default_rng(seed).integers(5, 40, len(rows)), axis=0)


def read(rows, counter=None):
    columns = {counter: np.arange(len(rows))} if counter else {}
    return Stops.from_table(pa.table({**columns, "speed": rows[:, 0], "distance": rows[:, 1]}))


@pytest.mark.parametrize("counter", [None, "Trial no."])
@pytest.mark.parametrize("step", [MILLIMETRE, CENTIMETRE])
def test_ties_from_rounding_count(step, counter):
    for seed in SEEDS:
        assert len(read(by_both(stops_of(seed, step, 15)), counter)) == 15
        for count in (15, 300, 3000):
            assert len(read(stops_of(seed, step, count), counter)) == count


@pytest.mark.parametrize("order", [by_speed, by_distance, by_both])
def test_sorted_ties_count_if_their_times_are_mixed(order):
    speed, distance, time = order(np.c_[stops_of(0, CENTIMETRE, 3000), 20 * np.arange(3000)]).T
    assert len(Stops.from_table(pa.table({"time": time, "speed": speed, "distance": distance}))) == 3000


def test_coarse_readings_lose_only_the_speeds_that_always_read_alike():
    rows = stops_of(0, 0.05, 3000)
    stops = read(rows)
    assert np.sum(stops.speed == 0.4) == 1 and np.sum(stops.speed > 0.4) == np.sum(rows[:, 0] > 0.4)


@pytest.mark.parametrize("counter", [None, "trial", "time"])
@pytest.mark.parametrize("step", [FINE, MILLIMETRE, CENTIMETRE])
def test_fourteen_stops_are_never_more_however_they_are_repeated(step, counter):
    for seed in SEEDS:
        rows, random = stops_of(seed, step, 14, speeds=1000), np.random.default_rng(seed)
        for copies in (np.repeat(rows, 30, axis=0), np.tile(rows, (30, 1)), random.choice(rows, 420)):
            assert 13 <= len(read(copies, counter)) <= 14


def test_plain_pairs_may_repeat_too():
    assert len(Stops.from_pairs(np.tile(stops_of(0, FINE, 14), (30, 1)))) == 14


@pytest.mark.parametrize("counter", [None, "clock", "row"])
@pytest.mark.parametrize("order", [as_found, by_speed])
@pytest.mark.parametrize("step", [FINE, MILLIMETRE, CENTIMETRE])
@pytest.mark.parametrize("count", [10, 100])
def test_a_logger_that_holds_the_last_stop_adds_none(count, step, order, counter):
    for seed in SEEDS:
        rows = order(stops_of(seed, step, count))
        stops = read(held(rows, seed), counter)
        assert len(np.unique(rows, axis=0)) <= len(stops) <= count
        assert "may repeat an earlier stop" in stops.notes[1]


def test_a_logger_may_hold_the_distance_beside_a_live_speed():
    rows = held(stops_of(0, FINE, 20))
    rows[:, 0] += np.random.default_rng(0).normal(0, 0.002, len(rows))
    assert len(read(rows)) == 20


def test_a_logger_may_number_its_rows_or_its_stops_as_trials():
    rows = stops_of(0, FINE, 20)
    assert len(read(held(rows), "trial")) == 20
    trial, speed, distance = held(np.column_stack([np.arange(200), stops_of(0, CENTIMETRE, 200)])).T
    assert len(Stops.from_table(pa.table({"stop": trial, "speed": speed, "distance": distance}))) in range(
        190, 201
    )


@pytest.mark.parametrize("step", [FINE, MILLIMETRE, CENTIMETRE])
def test_a_logger_that_sticks_once_adds_none(step):
    rows = stops_of(0, step, 100)
    for order in (as_found, by_both):
        assert 20 < len(read(order(np.insert(rows, 50, np.tile(rows[50], (400, 1)), axis=0)))) <= 100


@pytest.mark.parametrize("step", [FINE, MILLIMETRE, CENTIMETRE])
def test_a_table_pasted_again_counts_once(step):
    for seed in SEEDS:
        rows = stops_of(seed, step, 200)
        twice = np.vstack([rows, rows])
        for pasted in (twice, np.vstack([rows[:150], rows])):
            assert 197 <= len(read(pasted)) <= 200  # a tie at the seam may go with the copy
        assert len(np.unique(rows, axis=0)) <= len(read(by_both(twice))) <= 200


def test_a_few_stops_pasted_many_times_prove_nothing(tmp_path):
    table = "trial,speed,distance\n" + "".join(f"{k},{k / 10},{k * k / 100}\n" for k in range(1, 11))
    (tmp_path / "stops.csv").write_text(table * 40)
    stops = read_stops(tmp_path / "stops.csv")
    assert len(stops) == stops.evidence.count == 10
    assert "Left out 390 rows that may repeat an earlier stop: 13 to 22, 24 to 33," in stops.notes[2]


def test_a_longer_upper_reading_or_an_endless_stop_is_no_repeat():
    columns = {"speed": [1.0] * 12, "distance": [0.35] * 12, "stopped": [True] * 6 + [False] * 6}
    stops = Stops.from_table(pa.table({**columns, "distance_upper": [0.35] * 5 + [0.9] * 7}))
    assert stops.distance_upper.tolist() == [0.35, 0.9, *[np.inf] * 6]


@pytest.mark.parametrize("speeds", [[1.0], [1.0, 2.0]])
def test_simulated_stops_count_though_all_are_alike(tmp_path, speeds):
    speed = np.resize(speeds, 400)
    distance = speed * 0.3141592
    table = pa.table({"trial": range(400), "speed": speed, "distance": distance, "true_distance": distance})
    for name, copies in (("once.csv", 1), ("twice.csv", 2)):
        write_table(tmp_path / name, [table] * copies)
        assert len(read_stops(tmp_path / name)) == 400


@pytest.mark.parametrize(("digits", "numbered"), [(4, False), (2, False), (4, True)])
def test_a_distance_that_is_held_beside_a_live_speed_counts_once(digits, numbered):
    rng = np.random.default_rng(0)
    speed = np.repeat(rng.uniform(0.3, 2, 30), 40)
    columns = {"speed": speed + rng.normal(0, 0.003, 1200), "distance": np.round(speed**2 / 3, digits)}
    assert (
        28
        <= len(Stops.from_table(pa.table(columns | {"trial": np.arange(1200)} if numbered else columns)))
        <= 30
    )


@pytest.mark.parametrize("decimals", [2, 3])
def test_stops_that_were_pasted_again_with_fewer_decimals_count_once(decimals):
    rng = np.random.default_rng(decimals)
    speed = rng.uniform(0.3, 1.4, 400)
    distance = (speed**2 / 2 * rng.normal(1, 0.03, 400)).round(4)
    rounded = speed, distance.round(decimals)
    copied = find_repeats(
        *(np.r_[own[:200], coarse[:200]] for own, coarse in zip((speed, distance), rounded, strict=True))
    )
    fresh = find_repeats(
        *(np.r_[own[:200], coarse[200:]] for own, coarse in zip((speed, distance), rounded, strict=True))
    )
    assert (copied[:200].sum(), copied[200:].sum(), fresh.sum()) == (0, 200, 0)
