"""The built-in policies, and how any policy is found by its name."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.guard import Guard
from brakelab.agent.policies.known_limits import KnownLimits
from brakelab.agent.policies.policy_files import PolicyFile
from brakelab.agent.policies.route_policies import along_the_path, nav2_file, safe_route
from brakelab.agent.policies.safe_approach import safe_approach, sight
from brakelab.agent.tasks import EPISODES, Task
from brakelab.agent.tasks.wall_episodes import Observation
from brakelab.common.defaults import MAX_RISK, MIN_RISK
from brakelab.common.errors import InputError, check_range, suggest
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning import Model
from brakelab.learning.model import LINE_MARGIN
from brakelab.sim import Simulator
from brakelab.worlds import Conditions, typical

PolicyLike = str | Callable[..., Any] | Policy
ModelLike = Model | PathLike
BUILT_IN = ("safe", "line", "textbook", "reckless")
SHIELDED = "+shield"  # after a policy's name, it puts `safe` behind that policy
MOST_RISKS = 12  # on one curve; each plays every episode again


def make_policies(
    policies: Sequence[PolicyLike],
    simulator: Simulator,
    task: Task,
    model: ModelLike | None,
    risk: float | Sequence[float],
) -> list[Policy]:
    """Return the policies in order. With several risks, `safe` stands once for each, as in `safe@0.01`."""
    risks = np.unique(risk).tolist()
    check_range("The number of risks", len(risks), 1, MOST_RISKS)
    if len(risks) > 1 and "safe" not in policies:
        raise InputError("Only the policy 'safe' takes a `risk`. Add it to `policies`, or give one risk.")
    made = []
    for policy in policies:
        if policy == "safe" and len(risks) > 1:
            curve = [make_policy(policy, simulator, task, model, each) for each in risks]
            made += [replace(each, name=f"safe@{each.risk}") for each in curve]
        else:
            made.append(make_policy(policy, simulator, task, model, risks[0]))
    return made


def make_policy(
    policy: PolicyLike, simulator: Simulator, task: Task, model: ModelLike | None, risk: float
) -> Policy:
    """Return the policy for a built-in name, `path/to/file.py:function`, a Nav2 file, or a callable."""
    check_range("risk", risk, MIN_RISK, MAX_RISK)
    if isinstance(policy, Policy):  # one that has played already, and given its warnings
        return replace(policy, warnings=())
    if not isinstance(policy, str):
        return Policy(getattr(policy, "__name__", type(policy).__name__), policy)
    if policy.endswith(SHIELDED):
        return _shielded(policy.removesuffix(SHIELDED), simulator, task, model, risk)
    if policy == "reckless":
        return Policy(policy, _reckless)
    if policy == "textbook":
        return Policy(policy, _textbook(simulator, task))
    if is_nav2_file(policy):
        if task != "route":
            raise InputError(f"The Nav2 file '{policy}' needs scans to act on. Set `task` to route.")
        return nav2_file(policy, simulator)
    if policy not in BUILT_IN:
        if ":" not in policy and not policy.endswith(".py"):
            raise InputError(
                f"'{policy}' is no policy. {suggest(policy, BUILT_IN)} Or give file.py:function, or a .yaml."
            )
        return Policy(policy, PolicyFile(policy))
    if model is None:
        turning = " and its `turning`" if policy == "safe" and EPISODES[task].turns else ""
        raise InputError(
            f"The policy '{policy}' needs `model`. Make one with `measure`{turning}, then `fit`."
        )
    learned = model if isinstance(model, Model) else Model.load(model)
    if policy == "line":
        return Policy(policy, partial(_by_distance, learned.line_speed))
    return SAFE[task](simulator, learned, risk)


def is_nav2_file(policy: PolicyLike) -> bool:
    """Whether a policy is named as a parameter file."""
    return isinstance(policy, str) and policy.lower().endswith((".yaml", ".yml"))


def _shielded(name: str, simulator: Simulator, task: Task, model: ModelLike | None, risk: float) -> Policy:
    own, safe = (make_policy(each, simulator, task, model, risk) for each in (name, "safe"))
    if own.rate:
        raise InputError(f"The Nav2 file '{name}' runs at a rate of its own, so it takes no shield.")
    shield = cast("Guard", safe.function)
    return replace(safe, name=name + SHIELDED, function=own.function, risk=None, shield=shield)


class SafeStop:
    """Picks the fastest speed whose bound fits, within the metres of `sight` that can be counted on."""

    def __init__(self, limits: KnownLimits, sight: float) -> None:
        self._limits, self._sight = limits, sight

    def reset(self) -> None:
        """Do nothing, since it remembers nothing."""

    def __call__(self, observation: Observation) -> float:
        """Return that speed in m/s."""
        return _by_distance(self._limits.given(observation.known).speed, observation, self._sight)

    def allow(self, observation: Observation, wanted: float) -> float:
        """Return as much of a speed as is safe."""
        return min(wanted, self(observation))


def _safe_stop(simulator: Simulator, model: Model, risk: float) -> Policy:
    limits = KnownLimits(simulator, model, risk)
    return Policy("safe", SafeStop(limits, sight(simulator.world, risk)), limits.worst.claim, risk=risk)


SAFE: dict[Task, Callable[[Simulator, Model, float], Policy]] = {
    "stop": _safe_stop,
    "approach": safe_approach,
    "route": safe_route,
}


def _reckless(observation: Observation) -> float:
    return observation.max_speed


def _by_distance(
    speed_for: Callable[[float], float], observation: Observation, sight: float = math.inf
) -> float:
    return min(speed_for(min(observation.distance, sight)), observation.max_speed)


def _textbook(simulator: Simulator, task: Task) -> Callable[..., float]:
    """Return the rule distance = v·t + v²/2a + offset, from typical stops at half speed."""
    world = simulator.world
    usual, speed = typical(world), world.robot.max_speed / 2
    prompt = usual._replace(latency=0.0, speed_error=0.0, patches=())
    stop = simulator.stop(prompt._replace(rise_time=0.0), speed)
    deceleration = speed**2 / 2 / stop.distance if stop.outcome == "safe" else 0.0
    rise, rolled = _cost_of_rising(simulator, prompt, speed) if deceleration and usual.rise_time else (0, 0)
    blind = 1 / world.task.control_rate + world.sensor.delay if EPISODES[task].closed_loop else 0
    reaction, offset = usual.latency + rise + blind, LINE_MARGIN + usual.range_bias + rolled
    return partial(
        along_the_path if task == "route" else _by_distance,
        partial(_textbook_speed, reaction, deceleration, offset),
    )


def _cost_of_rising(simulator: Simulator, conditions: Conditions, speed: float) -> tuple[float, float]:
    """Return the seconds and the metres that a rising brake adds. A descent costs some even at a crawl."""
    sudden = conditions._replace(rise_time=0.0)
    stops = [simulator.stop(each, start) for start in (speed, 2 * speed) for each in (conditions, sudden)]
    if any(stop.outcome != "safe" for stop in stops):
        return conditions.rise_time / 2, 0.0
    slow, fast = stops[0].distance - stops[1].distance, stops[2].distance - stops[3].distance
    return (fast - slow) / speed, max(2 * slow - fast, 0.0)


def _textbook_speed(reaction: float, deceleration: float, offset: float, distance: float) -> float:
    room = max(distance - offset, 0.0)
    return math.sqrt((deceleration * reaction) ** 2 + 2 * deceleration * room) - deceleration * reaction
