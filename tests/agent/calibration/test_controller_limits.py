"""A world under its base controller's limits, against its own stops and a plain copy of the limiter."""

from math import inf

import numpy as np
import pytest
from physics import world

from brakelab.agent.calibration.controller_limits import limited
from brakelab.common.errors import InputError
from brakelab.ros.controllers import AxisLimits, BaseController
from brakelab.sim import Simulator
from brakelab.worlds import load_world, typical
from brakelab.worlds.distributions import quantile

FREE = AxisLimits(*[inf] * 7)
STEP = 0.002  # s


def controller(linear=FREE, angular=FREE):
    return BaseController("base", linear, angular, 0.5)


def ramps(ahead, reverse, gain=1.0, jerk=inf):
    return AxisLimits(inf, inf, gain, gain, ahead, reverse, jerk)


def limiter_way(limits, speed, gain=0.0):
    """How far the limiter's output goes after a zero: it limits the jerk, and then the deceleration."""
    most, speed, way = limits.deceleration if speed > 0 else limits.reverse_deceleration, abs(speed), 0.0
    while speed > 0:
        gain = max(gain - limits.jerk * STEP, -most)
        speed += gain * STEP
        way += max(speed, 0.0) * STEP
    return way


def stops(keys, commands):
    with Simulator(keys) as simulator:
        return [simulator.turning_stop(typical(keys), *command) for command in commands]


@pytest.mark.parametrize("seed", [*range(8), 14, 92])
def test_no_stop_is_shorter_than_the_worlds_or_the_limiters(seed):
    chance = np.random.default_rng(seed)

    def some(low, high, otherwise=None):
        return chance.uniform(low, high) if chance.random() < 0.5 else otherwise

    keys = {"deceleration": (0.4, 3), "reverse_deceleration": (0.2, 2), "turn_deceleration": (0.5, 4)}
    keys |= {"torque": (0.15, 1), "damping": (0, 0.02), "rise_time": (0, 0.3), "latency": (0, 0.2)}
    brake = {f"brake__{key}": value for key, ends in keys.items() if (value := some(*ends))}
    own = world(robot__drive="skid" if seed % 3 == 2 else "differential", **brake)
    linear, angular = (
        ramps(*chance.uniform(0.3, most, 3), some(1, 40, inf)) if chance.random() < 0.8 else FREE
        for most in (2, 5)
    )
    commands = [(0.8, 0), (-0.4, 0), (0, 1), (0, -1), (0.6, 0.8), (-0.3, -0.8), (0.1, 1)]
    weaker = limited(own, controller(linear, angular))
    for (speed, turn), old, new in zip(commands, stops(own, commands), stops(weaker, commands), strict=True):
        assert new.time >= old.time - 0.01
        if not (speed and turn):  # a turn with a ramp of its own leaves the arc, so only the times compare
            assert new.path.knots[-1].way >= old.path.knots[-1].way - 0.001
        assert new.distance >= limiter_way(linear, speed) - 0.002
        assert abs(new.end.heading) >= limiter_way(angular, turn) - 0.005


@pytest.mark.parametrize("limits", [ramps(1, 1, 1, 2), ramps(0.5, 0.5, 2, 10), ramps(2, 2, 0.5, 3)])
def test_a_jerk_limit_covers_a_stop_that_comes_while_the_robot_gains_speed(limits):
    speeds = [0.02, 0.05, 0.2, 0.3, 1.0]
    found = stops(limited(world(brake__deceleration=3.0), controller(limits)), [(v, 0) for v in speeds])
    for speed, stop in zip(speeds, found, strict=True):
        real = limiter_way(limits, speed, min(limits.acceleration, (2 * limits.jerk * speed) ** 0.5))
        assert real <= stop.distance + 0.001 and (speed < 1 or stop.distance < 1.6 * real)


@pytest.mark.parametrize(
    "law", [{"uniform": [0.5, 2]}, {"normal": [1, 0.1]}, {"lognormal": [1, 0.2]}, {"choice": [0.5, 2]}]
)
def test_a_drawn_ramp_is_cut_off_and_keeps_its_weak_end(law):
    own = world(brake__deceleration=law)
    brake = limited(own, controller(ramps(1.0, 0.05))).brake
    assert brake.reverse_deceleration == 0.05
    for share in (1e-4, 0.01, 0.3, 0.6, 0.999):
        exact = min(quantile(own.brake.deceleration, share), 1.0)
        assert 0.85 * exact <= quantile(brake.deceleration, share) <= exact


def test_limits_that_no_world_can_hold_are_refused():
    with pytest.raises(InputError, match=r"'base' are too gentle.*latency"):
        limited(world(), controller(ramps(0.3, 0.3, 5, 0.5)))


def test_limits_that_do_not_bind_change_nothing():
    mir, plain = load_world("mir100"), world(brake__deceleration=1.0)
    assert limited(mir, controller(ramps(3, 3), ramps(3, 3))) is mir
    assert limited(plain, controller(ramps(3, 3), ramps(6, 6))) is plain


def test_ramps_that_the_wheels_can_follow_become_the_brake():
    own = world(robot__drive="differential", brake__deceleration=1.0)
    found = limited(own, controller(ramps(0.5, 0.3, 0.3), ramps(1.5, 1.0)))
    brake = found.brake
    assert (brake.deceleration, brake.reverse_deceleration, brake.turn_deceleration) == (0.5, 0.3, 1.0)
    assert (found.robot.max_acceleration, found.robot.max_speed) == (0.3, own.robot.max_speed)
