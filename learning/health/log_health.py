"""What one log shows of a robot's delay and brake."""

from dataclasses import asdict, dataclass, field, replace
from math import inf
from typing import Any

from brakelab.learning.health.axes import axes_of
from brakelab.learning.health.intervals import AxisFit
from brakelab.learning.health.troubles import troubles
from brakelab.learning.health.zero_commands import coasting, fastest_zero
from brakelab.learning.logs.flaws import HARDEST_BRAKING
from brakelab.learning.logs.instruments import Sensors
from brakelab.learning.logs.tracks import GRAVITY
from brakelab.learning.recordings.signals import Log

# The axis of each motion, and the signs of its speed.
MOTIONS = {
    "ahead": ("ahead", (1,)),
    "reverse": ("ahead", (-1,)),
    "turn": ("turn", (1, -1)),
    "sideways": ("sideways", (1, -1)),
}
NEAR_TOP = 0.9  # of the fastest slowdown's speed: those from a lower one say too little of a stop from there
ECHO = "The odometry only echoes the command, so it measures nothing. Log the encoders, or a tracker's pose."
LATE = "The robot moves before its command, so the commands were recorded late. Stamp them, or record on it."
LOCKS = "It seems to stop harder than tyres grip: the wheels locked, the pose froze, or a unit is wrong."
WHEELS = "Wheels alone cannot show a skid: the robot may have slid on while they slowed."


@dataclass(frozen=True)
class Braking:
    """The `latency` (s) of one motion with its ends, and its deceleration (m/s² or rad/s²).

    The robot has shown at least the `deceleration`, and at least `deceleration_at_speed` from its fastest
    `speed`. They are None if it showed none. `deceleration_high` is None if it kept up with every command.
    """

    latency: float
    latency_low: float
    latency_high: float
    deceleration: float | None
    deceleration_high: float | None
    speed: float | None
    deceleration_at_speed: float | None
    slowdowns: int


@dataclass
class LogHealth:
    """The braking in each of the `motions`, and the troubles (`findings`) of a log that begins at `start`.

    `zero_speed` is the highest speed ahead (m/s) from which a zero command stopped it.
    `worse` says where the robot was worse than a world allows, and `error` why the log could not be read.
    """

    log: str
    start: float = 0.0
    source: str | None = None  # "pose", or "wheels" if the motion may depend on them
    motions: dict[str, Braking] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    worse: list[str] = field(default_factory=list)
    error: str | None = None
    zero_speed: float = 0.0

    def summary(self) -> dict[str, Any]:
        """Return plain data, with the first motion's `latency` and the `deceleration` ahead at the top."""
        first, ahead = next(iter(self.motions.values()), None), self.motions.get("ahead")
        return {"latency": first and first.latency, "deceleration": ahead and ahead.deceleration} | asdict(
            self
        )


def examine(log: Log) -> tuple[LogHealth, dict[str, AxisFit]]:
    """Return what a log shows, and the fit of each axis that measures the robot."""
    sensors = Sensors(log)
    health, axes = LogHealth(log.name, log.start, "pose" if log.independent else "wheels"), axes_of(sensors)
    health.findings += [ECHO] * sensors.echoes_command
    fits = {name: AxisFit(axis) for name, axis in axes.items() if log.independent or not health.findings}
    for name in [name for name, fit in fits.items() if not fit.is_telling]:
        health.notes.append(f"The motion '{name}' changes too little, or hardly follows its command.")
        del fits[name]
    if any(fit.latency()[1] < 0 for fit in fits.values()):
        fits, health.findings = {}, [*health.findings, LATE]
    health.findings += troubles(log, fits, axes)
    for motion, (name, ways) in MOTIONS.items():
        if name in fits and set(ways) & set(fits[name].ways):
            grip = inf if name == "turn" else HARDEST_BRAKING if log.independent else GRAVITY / 2
            braking = _braking(fits[name], ways)
            if (braking.deceleration or 0) < grip:
                health.motions[motion] = braking
            elif LOCKS not in health.findings:
                health.findings.append(LOCKS)
    if "ahead" in fits:
        _judge_zeros(health, log, fits["ahead"])
    ahead, back = health.motions.get("ahead"), health.motions.get("reverse")
    if ahead and back and (back.deceleration_high or inf) < (ahead.deceleration or 0):
        health.findings.append(
            f"The brake is weaker in reverse: at most {back.deceleration_high:.2f} m/s², against at least "
            f"{ahead.deceleration:.2f} ahead. Size the rear zone for that."
        )
    if not any(each.deceleration for each in health.motions.values()):
        health.notes.append("It shows no braking that can be measured, so it tells too little of the brake.")
    elif not log.independent:
        health.notes.append(WHEELS)
    return health, fits


def _judge_zeros(health: LogHealth, log: Log, fit: AxisFit) -> None:
    """Credit a base that coasts on a zero with no more than that, since a zero is what stops it."""
    health.zero_speed = fastest_zero(log, fit.axis)
    ways = {way: health.motions.get(motion) for way, motion in ((1, "ahead"), (-1, "reverse"))}
    shown = {way: each.deceleration for way, each in ways.items() if each and each.deceleration}
    if not (found := coasting(log, fit, shown)):
        return
    health.findings.append(
        f"The base seems to coast on a zero command: at {log.start + found.time:.1f} s it slowed at only "
        f"{found.deceleration:.2f} m/s². Make it brake on a zero, or size the zones for that."
    )
    for motion, each in health.motions.items():
        most = 0.0 if motion == "turn" else found.deceleration  # how it coasts in a turn is not known
        health.motions[motion] = replace(
            each,
            deceleration=min(each.deceleration or 0, most) or None,
            deceleration_at_speed=min(each.deceleration_at_speed or 0, most) or None,
            deceleration_high=most or None,
        )


def _braking(fit: AxisFit, ways: tuple[int, ...]) -> Braking:
    slowdowns = [each for each in fit.slowdowns if each.way in ways]
    speed = max((float(each.speed) for each in slowdowns), default=0.0)
    at_speed = fit.shown([each for each in slowdowns if each.speed >= NEAR_TOP * speed])
    shown, hardest = max(fit.shown(slowdowns), at_speed), min(map(fit.hardest, ways))
    best, low, high = (max(each, 0.0) for each in (fit.response.latency, fit.latency()[0], fit.latest))
    brake = min(shown, hardest) or None, None if hardest == inf else hardest
    return Braking(best, low, high, *brake, speed or None, min(at_speed, hardest) or None, len(slowdowns))
