"""Made-up everyday driving, stepped by Euler's method. It shares no code with the fit that it tests."""

from dataclasses import dataclass

import numpy as np

from brakelab.learning.recordings.signals import Log, Signal

STEP = 0.002  # s


@dataclass(frozen=True)
class Base:
    """A lag acts `"after"` the ramp, `"before"` it, or `"within"` a loop whose output the ramp limits."""

    delay: float = 0.1
    braking: float = 1.5
    rising: float = 1.0
    reverse: float | None = None
    lag: float = 0.0
    lags: str = "after"
    gain: float = 1.0

    @property
    def latency(self):
        """What a stop costs for each m/s. A loop that saturates brakes at once, so its lag costs none."""
        return self.delay + self.lag * (self.lags == "after")

    def speeds(self, commands):
        late = np.append(np.zeros(round(self.delay / STEP)), self.gain * commands)[: len(commands)]
        share = {self.lags: STEP / (self.lag + STEP)}
        before, within, after = (share.get(each, 1.0) for each in ("before", "within", "after"))
        aim = ramp = speed = 0.0
        speeds = []
        for command in late.tolist():
            aim += before * (command - aim)
            change = within * (aim - ramp)
            limit = self.rising if change * ramp >= 0 else (ramp < 0 and self.reverse) or self.braking
            ramp += max(-limit * STEP, min(change, limit * STEP))
            speed += after * (ramp - speed)
            speeds.append(speed)
        return np.array(speeds)


def commands_of(plan, smoother=np.inf, rate=20):
    """Return the command at every step, for a plan of (seconds, speed) that a smoother ramps (m/s²)."""
    sent = [0.0]
    for seconds, speed in plan:
        for _ in range(round(seconds * rate)):
            sent.append(sent[-1] + min(max(speed - sent[-1], -smoother / rate), smoother / rate))
    return np.array(sent)[(np.arange(0, len(sent) / rate - STEP, STEP) * rate + 1e-9).astype(int)]


def recorded(commands, speeds, rng, rate=50, noise=0.005, lost=0.0, pose=None, sent=None, wander=0.0):
    """A table with the wheels, or a pose that has this noise (m). With a rate that is `sent`, a bag."""
    time = np.arange(len(commands)) * STEP

    def sampled(each, phase=0.0):
        at = (np.arange(phase, time[-1], 1 / each) / STEP + 1 - 1e-6).astype(int).clip(max=len(time) - 1)
        return at[(rng.random(len(at)) >= lost) | (at == at[0])]

    rows = sampled(rate, rng.uniform(0, 1 / rate))
    orders = sampled(sent) if sent else rows
    drift = np.interp(
        time, np.arange(0, time[-1] + 1, 0.5), rng.normal(0, wander, len(np.arange(0, time[-1] + 1, 0.5)))
    )
    speeds = speeds * (1 + drift)
    wheels = Signal(
        "wheels", time[rows], speeds[rows] + rng.normal(0, noise, len(rows)) * (abs(speeds[rows]) > 1e-4)
    )
    points = np.outer(np.cumsum(speeds)[rows] * STEP, [0.6, -0.8]) + rng.normal(0, pose or 0, (len(rows), 2))
    place = None if pose is None else Signal("mocap", time[rows], points)
    command = Signal("cmd", time[orders], commands[orders])
    return Log("log", command, wheels, place, independent=pose is not None, messages=bool(sent))


def random_log(seed, **known):
    """Return a random base, but for what is `known`, and a log of 20 to 70 s of its driving."""
    rng = np.random.default_rng(seed)
    drawn = {
        "delay": round(rng.uniform(0.02, 0.35) / STEP) * STEP,
        "braking": np.exp(rng.uniform(np.log(0.25), np.log(4))),
        "rising": rng.uniform(0.4, 2.5),
        "lag": rng.choice([0, rng.uniform(0.02, 0.3)]),
        "lags": rng.choice(["after", "after", "before", "within"]),
        "gain": rng.uniform(0.95, 1.05),
    }
    base, top, rate = Base(**drawn | known), rng.uniform(0.25, 1.5), rng.choice([10, 20, 50])
    levels = rng.choice([0, 0, 0.3, 0.6, 1, 1, -0.3], rng.integers(5, 14))
    plan = [(1, 0), (4, top), *((rng.uniform(2, 5), top * level) for level in levels), (5, 0)]
    commands = commands_of(plan, rng.choice([0.3, 0.5, 1, 2.5, np.inf]), rate)
    sensor = {
        "rate": rng.choice([10, 20, 50, 100]),
        "noise": rng.uniform(0.001, 0.03),
        "lost": rng.choice([0, rng.uniform(0, 0.2)]),
        "pose": rng.uniform(0, 0.004) if rng.random() < 0.35 else None,
        "sent": rng.choice([0, rate]),
        "wander": rng.choice([0, 0.01]),
    }
    return base, recorded(commands, base.speeds(commands), rng, **sensor)
