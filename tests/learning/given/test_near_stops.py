"""What befalls only a few values is not averaged away among the others. Against exact probabilities."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from closed_forms.loaded_robots import ROBOTS, carrier, fit_given, fitted, judge
from scipy.special import ndtri

from brakelab.learning import InputError, Stops, fit
from brakelab.learning.given.cells import Cells
from brakelab.learning.given.excesses import Excesses

FEW = 12_000


@pytest.mark.parametrize("seed", [0, 1, 3, 4, 5, 57])
def test_a_few_slips_at_the_lightest_loads_leave_no_wrong_proof(seed):
    proven, safe, share = judge(
        fitted("rare slips when empty", seed, FEW), "rare slips when empty", (0, 1.9, 40)
    )
    assert safe.all() and proven[-1] and share[-1] > 0.85


def test_one_slip_counts_until_the_stops_around_it_show_it_to_be_rare():
    def room(count):
        speed, load, distance = ROBOTS["carrier"].measure(count, 0)
        speed[0], load[0], distance[0] = 1.0, 1.0, 0.08 + 1.5 * carrier(1.0, 1.0, 0)
        return fit_given(speed, load, distance).limits(given={"load": 1}).distance(1.9)

    assert room(FEW) > 0.08 * 1.9 + 1.5 * carrier(1.9, 1.0, 0) > 1.2 * room(5 * FEW)


def test_the_nearest_values_prove_the_risk_by_their_own_stops():
    rng = np.random.default_rng(0)
    load, speed = rng.uniform(0, 60, FEW), np.linspace(0.2, 2, FEW)
    cells = Cells.of(load, speed)
    excess = rng.normal(size=FEW) / ndtri(0.99) + 0.3 * (load < 10)  # which no trend has taken out
    least = Excesses.of(excess, cells.place_of(load, speed), cells).allowance(0.01, cells).least
    assert least[0] > 1.3 and least.min() > 1 and np.median(least) < 1.3
    said = fitted("rare slips when empty", 0, FEW).limits(given={"load": 40}).assumptions
    assert "rests on the 2,000 or so stops" in " ".join(said)


def test_the_edge_of_a_slipping_range_is_not_proven_by_a_trend_that_smooths_it():
    proven, safe, _ = judge(fitted("slips when empty"), "slips when empty", (0, 1.9, 10))
    assert safe[proven].all() and proven[-1]


def test_stops_that_run_on_now_and_then_are_not_excused_by_the_slow_stops_of_other_values():
    _, safe, share = judge(fitted("runs on when empty", 0, FEW), "runs on when empty", (1, 40))
    assert safe.all() and share[-1] > 0.7


def test_the_thin_ends_of_a_bell_of_loads_are_not_proven():
    model = fit_given(*replace(ROBOTS["carrier"], loads=lambda rng, n: rng.normal(35, 7, n)).measure(FEW, 0))
    assert model.limits(given={"load": 22}).proven and model.limits(given={"load": 48}).proven
    with pytest.raises(InputError, match="too few stops were measured"):
        model.limits(given={"load": 58})


@pytest.mark.parametrize(("rounding", "enough"), [(0.01, 3500), (60, 800)])
def test_each_value_of_a_calibrated_world_needs_its_share_of_real_stops(rounding, enough):
    speed, load, distance = ROBOTS["carrier"].measure(4000, 0)
    stops = Stops.from_table(
        pa.table({"speed": speed, "distance": distance, "load": np.round(load / rounding)}), given="load"
    )
    for real, proven in ((400, False), (enough, True)):
        model = fit(replace(stops, evidence=replace(stops.evidence, count=real, calibrated=True)))
        assert model.proof_or_estimate().proven == proven
