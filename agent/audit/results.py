"""What an audit found: each test, and what the whole rests on."""

from collections import Counter
from dataclasses import asdict, dataclass
from difflib import unified_diff
from typing import Any, Literal, NamedTuple

from shapely.geometry.base import BaseGeometry

from brakelab.agent.audit.argument import CLEAR
from brakelab.agent.audit.facts import Fact
from brakelab.agent.audit.search.trials import Ending, Order, Tick
from brakelab.agent.audit.workability import Workability
from brakelab.common.display import Displayed, Overview
from brakelab.common.geometry import Pose
from brakelab.ros.nav2.findings import Finding
from brakelab.ros.nav2.reachable import Commands
from brakelab.worlds import World

MOST_LISTED = 8  # changes that a sentence can hold. Whole new zones have more
Corners = list[tuple[float, float]]
Status = Literal["passed", "failed", "conditional"]
Basis = Literal["argument", "search", "undecided"]


@dataclass(frozen=True)
class TrialRecord:
    """One run from rest at the origin, with the `piece` in that frame. It ends at the pose `end`.

    `last` is the tick at which the monitor last let the robot move.
    """

    ending: Ending
    gap: float  # m
    piece: tuple[float, float]
    orders: list[Order]
    conditions: dict[str, float]
    ticks: list[Tick]
    last: int
    end: Pose


@dataclass(frozen=True)
class BrakeTest:
    """One cell of commands, with the `zones` in force, and the `sweep` of the body that they have to guard.

    Where the argument fell short, `trial` is the nearest of the search's `runs`. A failure has a `cause`, its
    `detail`, and what would mend it.
    """

    number: int
    name: str
    kind: str
    speed: float
    turn_rate: float
    passed: bool
    basis: Basis
    zones: list[tuple[str, str, Corners]]  # the name, action and outline of each
    sweep: Corners
    runs: int = 0
    trial: TrialRecord | None = None
    cause: str | None = None
    detail: str | None = None
    advice: tuple[str, ...] = ()
    changes: tuple[tuple[str, Any], ...] = ()  # parameters of the monitor, by dotted name
    sideways_speed: float = 0.0

    @property
    def evidence(self) -> str:
        """What its verdict rests on, in words."""
        if self.basis == "argument":
            return "the stop zones see all that the robot can sweep"
        if self.basis == "undecided":
            return "the argument falls short, and no search has decided"
        if self.passed or not self.trial:
            return f"no touch was found in {self.runs:,} runs"
        accident = "tips over" if self.trial.ending == "tipped" else "touches the piece"
        return f"the robot {accident} in the run shown"

    @property
    def fix(self) -> str | None:
        """The change that would pass, in words."""
        own = self.changes if len(self.changes) <= MOST_LISTED else ()
        settings = "; ".join(f"{key}: {value!r}" for key, value in own)
        return " ".join([*self.advice, *([f"Set {settings}."] if settings else [])]) or None

    def summary(self) -> dict[str, Any]:
        """Return it as plain data, with the commands and the piece of any run, but not its path."""
        keys = "number name kind speed sideways_speed turn_rate passed basis runs cause detail fix"
        aside = bool(self.trial and any(order.command.sideways for order in self.trial.orders))
        run = self.trial and {
            "ending": self.trial.ending,
            "commands": [
                [order.time, *order.command[::2], *[order.command.sideways] * aside]
                for order in self.trial.orders
            ],
            "piece": list(self.trial.piece),
            "conditions": self.trial.conditions,
        }
        facts = {"changes": dict(self.changes), "gap": self.trial and self.trial.gap, "run": run}
        return {key: getattr(self, key) for key in keys.split()} | facts


class Need(NamedTuple):
    """A file passes if the robot brakes at `deceleration` (m/s²) within `latency` (s)."""

    latency: float
    deceleration: float

    @property
    def keys(self) -> dict[str, float]:
        """The world's keys for it."""
        return {"brake.latency": self.latency, "brake.deceleration": self.deceleration}

    def __str__(self) -> str:
        return f"at {self.deceleration:g} m/s² " + (
            f"within {self.latency:g} s" if self.latency else "at once"
        )


@dataclass(frozen=True)
class FixedFile:
    """The `text` of a copy of the file at `path`, which had the `original` text, and the copy's `audit`."""

    path: str
    original: str
    text: str
    audit: "Audit"

    @property
    def difference(self) -> list[str]:
        """The lines of a unified diff."""
        lines = unified_diff(self.original.splitlines(), self.text.splitlines(), n=2, lineterm="")
        return list(lines)[2:]


