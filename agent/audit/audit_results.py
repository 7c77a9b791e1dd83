"""What an audit found: each test, and what the whole rests on."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from brakelab.agent.audit.workability import Workability
from brakelab.common.geometry import Pose
from brakelab.ros.nav2.findings import Finding

Outline = list[tuple[float, float]]


class Tick(NamedTuple):
    """One step of a trial: the robot's true motion, its command, and the zone that changed that."""

    time: float
    speed: float
    turn_rate: float
    command: tuple[float, float]
    zone: str | None


@dataclass(frozen=True)
class TrialRecord:
    """One trial from above, in the robot's frame as the monitor first acts, or else at the start."""

    ending: str  # "clear", "touch", "tipped", or still "moving"
    gap: float  # m
    piece: tuple[float, float]
    poses: list[Pose]
    zones: list[tuple[str, str, Outline]]  # the name, action and outline of each in force
    conditions: dict[str, float]
    ticks: list[Tick]


@dataclass(frozen=True)
class BrakeTest:
    """One command against one piece. A failure has a `cause`, its `detail`, and what would mend it."""

    number: int
    name: str
    kind: str
    speed: float
    turn_rate: float
    passed: bool
    basis: str  # "worst conditions", "draws" or "undecided"
    draws: int
    touches: int
    trial: TrialRecord
    cause: str | None = None
    detail: str | None = None
    advice: tuple[str, ...] = ()
    changes: tuple[tuple[str, Any], ...] = ()  # parameters of the monitor, by dotted name

    @property
    def evidence(self) -> str:
        """What its verdict rests on, in words."""
        touched = {"tipped": "tipped or touched", "moving": "crept on or touched"}.get(
            self.trial.ending, "touched"
        )
        counted = f"{self.touches} of {self.draws} random runs {touched}"
        if self.basis == "undecided":
            return (
                f"the robot {touched} with everything at its worst, and in {self.touches} of {self.draws} "
                "random runs, which are too few to show that this is rare"
            )
        return counted if self.draws else f"{self.trial.gap:.2f} m to spare in the worst conditions"

    @property
    def fix(self) -> str | None:
        """The change that would pass, in words."""
        settings = "; ".join(f"{key}: {value!r}" for key, value in self.changes)
        return " ".join([*self.advice, *([f"Set {settings}."] if settings else [])]) or None

    def summary(self) -> dict[str, Any]:
        """Return it as plain data, without the trial's path."""
        keys = "number name kind speed turn_rate passed basis draws touches cause detail fix"
        return {key: getattr(self, key) for key in keys.split()} | {
            "changes": dict(self.changes),
            "gap": self.trial.gap,
        }


@dataclass(frozen=True)
class Audit:
    """The tests of a file, what was left out of them, and what they assume."""

    risk: float
    tests: list[BrakeTest]
    untested: int  # commands that were left, after a failure or for lack of time
    timed_out: bool  # the time limit ended it, so a faster machine would have decided more
    top_speed: float  # m/s
    omissions: list[Finding]
    assumptions: list[str]
    footprint: Outline
    workability: Workability | None  # None for a single test

    @property
    def failures(self) -> list[BrakeTest]:
        """The tests that did not pass, those that are sure to fail first."""
        return sorted(
            (test for test in self.tests if not test.passed), key=lambda test: test.basis == "undecided"
        )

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
    def passed(self) -> bool:
        """Whether every test passed, and nothing that was left out could make the real robot stop later."""
        return not (
            self.failures or self.untested or any(omission.level == "fails" for omission in self.omissions)
        )

    @property
    def verdict(self) -> str:
        """The result and its basis, as a sentence or two."""
        chance, total = f"{100 * self.risk:g}%", len(self.tests)
        bases = Counter(test.basis for test in self.tests)
        if self.passed:
            how = f"{bases['worst conditions']} passed in the world's worst conditions"
            drawn = f", and {bases['draws']} by random runs, with 95% confidence" if bases["draws"] else ""
            if total == 1 and drawn:  # a replay shows a run that touched, if any did
                how, drawn = self.tests[0].evidence, ", which shows that with 95% confidence"
            each = f"each of {total} tests" if total > 1 else "this test"
            speeds = f"Up to {self.top_speed:g} m/s"
            if total > 1 and not any(test.turn_rate for test in self.tests):
                speeds += ", and with no turn tested"
            return f"{speeds}, the chance of a touch is within {chance} in {each}: {how}{drawn}."
        unsure = bases["undecided"]
        sure = len(self.failures) - unsure
        doubt = (
            "the robot touches the test piece when everything is at its worst, and there were too few random "
            f"runs to show that the chance is within {chance}"
        )
        reasons = {
            f"In {sure} of {total} tests, the chance of a touch exceeds {chance}.": sure,
            f"In {unsure} of {total} tests, {doubt}.": unsure,
            "Time ran out.": self.timed_out,
            f"The last {self.untested} commands were left untested, and may fail too.": self.untested,
            "Make the changes that the failures name, or raise the time limit.": unsure and not sure,
            "Raise the time limit.": self.untested and not self.failures,
            "The file relies on a setting that is not modelled, or that is wrong for Nav2.": any(
                omission.level == "fails" for omission in self.omissions
            ),
        }
        return " ".join(reason for reason, holds in reasons.items() if holds)

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab audit --json` prints."""
        return {
            "passed": self.passed,
            "verdict": self.verdict,
            "risk": self.risk,
            "tests": [test.summary() for test in self.tests],
            "untested": self.untested,
            "timed_out": self.timed_out,
            "changes": self.changes,
            "not_modelled": [omission._asdict() for omission in self.omissions],
            "workability": self.workability and asdict(self.workability),
            "assumptions": self.assumptions,
        }
