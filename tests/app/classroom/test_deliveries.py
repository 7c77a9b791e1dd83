import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from brakelab.app.classroom.page import DELIVERIES
from brakelab.learning.lesson import gradients, mse


def test_the_orders_have_the_stated_character():
    km, minutes = np.transpose(DELIVERIES["points"])
    best = LinearRegression().fit(km[:, None], minutes)
    assert len(km) == 30
    assert km.min() > 0
    assert (km.mean(), km.var()) == pytest.approx((6.9, 11.5), abs=0.01)
    assert (best.coef_[0], best.intercept_) == pytest.approx((2.86, 9.0), abs=0.005)
    assert mse(best.coef_[0], best.intercept_, DELIVERIES["points"]) == pytest.approx(5.4, abs=0.01)
    assert mse(1, 20, DELIVERIES["points"]) == pytest.approx(48, abs=1)


@pytest.mark.parametrize(("lr", "low", "high"), [(0.002, 10, 48), (0.01, 5.3, 5.7), (0.02, 1e100, np.inf)])
def test_one_rate_crawls_one_works_and_one_explodes(lr, low, high):
    line, orders = np.array([1.0, 20.0]), DELIVERIES["points"]
    for _ in range(600):
        line -= lr * np.array(gradients(*line, orders))
    assert low < mse(*line, orders) < high