@dataclass(frozen=True, repr=False)
class Audit(Displayed):
    """The tests of a file under some `releases` of Nav2, what else was found in it, and what they rest on.

    If the brake is unknown, `needs` has the weakest that pass, and the tests are for one of those. If a fix
    was asked for, there is either a `fixed` file or a reason why it is `unfixed`.
    """

    risk: float
    releases: str
    tests: list[BrakeTest]
    timed_out: bool  # the time limit ended the search, so a faster machine would have decided more
    limits: Commands  # of the robot's true motion
    clear_at_start: float  # m around the robot, in which no piece stands as it starts
    findings: list[Finding]
    assumptions: list[str]
    footprint: Corners
    views: dict[str, BaseGeometry]  # the floor that each sensor sees, by its topic
    facts: list[Fact]
    world: World  # as it was put together
    accept_blind: float  # m/s
    workability: Workability | None = None  # None for a single test
    needs: list[Need] | None = None
    fixed: FixedFile | None = None
    unfixed: str | None = None
    others: tuple[BrakeTest, ...] = ()  # beside a single test, which proves nothing without them

    @property
    def failures(self) -> list[BrakeTest]:
        """The tests that did not pass, those with a run that touches first."""
        return sorted(
            (test for test in self.tests if not test.passed), key=lambda test: test.basis == "undecided"
        )

    @property
    def _all_failures(self) -> list[BrakeTest]:
        return [test for test in (*self.tests, *self.others) if not test.passed]

    @property
    def causes(self) -> dict[str, list[BrakeTest]]:
        """The failures by their cause."""
        causes = dict.fromkeys(str(test.cause) for test in self.failures)
        return {cause: [test for test in self.failures if test.cause == cause] for cause in causes}

    @property
    def changes(self) -> dict[str, Any]:
        """All the changes to the monitor's parameters that the failures call for."""
        return {key: value for test in self.failures for key, value in test.changes}

    @property
    def status(self) -> Status:
        """It is `conditional` if nothing is known to be wrong, but the files do not show everything."""
        levels = {finding.level for finding in self.findings}
        if "fails" in levels or self.timed_out or any(test.basis == "search" for test in self._all_failures):
            return "failed"
        return "conditional" if "conditional" in levels else "failed" if self._all_failures else "passed"

    @property
    def passed(self) -> bool:
        """Whether every test passed, and nothing else speaks against the file."""
        return self.status == "passed"

    @property
    def verdict(self) -> str:
        """The result, which says first whether it rests on the argument or on a search."""
        tested, touching = self._tested(), any(each.basis == "search" for each in self._all_failures)
        wrong = [each.text for each in self.findings if each.level == "fails"]
        unknown = [each.text for each in self.findings if each.level == "conditional"]
        if wrong:
            return " ".join(["The file would not protect the robot.", *wrong[:2], *[tested] * touching])
        if self.needs:
            opening = "With all else in order, this" if unknown[1:] else "This"
            brakes = f"{opening} file passes if your robot brakes {', or '.join(map(str, self.needs))}."
            return " ".join(
                [brakes, *unknown[:3], f"With such a brake: {tested}" * (not self._all_failures)]
            ).strip()
        if self.status == "conditional":
            return " ".join([*unknown[:3], *[f"If that is in order: {tested}"] * (not self._all_failures)])
        if self.passed:
            return " ".join([tested, *(each.text for each in self.findings if each.level == "caveat")])
        return (
            "No brake could make this file pass. " * (self.needs is not None and not self.timed_out) + tested
        )

    def overview(self) -> Overview:
        """Return the verdict, and how many tests of each kind passed."""
        kinds, passed = (
            Counter(each.kind for each in self.tests),
            Counter(each.kind for each in self.tests if each.passed),
        )
        rows = [(kind, f"{passed[kind]} of {count}") for kind, count in kinds.items()]
        return Overview(f"Audit: {self.status}", ("Tests", "Passed"), rows, [self.verdict])

    def _tested(self) -> str:
        tests = [*self.tests, *self.others]
        bases, total = Counter(test.basis for test in tests), len(tests)
        scope = f"up to {self.limits}, on Nav2 {self.releases}"
        if self.accept_blind:
            scope += f". Touches on a blind side are accepted up to {self.accept_blind:g} m/s"
        if self.clear_at_start > CLEAR:
            scope += (
                f". Nothing may stand within {1000 * self.clear_at_start:.0f} mm as the monitor starts, "
                "since trigger_consecutive_points lets its first commands through"
            )
        if bases["argument"] == total:
            risk = f"beyond a risk of {100 * self.risk:g}%"
            return f"Cannot touch a standing piece under any commands, {risk}: {scope}."
        if not self._all_failures:
            runs = sum(test.runs for test in tests)
            return (
                f"No touch was found in {runs:,} runs in the worst conditions: {scope}. That is no proof. "
                f"The stop zones alone rule out a touch in {bases['argument']} of {total} tests."
            )
        if not (touching := sum(each.basis == "search" for each in self._all_failures)):
            why = "Time ran out, so raise the time limit." if self.timed_out else "The robot cannot stop."
            return f"{why} The argument falls short in {bases['undecided']} of {total} tests."
        more = f" The argument falls short in {bases['undecided']} more." * bool(bases["undecided"])
        tips = " or tips over" * any(
            each.trial and each.trial.ending == "tipped" for each in self._all_failures
        )
        share = f"{touching} of {total} tests"
        return f"The robot touches the test piece{tips} in {share}, on Nav2 {self.releases}.{more}"

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab audit --json` prints."""
        return {
            "passed": self.passed,
            "status": self.status,
            "verdict": self.verdict,
            "risk": self.risk,
            "releases": self.releases,
            "clear_at_start": self.clear_at_start,
            "tests": [test.summary() for test in self.tests],
            "timed_out": self.timed_out,
            "changes": self.changes,
            "findings": [finding._asdict() for finding in self.findings],
            "workability": self.workability and asdict(self.workability),
            "assumptions": self.assumptions,
            "facts": [fact._asdict() for fact in self.facts],
            "needs": [need._asdict() for need in self.needs or ()],
            "fix": self.fixed.audit.summary() | {"difference": self.fixed.difference} if self.fixed else None,
            "unfixed": self.unfixed,
        }
