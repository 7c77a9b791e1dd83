"""The built-in policies, and how any policy is found by its name."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.policy_files import PolicyFile
from brakelab.agent.policies.safe_approach import STOP_SHARE, SafeApproach, sight
from brakelab.agent.saved_world import BESIDE_THE_STOPS, difference
from brakelab.agent.tasks.episodes import Observation
from brakelab.agent.tasks.scenarios import Task
from brakelab.learning import InputError, Limits, Model
from brakelab.learning.defaults import MAX_RISK, MIN_RISK
from brakelab.learning.model import LINE_MARGIN
from brakelab.learning.saving.whole_files import PathLike
from brakelab.sim import Simulator
from brakelab.worlds import typical
from brakelab.worlds.errors import check_range, suggest

PolicyLike = str | Callable[..., Any]
ModelLike = Model | PathLike
BUILT_IN = ("safe", "line", "textbook", "reckless")


def make_policy(
    policy: PolicyLike, simulator: Simulator, task: Task, model: ModelLike | None, risk: float
) -> Policy:
    """Return the policy for a built-in name, `path/to/file.py:function`, or a callable."""
    check_range("risk", risk, MIN_RISK, MAX_RISK)
    if not isinstance(policy, str):
        return Policy(getattr(policy, "__name__", type(policy).__name__), policy)
    if policy == "reckless":
        return Policy(policy, _reckless)
    if policy == "textbook":
        return Policy(policy, _textbook(simulator, task))
    if policy not in BUILT_IN:
        if ":" not in policy and not policy.endswith(".py"):
            raise InputError(
                f"'{policy}' is no policy. {suggest(policy, BUILT_IN)} Or give file.py:function."
            )
        return Policy(policy, PolicyFile(policy))
    if model is None:
        raise InputError(f"The policy '{policy}' needs `model`. Make one with `measure`, then `fit`.")
    learned = model if isinstance(model, Model) else Model.load(model)
    if policy == "line":
        return Policy(policy, partial(_by_distance, learned.line_speed))
    if task == "stop":
        limits = _limits_in(simulator, learned, risk)
        return Policy(policy, partial(_by_distance, limits.speed, sight=sight(simulator.world, risk)), limits)
    limits = _limits_in(simulator, learned, risk * STOP_SHARE)
    why = f"In approach, a risk of {risk:g} an episode needs {limits.risk:g} a stop."
    explained = replace(limits, assumptions=[f"{limits.assumptions[0]} {why}", *limits.assumptions[1:]])
    return Policy(policy, SafeApproach(limits, simulator.world, risk), explained)


def _limits_in(simulator: Simulator, model: Model, risk: float) -> Limits:
    """Return a model's limits, which are proven only in the world where its stops were measured."""
    limits, origin = model.proof_or_estimate(risk), model.origin
    if origin is None:
        return limits.unproven("the model does not record that its stops come from this world.")
    change = difference(origin.world, origin.body, simulator, BESIDE_THE_STOPS)
    return limits.unproven(f"the stops come from another world: {change}.") if change else limits


def _reckless(observation: Observation) -> float:
    return observation.max_speed


def _by_distance(
    speed_for: Callable[[float], float], observation: Observation, sight: float = math.inf
) -> float:
    return min(speed_for(min(observation.distance, sight)), observation.max_speed)


def _textbook(simulator: Simulator, task: Task) -> Callable[[Observation], float]:
    """Return the rule distance = v·t + v²/2a + offset, with `a` from one typical stop at half speed."""
    world = simulator.world
    usual, speed = typical(world), world.robot.max_speed / 2
    stop = simulator.stop(usual._replace(latency=0.0, rise_time=0.0, speed_error=0.0, patches=()), speed)
    deceleration = speed**2 / 2 / stop.distance if stop.outcome == "safe" else 0.0
    blind = 1 / world.task.control_rate + world.sensor.delay if task == "approach" else 0
    reaction = usual.latency + usual.rise_time / 2 + blind
    return partial(
        _by_distance, partial(_textbook_speed, reaction, deceleration, LINE_MARGIN + usual.range_bias)
    )


def _textbook_speed(reaction: float, deceleration: float, offset: float, distance: float) -> float:
    room = max(distance - offset, 0.0)
    return math.sqrt((deceleration * reaction) ** 2 + 2 * deceleration * room) - deceleration * reaction
