"""The range sensor, with its bias, noise, outliers, quantisation and dropouts, and the wheels' encoders."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from brakelab.common.arrays import Floats, Integers, Mask
from brakelab.worlds import draws
from brakelab.worlds.distributions import normal_quantile
from brakelab.worlds.schema import Sensor

Metres = TypeVar("Metres", float, Floats)
NoiseDraws = Mapping[str, Floats]  # for each of `noise_keys`, a uniform draw for each reading
NOISE, DROPOUT = "sensor.noise", "sensor.dropout"
OUTLIER, OUTLIER_SIZE = "sensor.outlier", "sensor.outlier_size"


class Faults(NamedTuple):
    """What goes wrong with each of a series of readings."""

    noise: Floats  # in standard deviations
    jump: Floats  # m, 0 unless the reading is an outlier
    lost: Mask


def noise_keys(sensor: Sensor) -> list[str]:
    """Return the random streams that this sensor's readings depend on."""
    rates = {
        NOISE: sensor.range_noise + sensor.noise_per_metre,
        OUTLIER: sensor.outlier_rate,
        OUTLIER_SIZE: sensor.outlier_rate,
        DROPOUT: sensor.dropout_rate,
    }
    return [key for key, rate in rates.items() if rate]


def draw_noise(sensor: Sensor, seed: int, stream: draws.Stream, numbers: range) -> NoiseDraws:
    """Return the draws for one reading in each of these stops or episodes."""
    return {key: draws.shares(seed, stream, key, numbers) for key in noise_keys(sensor)}


def faults(sensor: Sensor, drawn: NoiseDraws, count: int) -> Faults:
    """Turn uniform draws into the faults of `count` readings."""
    jump = none = np.zeros(count)
    if OUTLIER in drawn:
        size = sensor.outlier_size * normal_quantile(drawn[OUTLIER_SIZE])
        jump = np.where(drawn[OUTLIER] < sensor.outlier_rate, size, 0.0)
    return Faults(
        normal_quantile(drawn[NOISE]) if NOISE in drawn else none,
        jump,
        drawn[DROPOUT] < sensor.dropout_rate if DROPOUT in drawn else none > 0,
    )


def spread(sensor: Sensor, distance: Metres) -> Metres:
    """Return the standard deviation of a reading of this distance."""
    return sensor.range_noise + sensor.noise_per_metre * abs(distance)


def read(sensor: Sensor, distance: Metres, bias: Metres, noise: Metres, jump: Metres) -> Metres:
    """Return the reading of a true distance, given that reading's `noise` and `jump`."""
    reading = distance + (bias + jump) + spread(sensor, distance) * noise
    if sensor.quantisation > 1e-12:  # a finer step changes nothing, and its inverse can overflow
        per_metre = 1 / sensor.quantisation
        return (reading * per_metre + 0.5) // 1 / per_metre
    return reading


def read_all(sensor: Sensor, distances: Floats, bias: Floats, drawn: NoiseDraws) -> Floats:
    """Return a reading of each true distance, with NaN for one that is lost."""
    noise, jump, lost = faults(sensor, drawn, len(distances))
    return np.where(lost, np.nan, read(sensor, distances, bias, noise, jump))


def count_ticks(sensor: Sensor, angles: Floats) -> Integers:
    """Return an encoder's count after its wheel has turned these radians, from halfway between two ticks."""
    return np.floor(angles / (2 * np.pi) * sensor.encoder_ticks + 0.5).astype(np.int64)
