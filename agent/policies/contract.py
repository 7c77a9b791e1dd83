"""What every policy is held to: a fresh start in each episode, and an action for each observation."""

import math
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from brakelab.agent.policies.closing import close_later
from brakelab.agent.policies.guard import Guard, lowered
from brakelab.agent.policies.policy_files import PolicyFile
from brakelab.agent.tasks.episodes import AnyEpisode, Result
from brakelab.common.errors import PolicyError
from brakelab.common.jobs import watchdog
from brakelab.common.jobs.watchdog import Beacon, current_beacon
from brakelab.learning.bound.claim import Claim
from brakelab.ros.nav2.findings import Finding

Log = Callable[[tuple[Any, Any]], None] | None


@dataclass(frozen=True)
class Policy:
    """A named function from an observation to an action. `claim` says whether `safe` is proven.

    A class is instantiated afresh for each episode, and any `reset()` method is called before each.
    Any `close()` is called once the instance has played for the last time.
    `timeout` is the seconds that one call may take, wherever a watchdog looks on.
    """

    name: str
    function: Callable[..., Any] | PolicyFile
    claim: Claim | None = None
    timeout: float = math.inf
    risk: float | None = None  # that it is meant to keep
    warnings: tuple[str, ...] = ()  # what is known to go wrong, before any episode is played
    omissions: tuple[Finding, ...] | None = None  # what a Nav2 file sets that is not modelled
    rate: float | None = None  # Hz at which it is asked, if not `task.control_rate`
    promise: str = ""  # what its claim means on a route, as a clause
    why_it_waits: Mapping[str, str] = field(default_factory=dict)  # a clause for each zone that can hold it
    shield: Guard | None = None  # lowers each of its actions

    @property
    def claims(self) -> dict[str, Any]:
        """Whether its limits are `proven`, and their `assumptions`, or else a Nav2 file's `omissions`."""
        if self.omissions is not None:
            return {"omissions": [each.text for each in self.omissions]}
        return {"proven": self.claim.proven, "assumptions": self.claim.sentences} if self.claim else {}

    @property
    def title(self) -> str:
        """Its name, with a warning if it drives by limits that are not proven."""
        return f"{self.name} (not proven)" if self.is_unproven else self.name

    @property
    def is_unproven(self) -> bool:
        """Whether it drives by limits that are not proven."""
        return self.claim is not None and not self.claim.proven

    def play(self, episode: AnyEpisode, label: object, log: Log = None) -> Result:
        """Play an episode to its end. `label` names it in errors, and `log` gets each tick."""
        function = (
            self.function.load(self.timeout) if isinstance(self.function, PolicyFile) else self.function
        )
        beacon, episode.rate = current_beacon(), self.rate or episode.rate
        beacon.announce(f"Policy '{self.name}'", f"in episode {label}")
        choose = self._guarded(beacon, label, _fresh, function)
        try:
            return self._drive(choose, episode, beacon, label, log)
        finally:
            if (close := getattr(choose, "close", None)) and isinstance(function, type):
                self._guarded(beacon, label, close)
            elif close:
                close_later(self.name, choose)

    def _drive(
        self, choose: Callable[[Any], Any], episode: AnyEpisode, beacon: Beacon, label: object, log: Log
    ) -> Result:
        if self.shield:
            self.shield.reset()
        while True:
            observation = episode.observe()
            answer, action = self._guarded(beacon, label, _ask, choose, observation, episode)
            if action is None:
                raise PolicyError(
                    f"Policy '{self.name}' returned {answer!r:.80} in episode {label}, "
                    f"for {observation!r:.300}. It must return {episode.action_name}."
                )
            if self.shield:
                action = lowered(self.shield, observation, episode.allowed(action))
            if log is not None:
                log((observation, action))
            if result := episode.act(action):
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
            seen = f", for {arguments[1]!r:.300}" if call is _ask else ""
            raise PolicyError(
                f"Policy '{self.name}' raised {type(error).__name__} in episode {label}: {error}{place}{seen}"
            ) from error


def _fresh(policy: Callable[..., Any]) -> Callable[[Any], Any]:
    function: Callable[..., Any] = policy() if isinstance(policy, type) else policy
    if reset := getattr(function, "reset", None):
        reset()
    return function


def _ask(choose: Callable[[Any], Any], observation: Any, episode: AnyEpisode) -> tuple[Any, Any]:
    answer = choose(observation)
    return answer, episode.as_action(answer)  # which can run the policy's code too
