"""`safe` as a guard behind another policy, whose commands it lowers."""

from typing import Any, Protocol

from brakelab.agent.routes.messages import Command
from brakelab.agent.routes.safety.safe_route import SafeRoute


class Guard(Protocol):
    """What the `safe` of every task offers."""

    def reset(self) -> None:
        """Forget the last episode."""

    def allow(self, seen: Any, wanted: Any, /) -> Any:
        """Return as much of a command as is safe. It is asked at every tick, and obeyed."""


def lowered(guard: Guard, seen: Any, wanted: Any) -> Any:
    """Return what a guard allows of a task's action, which is within the robot's limits."""
    if not isinstance(guard, SafeRoute):
        return guard.allow(seen, wanted)
    speed, sideways, turn_rate = guard.allow(seen, wanted.twist)
    return Command(speed, turn_rate, guard.watched, sideways)
