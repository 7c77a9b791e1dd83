import math

import numpy as np
import pytest
from known_robots import ROBOTS, judge, measure
from pytest import approx

from brakelab.learning import STOP_DATA, Clearance, InputError, fit, safe_speeds

ROOMS = (0.25, 0.5, 1, 2, 5)


def test_too_few_stops_are_refused_with_the_number_that_would_do():
    model = fit(STOP_DATA)
    for call in (
        model.limits,
        lambda: safe_speeds(model, [1]),
        lambda: Clearance.of(model, reaction_time=0, margin=0),
    ):
        with pytest.raises(InputError, match=r"299 stops.*13 stops.*accept.unproven"):
            call()
    assert safe_speeds(model, [1], policy="line").speeds == [0.9]
    assert safe_speeds(model, [0.05], accept_unproven=True).speeds == [0]


def test_the_lessons_few_stops_get_an_answer_that_is_not_proven():
    limits = fit(STOP_DATA).limits(accept_unproven=True)
    assert 0.85 < limits.speed(1.0) < 1.0
    assert not limits.proven
    assert "299" in limits.assumptions[0]
    assert "13 stops" in limits.assumptions[0]
    assert "Assumed" in limits.assumptions[1]


@pytest.mark.parametrize("n", [5, 13, 60])
@pytest.mark.parametrize("name", ["wet floor", "damped"])
def test_few_stops_with_mild_noise_still_mostly_keep_the_risk(name, n):
    assert judge(name, n, fits=60)[0] <= 9


def test_an_estimate_never_allows_a_stop_that_was_seen_to_be_too_long():
    stops = measure("wet floor", 200, 0)
    stops[0] = (1.0, 5.0)
    assert fit(stops).limits(accept_unproven=True).distance(1.02) >= 5


def test_few_stops_of_which_one_never_ended():
    assert fit([*STOP_DATA, (1.0, math.inf)]).limits(accept_unproven=True).speed(100) == 0
    assert fit([*STOP_DATA, (2.5, math.inf)]).limits(accept_unproven=True).speed(100) == approx(2.0)


@pytest.mark.parametrize("n", [60, 150, 298])
@pytest.mark.parametrize("seed", range(4))
def test_no_stop_of_its_own_contradicts_the_estimate(n, seed):
    stops = measure("two floors", n, seed)
    limits, error = fit(stops).limits(accept_unproven=True), 0.04  # four deviations of the sensor
    for speed, distance in stops:
        faster = np.linspace(speed, stops[:, 0].max(), 20)
        assert all(limits.distance(u) >= (distance - error) * u / speed + error - 1e-3 for u in faster[1:])


@pytest.mark.parametrize("name", ["two floors", "wet floor, noisy sensor"])
@pytest.mark.parametrize("n", [20, 100, 297, 298, 299, 300, 367, 700, 1500, 2989])
def test_one_more_ordinary_stop_never_costs_a_tenth_of_the_speed(name, n):
    stops = measure(name, n, 0)
    ordinary = 1.5, np.median(ROBOTS[name](np.random.default_rng(0), np.full(999, 1.5)))
    before, after = (
        safe_speeds(fit(each), ROOMS, accept_unproven=True).speeds for each in (stops, [*stops, ordinary])
    )
    assert (np.array(after) >= 0.9 * np.array(before)).all()


@pytest.mark.parametrize(("n", "proven"), [(298, False), (400, False), (3000, True)])
def test_proven_says_whether_the_proof_was_used(n, proven):
    model = fit(measure("two floors", n, 0))
    advice = safe_speeds(model, ROOMS, accept_unproven=True)
    assert advice.proven == proven == advice.assumptions[0].startswith("Proven")
    if n >= 299:
        proof = safe_speeds(model, ROOMS).speeds
        assert (proof == advice.speeds) == proven
        assert (np.array(proof) <= advice.speeds).all()


def test_in_an_export_the_estimate_gives_way_to_the_proof_as_in_speed():
    stops, rooms = measure("two floors", 3000, 0), []
    for count in (298, 299, 1000, 3000):
        model = fit(stops[:count])
        clearance = Clearance.of(model, reaction_time=0, margin=0, accept_unproven=True)
        rooms.append(clearance.room(1.0))
        assert rooms[-1] == model.limits(accept_unproven=True).distance(1.0)
        assert clearance.claim.proven == (count == 3000)
    assert abs(rooms[1] / rooms[0] - 1) < 0.02
