"""Stops with the value that the robot knew at each, and the makings of a bound from some of them."""

from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Floats, Mask
from brakelab.learning.bound.estimate import Estimate, speed_grid
from brakelab.learning.bound.limits import Limits
from brakelab.learning.bound.proof_or_estimate import limits_at
from brakelab.learning.bound.tail_summary import TailSummary, top_tilt
from brakelab.learning.stops.evidence import Evidence
from brakelab.learning.stops.measured import MIN_SPEED


@dataclass(frozen=True, eq=False)
class KnownStops:
    """Stops in order of speed (m/s). `distance` (m) is inf for one that never ended.

    A stop may exceed its reading by `rounding` (m). `evidence` is that of the whole table.
    """

    value: Floats
    speed: Floats
    distance: Floats
    tilt: Floats | None
    rounding: float
    evidence: Evidence

    def __len__(self) -> int:
        return len(self.speed)

    @property
    def ended(self) -> Mask:
        """Which stops ended."""
        return np.isfinite(self.distance)

    @property
    def gives_bound(self) -> bool:
        """Whether stops ended from two different speeds, within those that the evidence covers."""
        speed = self.speed[self.ended]
        covered = len(speed) and speed[0] < self.evidence.speed_high and speed[-1] > self.evidence.speed_low
        return bool(covered and np.ptp(speed) > 1e-9 * speed[-1] + MIN_SPEED)

    def where(self, chosen: Mask) -> "KnownStops":
        """Return some of the stops."""
        tilt = None if self.tilt is None else self.tilt[chosen]
        return replace(
            self,
            value=self.value[chosen],
            speed=self.speed[chosen],
            distance=self.distance[chosen],
            tilt=tilt,
        )

    def at(self, value: float) -> "KnownStops":
        """Return the stops of one value. They get their share of a calibrated world's real stops."""
        stops, evidence = self.where(self.value == value), self.evidence
        if evidence.calibrated:
            evidence = replace(evidence, count=evidence.count * len(stops) // len(self))
        return replace(stops, evidence=evidence)


@dataclass(frozen=True)
class SpeedBound:
    """The makings of a bound for stops that differ in speed alone, with its `share` of the significance."""

    evidence: Evidence
    estimate: Estimate
    tails: TailSummary
    share: float

    def __post_init__(self) -> None:
        if not 0 < self.share <= 1:
            raise ValueError("the share of the significance is impossible")

    @classmethod
    def of(cls, stops: KnownStops, share: float) -> "SpeedBound":
        """Summarise stops that are enough for a bound."""
        speed, ended, evidence = stops.speed, stops.ended, stops.evidence
        low = max(float(speed[speed >= MIN_SPEED][0]), evidence.speed_low)
        grid = speed_grid(low, min(float(speed[-1]), evidence.speed_high))
        estimate = Estimate.of(speed[ended], stops.distance[ended], grid, evidence.count)
        tails = TailSummary.of(speed, stops.distance, top_tilt(speed, stops.tilt), stops.rounding)
        return cls(evidence, estimate, tails, share)

    def limits(self, risk: float, *, gradual: bool) -> Limits:
        """Return the proof, or else the estimate."""
        return limits_at(risk, self.tails, self.estimate, self.evidence, gradual=gradual, share=self.share)
