"""The range sensor: bias, noise, outliers, quantisation and dropouts."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from brakelab.worlds.distributions import Floats, normal_quantile
from brakelab.worlds.schema import Sensor

Metres = TypeVar("Metres", float, Floats)
NOISE, OUTLIER, OUTLIER_SIZE, DROPOUT = (
    "sensor.noise",
    "sensor.outlier",
    "sensor.outlier_size",
    "sensor.dropout",
)


class Faults(NamedTuple):
    """What goes wrong with each of a series of readings."""

    noise: Floats  # in standard deviations
    jump: Floats  # m, 0 unless the reading is an outlier
    lost: NDArray[np.bool_]


def luck_keys(sensor: Sensor) -> list[str]:
    """Return the random streams that this sensor's readings depend on."""
    rates = {
        NOISE: sensor.range_noise + sensor.noise_per_metre,
        OUTLIER: sensor.outlier_rate,
        OUTLIER_SIZE: sensor.outlier_rate,
        DROPOUT: sensor.dropout_rate,
    }
    return [key for key, rate in rates.items() if rate]


def faults(sensor: Sensor, luck: Mapping[str, Floats], count: int) -> Faults:
    """Turn uniform draws for `luck_keys` into the faults of `count` readings."""
    none = np.zeros(count)
    jump = none
    if OUTLIER in luck:
        size = sensor.outlier_size * normal_quantile(luck[OUTLIER_SIZE])
        jump = np.where(luck[OUTLIER] < sensor.outlier_rate, size, 0.0)
    return Faults(
        normal_quantile(luck[NOISE]) if NOISE in luck else none,
        jump,
        luck[DROPOUT] < sensor.dropout_rate if DROPOUT in luck else none > 0,
    )


def spread(sensor: Sensor, distance: Metres) -> Metres:
    """Return the standard deviation of a reading of this distance."""
    return sensor.range_noise + sensor.noise_per_metre * abs(distance)


def read(sensor: Sensor, distance: Metres, offset: Metres, noise: Metres) -> Metres:
    """Return the reading of a true distance. `offset` is the bias plus any outlier's jump."""
    reading = distance + offset + spread(sensor, distance) * noise
    if sensor.quantisation:
        per_metre = 1 / sensor.quantisation
        return (reading * per_metre + 0.5) // 1 / per_metre
    return reading
