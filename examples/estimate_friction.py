"""Learn the floor's friction from the first 0.4 s of a stop, as the robot's IMU and encoders record it.

It needs pandas and scikit-learn. Run it as `python examples/estimate_friction.py [STOPS]`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingRegressor

from brakelab.agent import write_dataset
from brakelab.worlds import World, load_world

RATE, SAMPLES = 50, 20
GRAVITY = 9.81
# The brakes are strong enough to lock the wheels. Rolling wheels say only that the floor grips well enough.
COMMON = {
    "floor.friction": {"uniform": [0.1, 0.6]},
    "sensor.accelerometer_noise": 0.2,
    "sensor.accelerometer_bias": {"normal": [0, 0.3]},
    "sensor.encoder_ticks": 512,
}
TRAINING = load_world("wet-floor", COMMON | {"brake.latency": {"uniform": [0.04, 0.16]}})
# Another robot: four to nine times as heavy, on larger wheels, with a brake that takes time to bite.
HELD_OUT = load_world("warehouse", COMMON | {"brake.torque": 60.0, "brake.rise_time": 0.05})


def examples(world: World, count: int, seed: int) -> tuple[pd.DataFrame, NDArray[np.float64]]:
    """Return what the robot knows early in each stop, and the true friction."""
    with tempfile.TemporaryDirectory() as folder:
        stops, traces = Path(folder, "stops.parquet"), Path(folder, "traces.parquet")
        write_dataset(world, stops, count, speed_range=(1.8, 2), seed=seed, traces=traces, trace_rate=RATE)
        friction, samples = pd.read_parquet(stops)["floor.friction"].to_numpy(), pd.read_parquet(traces)
    samples["sample"] = samples.groupby("trial").cumcount()
    early = samples[samples["sample"] < SAMPLES].pivot(index="trial", columns="sample")
    slowing, ticks = -early["accelerometer_x"], early["encoder_front"].diff(axis=1)
    locked = ticks == 0
    # Until the brake bites, the accelerometer shows only its bias.
    cruising = ticks.bfill(axis=1).ge(0.9 * ticks[1], axis=0) & ~locked.shift(-1, axis=1, fill_value=False)
    features = {
        "slowing while locked": slowing[locked].mean(axis=1),
        "samples locked": locked.sum(axis=1),
        "bias": slowing[cruising].mean(axis=1),
        "samples cruising": cruising.sum(axis=1),
    }
    return pd.DataFrame(features), friction


def main(count: int) -> None:
    """Train in one world, and print the mean error there and in the other."""
    features, friction = examples(TRAINING, count, seed=0)
    estimator = HistGradientBoostingRegressor(max_depth=3, random_state=0).fit(features, friction)
    print(f"{'Mean error in friction':24}{'learned':>9}{'slowing ÷ g':>13}{'average floor':>15}")
    for name, world, seed in (("training world", TRAINING, 1), ("held-out world", HELD_OUT, 2)):
        fresh, truth = examples(world, count // 3, seed)
        guesses = estimator.predict(fresh), fresh["slowing while locked"] / GRAVITY, friction.mean()
        learned, plain, average = (np.mean(np.abs(guess - truth)) for guess in guesses)
        print(f"{name:24}{learned:9.4f}{plain:13.4f}{average:15.4f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3000)
