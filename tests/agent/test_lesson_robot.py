import numpy as np
import pytest
from built_lesson import lesson_data

from brakelab.agent.lesson_robot import CONDITIONS, wet_floor
from brakelab.learning import STOP_DATA, fit_line, max_safe_speed
from brakelab.sim import Simulator
from brakelab.worlds import draws, load_world

HALF_TRAINED, TRAINED = (fit_line(STOP_DATA, steps=steps)[:2] for steps in (1, 2000))
DRIVERS = {
    "half-trained": lambda episode: max_safe_speed(*HALF_TRAINED, episode["reading"]),
    "trained": lambda episode: max_safe_speed(*TRAINED, episode["reading"]),
    "safe from dry": lambda episode: episode["safe"]["dry"],
    "safe from wet": lambda episode: episode["safe"]["wet"],
}


@pytest.mark.parametrize(
    ("driver", "floor", "fewest", "most"),
    [
        ("half-trained", "dry", 25, 100),
        ("trained", "dry", 0, 0),
        ("trained", "wet", 25, 100),
        ("safe from dry", "dry", 0, 1),
        ("safe from dry", "wet", 25, 100),
        ("safe from wet", "wet", 0, 1),
    ],
)
def test_the_story_holds_against_a_real_wall_and_the_recordings_agree(driver, floor, fewest, most):
    robot, dry = lesson_data()["robot"], load_world("lesson")
    world = wet_floor(dry, 2.0) if floor == "wet" else dry
    conditions = list(
        draws.conditions(world, draws.draw(world, 0, "evaluate", range(CONDITIONS)), CONDITIONS)
    )
    crashes = 0
    with Simulator(world) as simulator:
        for number, episode in enumerate(robot["episodes"]):
            speed, free = min(DRIVERS[driver](episode), 2.0), episode["free"]
            stop = simulator.stop(conditions[number % CONDITIONS], speed, free)
            recording = robot["stops"][floor][number % len(robot["stops"][floor])][
                robot["speeds"].index(speed)
            ]
            position = recording["position"]
            crashes += stop.outcome == "crash"
            if stop.outcome == "crash":
                assert position[-1] >= free
                assert np.interp(free, position, recording["speed"]) == pytest.approx(
                    stop.impact_speed, abs=0.05
                )
            else:
                assert position[-1] == pytest.approx(stop.distance, abs=0.002)
    assert fewest <= crashes <= most


def test_readings_carry_the_sensor_s_bias_and_noise():
    robot, sensor = lesson_data()["robot"], load_world("lesson").sensor
    slides = np.array(robot["readings"]) - [stop["position"][-1] for stop in robot["stops"]["dry"][0]]
    walls = np.array([episode["reading"] - episode["free"] for episode in robot["episodes"]])
    for errors in (slides, walls):
        assert (errors.mean(), errors.std()) == pytest.approx(
            (sensor.range_bias, sensor.range_noise), abs=0.006
        )
