"""The built-in policies, and how any policy is named, reset and held to its contract."""

import math
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, SupportsFloat

from brakelab.agent.episodes import Episode, Observation, Result
from brakelab.agent.policy_files import PolicyFile
from brakelab.agent.safe_approach import STOP_SHARE, SafeApproach, sight
from brakelab.agent.saved_world import BESIDE_THE_STOPS, difference
from brakelab.agent.scenarios import Task
from brakelab.learning import InputError, Limits, Model
from brakelab.learning.files import PathLike
from brakelab.learning.model import LINE_MARGIN
from brakelab.sim import Simulator, watchdog
from brakelab.sim.watchdog import Beacon, current_beacon
from brakelab.worlds import typical
from brakelab.worlds.errors import check_range, suggest

PolicyLike = str | Callable[..., Any]
ModelLike = Model | PathLike
BUILT_IN = ("safe", "line", "textbook", "reckless")
POLICY_TIMEOUT = 30.0  # s


class PolicyError(InputError):
    """A user's policy raised an error, returned no number, hung or ended its process."""


@dataclass(frozen=True)
class Policy:
    """A named function from an observation to a speed in m/s. `limits` is what `safe` relies on.

    A class is instantiated afresh for each episode, and any `reset()` method is called before each.
    `timeout` is the seconds that one call may take, wherever a watchdog looks on.
    """

    name: str
    function: Callable[..., Any] | PolicyFile
    limits: Limits | None = None
    timeout: float = math.inf

    @property
    def claims(self) -> dict[str, Any]:
        """Whether its limits are `proven`, and their `assumptions`. It is empty if it has none."""
        return {"proven": self.limits.proven, "assumptions": self.limits.assumptions} if self.limits else {}

    @property
    def title(self) -> str:
        """Its name, with a warning if it drives by limits that are not proven."""
        return f"{self.name} (not proven)" if self.limits and not self.limits.proven else self.name

    def play(
        self, episode: Episode, label: object, log: list[tuple[Observation, float]] | None = None
    ) -> Result:
        """Play an episode to its end. `label` names it in errors, and `log` collects the ticks."""
        if not isinstance(self.function, PolicyFile):
            return self._play(self.function, episode, label, log)
        function, own_modules = self.function.load(self.timeout)
        with own_modules:
            return self._play(function, episode, label, log)

    def _play(
        self,
        function: Callable[..., Any],
        episode: Episode,
        label: object,
        log: list[tuple[Observation, float]] | None,
    ) -> Result:
        beacon = current_beacon()
        beacon.announce(f"Policy '{self.name}'", f"in episode {label}")
        choose = self._guarded(beacon, label, _fresh, function)
        while True:
            observation = episode.observe()
            answer, speed = self._guarded(beacon, label, _ask, choose, observation)
            if math.isnan(speed):
                raise PolicyError(
                    f"Policy '{self.name}' returned {answer!r:.80} in episode {label}, for {observation}. "
                    "It must return a speed in m/s."
                )
            if log is not None:
                log.append((observation, speed))
            if result := episode.act(speed):
                return result

    def _guarded(self, beacon: Beacon, label: object, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return beacon.run(self.timeout, call, *arguments)
        except BaseException as error:
            if beacon.passes_on(error):
                raise
            ours = (__file__, watchdog.__file__)
            frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename not in ours]
            own = [each for each in frames if each.filename == frames[0].filename]  # not a library's line
            place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
            seen = f", for {arguments[1]}" if call is _ask else ""
            raise PolicyError(
                f"Policy '{self.name}' raised {type(error).__name__} in episode {label}: {error}{place}{seen}"
            ) from error


def make_policy(
    policy: PolicyLike, simulator: Simulator, task: Task, model: ModelLike | None, risk: float
) -> Policy:
    """Return the policy for a built-in name, `path/to/file.py:function`, or a callable."""
    check_range("--risk", risk, 1e-12, 0.5)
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
        raise InputError(
            f"The policy '{policy}' needs --model. Make one with `brakelab measure`, then `fit`."
        )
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


def _fresh(policy: Callable[..., Any]) -> Callable[[Observation], Any]:
    function: Callable[..., Any] = policy() if isinstance(policy, type) else policy
    if reset := getattr(function, "reset", None):
        reset()
    return function


def _ask(choose: Callable[[Observation], Any], observation: Observation) -> tuple[Any, float]:
    answer = choose(observation)
    return answer, _as_speed(answer)  # which can run the policy's code too


def _as_speed(answer: Any) -> float:
    """Return a number, or the one number in an array, as a float; anything else as NaN."""
    if getattr(answer, "size", None) == 1:
        answer = answer.item()
    try:
        return (
            float(answer) if isinstance(answer, SupportsFloat) and not isinstance(answer, bool) else math.nan
        )
    except (TypeError, ValueError, OverflowError):
        return math.nan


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
    stop = simulator.stop(usual._replace(latency=0.0, speed_error=0.0, patches=()), speed)
    deceleration = speed**2 / 2 / stop.distance if stop.outcome == "safe" else 0.0
    reaction = usual.latency + (1 / world.task.control_rate + world.sensor.delay if task == "approach" else 0)
    return partial(
        _by_distance, partial(_textbook_speed, reaction, deceleration, LINE_MARGIN + usual.range_bias)
    )


def _textbook_speed(reaction: float, deceleration: float, offset: float, distance: float) -> float:
    room = max(distance - offset, 0.0)
    return math.sqrt((deceleration * reaction) ** 2 + 2 * deceleration * room) - deceleration * reaction
