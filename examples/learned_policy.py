"""A policy that scikit-learn learns from `stops.parquet` in the working folder, when this file is imported.

It needs pandas and scikit-learn:

    brakelab measure warehouse -n 5000 -o stops.parquet
    brakelab evaluate warehouse --policy examples/learned_policy.py:learned --max-crash-rate 0.02
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import QuantileRegressor

from brakelab.agent import Observation

QUANTILE = 0.998
BELOW_FAILURE = 0.9  # of the slowest speed that failed, since the next slower ones may just have been lucky

stops = pd.read_parquet("stops.parquet")
# A robot that tipped or never stopped has a blank distance. Dropping its row would hide that speed.
too_fast = np.min(stops["speed"][~stops["stopped"]].to_numpy(), initial=np.inf)
stops = stops[stops["speed"] < BELOW_FAILURE * too_fast].dropna(subset="distance")
regression = QuantileRegressor(quantile=QUANTILE, alpha=0).fit(
    np.vander(stops["speed"], 3), stops["distance"]
)

# One prediction for all speeds is far quicker than one in each call of the policy.
speeds = np.linspace(stops["speed"].min(), stops["speed"].max(), 200)
room = np.maximum.accumulate(regression.predict(np.vander(speeds, 3)))


def learned(seen: Observation) -> float:
    """Return the fastest speed in m/s whose learned room fits."""
    return float(speeds[room <= seen.distance].max(initial=0.0))
