"""Put the messages of several topics on one clock: that of the robot's header stamps."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.learning.recordings.signals import Signal
from brakelab.ros.bags.messages import Times

# Stamps that are further than this ahead of their arrival, or behind it, come from another machine's clock.
MOST_AHEAD, MOST_BEHIND = 0.25, 1.0  # s
# Topics whose stamps trail their recording alike, to within this share, are taken to share a clock.
# A larger share misses more clock errors, and a smaller one charges more sound logs for a slow network.
ALIKE = 0.2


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

    def error(self, command: Times, motion: Times, zero: float) -> Signal:
        """Return how much earlier (s) a command may have come than `read` says, against the time from `zero`.

        A stamp that trails its recording may be of a message that was held up, or from a clock that is
        behind. The longest stop has the command at the earlier of its times, and the motion at the later.
        """
        time, arrived, sent = self.read(motion), self.arrivals(motion), self.read(command)
        known = np.flatnonzero(~np.isnan(sent))
        known = known[np.argsort(sent[known])]
        # These lags come on top of that of the topic which sets this clock.
        motion_lag, common_lag = arrived - time, motion.recorded - arrived
        command_lag, command_shift = (
            np.interp(time, sent[known], each[known])
            for each in (self.arrivals(command) - sent, sent - command.stamped)
        )
        held_up = common_lag + np.maximum(command_lag, 0)
        one_clock = np.isclose(common_lag + motion_lag, held_up, rtol=ALIKE)
        errors = motion_lag - command_lag + np.where(one_clock, 0, held_up.clip(0, MOST_BEHIND))
        # If this clock is the wrong one, `read` ignored two sound stamps, so allow for what they say too.
        by_stamps = command_shift - (time - motion.stamped)
        errors = np.maximum(errors, np.where(by_stamps < MOST_AHEAD, by_stamps, 0))
        order = np.argsort(time)
        return Signal("clock error", time[order] - zero, errors[order])
