"""Put the messages of several topics on one clock: that of the robot's header stamps."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError

# Stamps that are further than this ahead of their arrival, or behind it, come from another machine's clock.
MOST_AHEAD, MOST_BEHIND = 0.25, 1.0  # s


@dataclass(frozen=True)
class Times:
    """When each message was recorded and stamped, in seconds from any origin. A missing stamp is NaN."""

    recorded: Floats
    stamped: Floats

    @property
    def has_stamps(self) -> bool:
        """Whether the publisher filled the stamps in, and not with a constant."""
        known = self.stamped[~np.isnan(self.stamped)]
        return bool(known.size and np.ptp(known))

    def without_stale_stamps(self) -> "Times":
        """Forget each stamp that repeats the one before, as when a relay keeps an old header."""
        stale = np.diff(self.stamped, prepend=np.nan) == 0
        return Times(self.recorded, np.where(stale, np.nan, self.stamped))


@dataclass(frozen=True)
class Clock:
    """The robot's time (s) at some moments of the recorder's."""

    recorded: Floats
    stamped: Floats

    @classmethod
    def of(cls, topics: Iterable[Times]) -> "Clock":
        """Follow the first topic that has stamps, or else the recorder."""
        for times in topics:
            if times.has_stamps:
                known = ~np.isnan(times.stamped + times.recorded)
                latest = np.maximum.accumulate(times.stamped[known])
                if (back := (latest - times.stamped[known]).max()) > MOST_BEHIND:
                    raise InputError(
                        f"The header stamps run backward by {back:.3g} s, as when a simulation is reset. "
                        "Split the log there."
                    )
                return cls(np.maximum.accumulate(times.recorded[known]), latest)
        return cls(np.zeros(1), np.zeros(1))

    def arrivals(self, times: Times) -> Floats:
        """Return what the robot's clock showed when each message was recorded."""
        return np.asarray(
            times.recorded + np.interp(times.recorded, self.recorded, self.stamped - self.recorded)
        )

    def read(self, times: Times) -> Floats:
        """Return each message's time: its stamp, or its arrival where it has none."""
        arrivals = self.arrivals(times)
        if not times.has_stamps:
            return arrivals
        delay = float(np.nanmedian(arrivals - times.stamped))
        if not -MOST_AHEAD <= delay <= MOST_BEHIND:
            return arrivals
        return np.where(np.isnan(times.stamped), arrivals - max(delay, 0.0), times.stamped)
