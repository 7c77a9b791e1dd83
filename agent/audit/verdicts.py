"""Whether a test passes: at once in the worst conditions, or else by enough draws."""

import math
from dataclasses import dataclass

from brakelab.agent.audit.proving_ground import Course, ProvingGround
from brakelab.agent.audit.trials import Trial
from brakelab.agent.intervals import lower_bound

ODDS = 20  # against a false pass: 95% confidence
HOPED = 0.2  # of the risk: the chance of a touch that the draws are best at telling from it


@dataclass
class Verdict:
    """The trials of one course so far. `shown` is the one to draw: a drawn touch, or else the worst."""

    course: Course
    risk: float
    worst: Trial
    shown: Trial
    draws: int = 0
    touches: int = 0

    @classmethod
    def of(cls, ground: ProvingGround, course: Course, risk: float) -> "Verdict":
        """Run a course in the worst conditions."""
        trial = ground.worst_trial(course)
        return cls(course, risk, trial, trial)

    @property
    def passed(self) -> bool:
        """Whether the chance of a touch is shown to be within the risk.

        The draws are judged by Wald's likelihood ratio, which stays valid however often it is looked at.
        """
        clear = (self.draws - self.touches) * (math.log1p(-HOPED * self.risk) - math.log1p(-self.risk))
        return self.worst.ending == "clear" or clear + self.touches * math.log(HOPED) >= math.log(ODDS)

    @property
    def failed(self) -> bool:
        """Whether the draws show the chance to be above the risk."""
        return bool(self.touches) and lower_bound(self.touches, self.draws) > self.risk

    @property
    def open(self) -> bool:
        """Whether it has neither passed nor failed yet."""
        return not (self.passed or self.failed)

    @property
    def basis(self) -> str:
        """What the verdict rests on. An `undecided` test touches at worst, and had too few draws to pass."""
        return "undecided" if self.open else "draws" if self.draws else "worst conditions"

    def draw(self, ground: ProvingGround, most: float, until_work: float) -> None:
        """Run drawn trials until it is decided, there are `most` in all, or the work is used up."""
        while self.open and self.draws < most and ground.work < until_work:
            if self.draws and ground.overdue:
                break
            trial = ground.drawn_trial(self.course, self.draws)
            touched = trial.ending != "clear"
            if not self.touches and (touched or self.shown is self.worst or trial.gap < self.shown.gap):
                self.shown = trial
            self.draws, self.touches = self.draws + 1, self.touches + touched
        if not (self.passed or self.touches):
            self.shown = self.worst
