"""A world whose brake is no stronger than its base controller allows."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError, WorldError
from brakelab.common.geometry import Twist
from brakelab.ros.controllers import AxisLimits, BaseController
from brakelab.sim import Simulator
from brakelab.sim.robot.body import Body
from brakelab.worlds import Distribution, World, load_world
from brakelab.worlds.distributions import plain_quantity, quantile

# A distribution that is cut off becomes steps at these shares: more lose less, and lengthen a saved world.
SHARES = np.array([0, *(NormalDist().cdf(quarter / 4) for quarter in range(-24, 25)), 1])
RARE = 1e-4  # share of a drawn ramp's stops that may be weaker than its low end, well below an audit's risk
LONGEST_RISE = 2.0  # s. A jerk that needs longer lowers the ramp instead, since all ramps share one rise
SCRUB = 1.5  # times its radius: the most that a skid-steered robot's tyres turn for each rad/s


def limited(world: World, controller: BaseController, body: Body | None = None) -> World:
    """Return the world with the weaker of its own brake and acceleration, and the controller's."""
    brake, x, z = world.brake, controller.linear, controller.angular
    ahead, back = (min(each, x.jerk * LONGEST_RISE) for each in (x.deceleration, x.reverse_deceleration))
    turn = min(z.deceleration, z.reverse_deceleration, z.jerk * LONGEST_RISE)
    ramp, turn_ramp, share = brake.deceleration or math.inf, brake.turn_deceleration or math.inf, 1.0
    turn_limit, body = turn, Simulator(world, body=body).body if turn < math.inf else None
    if body and brake.deceleration and not brake.turn_deceleration:
        # The world promises only its ramp at the fastest wheel. Either that ramp becomes gentle enough for
        # the turn's limit, or the turn gets its own and takes its part from it: whichever leaves more.
        spinning, straight = (body.kinematics.speeds(each) for each in (Twist(turn=1.0), Twist(1.0)))
        lever = max(map(abs, spinning)) / max(straight)
        low, longest = quantile(ramp, RARE), SCRUB * body.radius if body.kinematics.scrubs else lever
        if min(ahead, quantile(ramp, 1 - RARE)) <= lever * turn or low - longest * turn < lever * turn:
            ahead, turn_limit = min(ahead, lever * turn), math.inf
        else:
            share = 1 - longest * turn / low

    reverse = brake.reverse_deceleration or ramp
    keys = {
        "deceleration": combined(lambda each: (share * each).clip(0.001, ahead), ramp),
        "reverse_deceleration": combined(lambda each: (share * each).clip(0.001, back), reverse),
        "turn_deceleration": combined(lambda each: each.clip(max=turn_limit), turn_ramp),
    }
    if not brake.reverse_deceleration and keys["reverse_deceleration"] == keys["deceleration"]:
        del keys["reverse_deceleration"]
    rises, delays = zip(
        _jerk_lags(x, x.acceleration, ahead, ramp),
        _jerk_lags(x, x.reverse_acceleration, back, reverse),
        _jerk_lags(z, max(z.acceleration, z.reverse_acceleration), turn, turn_ramp),
        strict=True,
    )
    delay = max(delays)
    if body and body.kinematics.scrubs and brake.torque is not None:
        # Motors that are held to the brake's torque stall in the tyres' scrub, while the real ones may drive
        # the turn down its ramp. A latency turns the robot as far.
        sharpest = max(z.speed, z.reverse_speed)
        sharpest = sharpest if sharpest < math.inf else world.robot.max_turn_rate
        delay = max(delay, delays[-1] + (sharpest / turn + turn / z.jerk) / 2)
    keys["rise_time"] = combined(lambda each: each.clip(max(rises)), brake.rise_time, upward=True)
    keys["latency"] = combined(lambda each: each + delay, brake.latency, upward=True)
    own = brake.model_dump(exclude_none=True)
    settings = {f"brake.{key}": value for key, value in keys.items() if value != own.get(key, math.inf)}
    if "brake.deceleration" in settings and "torque" in own:  # a ramp would lift a torque that is omitted
        settings["brake.torque"] = own["torque"]
    if (gain := min(x.acceleration, x.reverse_acceleration)) < world.robot.max_acceleration:
        settings["robot.max_acceleration"] = gain
    try:
        return load_world(world, settings)
    except WorldError as error:
        raise InputError(f"The limits of '{controller.name}' are too gentle to simulate: {error}") from None


def combined(rule: Callable[..., Floats], *quantities: float | Distribution, upward: bool = False) -> Any:
    """Return a key's value that applies a rising `rule` to some quantities, quantile by quantile.

    That is the first of them if the rule leaves it alone. Otherwise it errs low, or else `upward`.
    """
    inputs = [np.array([quantile(each, share) for share in SHARES]) for each in quantities]
    if np.array_equal(edges := rule(*inputs), inputs[0]):
        return plain_quantity(quantities[0])
    values, step = np.unique(edges[1:] if upward else edges[:-1], return_inverse=True)
    weights = np.bincount(step, np.diff(SHARES))
    return {"choice": values.tolist(), "weights": weights.tolist()} if len(values) > 1 else values.item()


def _jerk_lags(
    axis: AxisLimits, gain: float, limit: float, ramp: float | Distribution
) -> tuple[float, float]:
    """Return the rise (s) of a ramp under a jerk limit, and the latency (s) that covers a stop in a start.

    A robot that gains speed goes on gaining for `gain / jerk` s. That counts most at the lowest speed that
    has the full gain, which doubles: it covers 5/3 of the way meanwhile, and then has more to lose.
    """
    if (jerk := axis.jerk) == math.inf:
        return 0.0, 0.0
    gain = min(gain, math.sqrt(2 * jerk * max(axis.speed, axis.reverse_speed)))
    gain = gain if gain < math.inf else limit
    weakest, firmest = (min(limit, quantile(ramp, share)) for share in (RARE, 1))
    return firmest / jerk, gain / jerk * (5 / 3 + max(math.sqrt(1.5), 1.5 * gain / weakest))
