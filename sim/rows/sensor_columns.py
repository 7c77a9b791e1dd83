"""What a robot records along one stop: its range sensor, its IMU and its encoders."""

import math

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Twist
from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.rows.result_columns import Columns
from brakelab.sim.rows.trace_columns import EACH_WHEEL
from brakelab.sim.sensors import range_errors
from brakelab.worlds import Conditions, draws
from brakelab.worlds.distributions import normal_quantile
from brakelab.worlds.schema import Sensor

SENSOR_UNITS = {"range": "m", "accelerometer_x": "m/s^2", "accelerometer_y": "m/s^2", "gyro_z": "rad/s"}


def recorded(
    course: Columns, sensor: Sensor, conditions: Conditions, command: Twist, seed: int, trial: int
) -> Columns:
    """Return the readings along a true `course`. Each has a random stream of its own."""
    count = len(course["time"])
    none = np.zeros(count)

    def read(name: str, truth: Floats, bias: float, deviation: float) -> Columns:
        noise = (
            normal_quantile(draws.series(seed, "measure", f"sensor.{name}", trial, count)) if deviation else 0
        )
        return {name: truth + bias + deviation * noise}

    # An accelerometer does not feel gravity's pull. The slope falls the way that the robot set off.
    pull = GRAVITY * math.sin(math.radians(conditions.slope)) * (np.sign(command.velocity) or 1)
    felt = course["acceleration"] + 1j * course.get("sideways_acceleration", none)
    felt = felt - pull * np.exp(-1j * course.get("heading", none))
    accelerometer = conditions.accelerometer_bias, sensor.accelerometer_noise
    range_noise = {
        key: draws.series(seed, "measure", key, trial, count) for key in range_errors.noise_keys(sensor)
    }
    wheels = [each for each in EACH_WHEEL if f"wheel_angle_{each}" in course]
    wheels = wheels or (["left", "right"] if "heading" in course else ["front", "rear"])
    return {
        "range": range_errors.read_all(sensor, course["position"], none + conditions.range_bias, range_noise),
        **read("accelerometer_x", felt.real, *accelerometer),
        **read("accelerometer_y", felt.imag, *accelerometer),
        **read("gyro_z", course.get("turn_rate", none), conditions.gyro_bias, sensor.gyro_noise),
        **{
            f"encoder_{wheel}": range_errors.count_ticks(sensor, course[f"wheel_angle_{wheel}"])
            for wheel in wheels
            if sensor.encoder_ticks
        },
    }
