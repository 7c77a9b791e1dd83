"""What every policy is held to: a fresh start in each episode, and a number for each observation."""

import math
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, SupportsFloat

from brakelab.agent.policies.errors import PolicyError
from brakelab.agent.policies.policy_files import PolicyFile
from brakelab.agent.tasks.episodes import Episode, Observation, Result
from brakelab.learning import Limits
from brakelab.sim.jobs import watchdog
from brakelab.sim.jobs.watchdog import Beacon, current_beacon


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
        in_file = isinstance(self.function, PolicyFile) and self.function.load(self.timeout)
        function, own_modules = in_file or (self.function, nullcontext())
        beacon = current_beacon()
        beacon.announce(f"Policy '{self.name}'", f"in episode {label}")
        with own_modules:
            choose = self._guarded(beacon, label, _fresh, function)
            while True:
                observation = episode.observe()
                answer, speed = self._guarded(beacon, label, _ask, choose, observation)
                if math.isnan(speed):
                    raise PolicyError(
                        f"Policy '{self.name}' returned {answer!r:.80} in episode {label}, "
                        f"for {observation}. It must return a speed in m/s."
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
        is_number = isinstance(answer, SupportsFloat) and not isinstance(answer, bool)
        return float(answer) if is_number else math.nan
    except (TypeError, ValueError, OverflowError):
        return math.nan
