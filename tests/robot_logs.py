"""Logs of stops whose distance is known in closed form."""

from dataclasses import dataclass

import numpy as np

from brakelab.learning.recordings.signals import Log, Signal


@dataclass
class Run:
    """Steady speed until `brake_at`, then a delay, then steady braking. Locked wheels read zero."""

    speed: float = 1.5
    braking: float = 2.0
    latency: float = 0.1
    brake_at: float = 2.013
    locked: bool = False

    @property
    def distance(self):
        return self.speed * self.latency + self.speed**2 / (2 * self.braking)

    @property
    def stop_time(self):
        return self.latency + self.speed / self.braking

    def times(self, rate=50, after=2.0):
        return np.arange(0, self.brake_at + self.stop_time + after, 1 / rate)

    def command(self, time):
        return np.where(time < self.brake_at, self.speed, 0.0)

    def wheels(self, time):
        slowing = time - self.brake_at - self.latency
        if self.locked:
            return np.where(slowing < 0, self.speed, 0.0)
        return np.clip(self.speed - self.braking * slowing, 0, self.speed)

    def position(self, time):
        bites = self.brake_at + self.latency
        slowing = np.clip(time - bites, 0, self.speed / self.braking)
        return self.speed * (np.minimum(time, bites) + slowing) - self.braking * slowing**2 / 2

    def pose(self, time):
        return np.outer(self.position(time), [-0.6, 0.8]) + np.array([3.0, -7.0])


@dataclass
class Turn:
    """A steady turn until `brake_at`, then a delay. Speed and turn rate then fall evenly, in `takes`."""

    speed: float = 1.0
    turn_rate: float = 0.8
    takes: tuple[float, float] = (0.8, 0.8)
    latency: float = 0.1
    brake_at: float = 2.01
    start: tuple[complex, float] = (3 - 7j, 2.5)

    @property
    def distance(self):
        return abs(self.speed) * (self.latency + self.takes[0] / 2)

    @property
    def end(self):
        """The pose at rest, in the robot's frame at the command."""
        (place, rest), (heading, last) = self.poses(np.array([self.brake_at, 6]))
        moved = (rest - place) * np.exp(-1j * heading)
        return moved.real, moved.imag, last - heading

    def rates(self, time):
        left = 1 - (time - self.brake_at - self.latency) / np.array(self.takes)[:, None]
        return np.clip(left, 0, 1) * [[self.speed], [self.turn_rate]]

    def commands(self, time):
        return np.outer([self.speed, self.turn_rate], time < self.brake_at - 1e-9)

    def poses(self, time):
        """Return places (x + iy) and headings, by steps of 1 ms."""
        ticks = np.arange(6001) / 1000
        speed, turn = self.rates(ticks[1:] - 0.0005) / 1000
        heading = self.start[1] + np.append(0, np.cumsum(turn))
        place = self.start[0] + np.append(0, np.cumsum(speed * np.exp(1j * (heading[1:] - turn / 2))))
        return np.interp(time, ticks, place), np.interp(time, ticks, heading)


def log_of(time, command, wheels=None, pose=None, independent=True, **others):
    def signal(name, values):
        return None if values is None else Signal.from_readings(name, time, values)

    signals = signal("command", command), signal("wheels", wheels), signal("pose", pose)
    return Log(
        "log",
        *signals,
        independent=independent and pose is not None,
        **{name: signal(name, values) for name, values in others.items()},
    )
