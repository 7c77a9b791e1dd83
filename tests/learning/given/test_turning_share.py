"""Areas for turns have to hold for the worst value, however rare it is."""

import numpy as np
import pyarrow as pa
import pytest

from brakelab.learning import InputError, Stops, fit

COMMANDS = np.array([(speed, turn) for speed in (0, 0.5, 1) for turn in (0, 0.1, 1)][1:])


def brake(speed, turn_rate, load, share):
    """Return the end of a stop that keeps its arc. Its brake varies by a third."""
    seconds = (speed + 0.3 * abs(turn_rate)) * (1 + load / 50) * (1 + share / 3) / 2
    heading, length = turn_rate * seconds / 2, speed * seconds / 2
    chord = length * np.sinc(heading / 2 / np.pi)
    return {
        "distance": length,
        "end_x": chord * np.cos(heading / 2),
        "end_y": chord * np.sin(heading / 2),
        "end_heading": heading,
    }


def stops(load, given):
    speed, turn_rate = np.resize([*COMMANDS, *COMMANDS * (1, -1)], (len(load), 2)).T
    ends = brake(speed, turn_rate, load, np.random.default_rng(1).random(len(load)))
    columns = {"trial": np.arange(len(load)), "speed": speed, "turn_rate": turn_rate, "load": load, **ends}
    return Stops.from_table(pa.table(columns), given=given)


@pytest.mark.parametrize("kind", ["number", "rare value"])
def test_the_area_holds_for_the_heaviest_load(kind):
    drawn = np.random.default_rng(0).random(40_000)
    load = 60 * drawn if kind == "number" else 60.0 * (drawn < 0.03)
    risk = 0.1
    worst = brake(1, 1, 60, 1 - risk)
    needed = [worst["end_x"], worst["end_y"], worst["end_heading"]]
    known, averaged = (fit(stops(load, given)).swept_areas(risk) for given in ("load", None))
    assert known.proven and (known.extent(1, 1) >= needed).all()
    assert not (averaged.extent(1, 1) >= needed).all()
    assert "worst value of 'load'" in known.claim.assumptions[0]


def test_a_load_that_never_took_the_fast_turn_is_refused():
    load = np.resize([0] * 8 + [60] * 7 + [0.0], 1600)
    with pytest.raises(InputError, match="every kind of turn"):
        fit(stops(load, "load"))
