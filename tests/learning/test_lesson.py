import math

import numpy as np
import pytest
from pytest import approx

from brakelab.learning import (
    STOP_DATA,
    InputError,
    fit_line,
    fit_line_until,
    gradients,
    max_safe_speed,
    mse,
    predict,
)
from brakelab.learning.lesson import largest_stable_rate

TWO_POINTS = [(1, 1), (2, 3)]
RAMP = [(books, 20.0 * books) for books in range(1, 6)]


@pytest.fixture(params=[list, np.array])
def stops(request):
    return request.param(STOP_DATA)


def test_prediction_and_error(stops):
    assert len(stops) == 13
    assert predict(2, 1, 3) == 7
    assert mse(0, 0, stops) == approx(1.0938, abs=5e-5)
    assert mse(1, 0, stops) == approx(0.029338, abs=5e-7)
    assert mse(0.8, 0.1, stops) == approx(0.000723, abs=5e-7)
    assert mse(0, 0, TWO_POINTS) == 5


def test_gradients(stops):
    assert gradients(0, 0, stops) == approx((-2.53446, -1.89846), abs=5e-6)
    assert gradients(0, 0, TWO_POINTS) == (-7, -4)
    assert (mse(0.01, 0, stops) - mse(0, 0, stops)) / 0.01 == approx(-2.52, abs=5e-3)


def test_descent(stops):
    w, b, history = fit_line(stops)
    assert (w, b) == approx((0.809512, 0.071221), abs=5e-7)
    assert len(history) == 2000
    assert [history[i] for i in (0, 9, 99, -1)] == approx([0.325876, 0.015816, 0.000517, 0.000356], abs=5e-7)
    assert np.diff(history).max() < 1e-17
    assert fit_line(TWO_POINTS)[:2] == approx((2, -1))


@pytest.mark.parametrize(("lr", "steps"), [(0.01, 2347), (0.1, 279), (0.3, 98)])
def test_descent_until_it_gains_little(stops, lr, steps):
    assert fit_line_until(stops, lr, 1e-9)[2] == steps


def test_steps_to_an_error_of_a_thousandth():
    history = fit_line(STOP_DATA, lr=0.01)[2]
    assert next(step for step, error in enumerate(history, 1) if error < 0.001) == 735


def test_divergence_can_be_watched(stops):
    with pytest.warns(RuntimeWarning, match="0.4265"):
        history = fit_line(stops, lr=0.5)[2]
    assert history[:3] == approx([1.95, 3.51, 6.33], abs=5e-3)
    assert history[28] < 55e6 < history[29]
    assert len(history) == 1197
    assert history[-1] == math.inf


@pytest.mark.parametrize("lr", [0.5, 0.427, 0, -0.1, math.nan])
def test_divergence_is_not_mistaken_for_convergence(lr):
    with pytest.raises(InputError, match=r"Try 0\.2"):
        fit_line_until(STOP_DATA, lr, 1e-9)


def test_largest_stable_rates():
    assert largest_stable_rate(STOP_DATA) == approx(0.4265, abs=5e-5)
    assert largest_stable_rate(RAMP) == approx(0.0845, abs=5e-5)
    assert fit_line(RAMP, lr=0.01, steps=5000)[:2] == approx((20, 0), abs=1e-4)


def test_safe_speeds():
    w, b, _ = fit_line(STOP_DATA)
    assert [max_safe_speed(w, b, free) for free in (1.0, 1.5)] == [0.9, 1.5]
    assert [max_safe_speed(1, 0, free) for free in (1.0, 0.1, 0.9, 99)] == [0.8, 0.0, 0.7, 3.0]


def test_a_half_trained_line_is_dangerous():
    w, b, _ = fit_line(STOP_DATA, steps=1)
    assert max_safe_speed(w, b, 1.0) == 2.4


@pytest.mark.parametrize("data", [[], [(1, math.nan), (2, 3)]])
def test_bad_data_is_refused(data):
    with pytest.raises(InputError):
        fit_line(data)
