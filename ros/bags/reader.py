"""Read some topics of a bag, and the links of its tree of frames."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Collection
from operator import attrgetter
from struct import Struct
from typing import Any

import numpy as np

from brakelab.common.errors import InputError
from brakelab.ros.bags.frames import LOCATING, Link, link_name
from brakelab.ros.bags.messages import BOOL, ODOMETRY, TRANSFORM, TREES, Messages, Times, fields
from brakelab.ros.bags.storage import Decoder

# In ROS 1 and 2 alike, odometry has its stamp after four bytes, and ends in its pose and its twist.
STAMP, BODY = Struct("<4xiI"), Struct("<7d 288x 2d 24x d 288x")


class Bag:
    """The topics in what `open_storage` yields. Their times count from `origin` (s)."""

    def __init__(self, reader: Any, decode: Decoder) -> None:
        self._reader, self._decode = reader, decode
        self.origin: int = reader.start_time // 10**9
        self.types = {name: topic.msgtype or "" for name, topic in reader.topics.items() if topic.msgcount}
        self.base_frames: dict[str, str] = {}  # by topic of odometry: the frame that it says it moves
        self._numbers: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._links: dict[Link, array[float]] = defaultdict(lambda: array("d"))

    def load(self, names: Collection[str | None], most: int) -> None:
        """Read topics of up to `most` messages in one pass, since each pass unpacks the cameras' too."""
        topics = {name: topic for name, topic in self._reader.topics.items() if name in names}
        for name, topic in topics.items():
            if topic.msgcount > most:
                raise InputError(f"'{name}' has {topic.msgcount:,} messages, past {most:,}. Split the bag.")
        rows = {kind: attrgetter(*fields(kind)) for kind in (TRANSFORM, *self.types.values())}
        connections = [each for topic in topics.values() for each in topic.connections]
        plain: dict[str, int] = {}  # by topic: the size of odometry that `_unpacked` was seen to read rightly
        for connection, recorded, data in self._reader.messages(connections):
            name, kind, time = connection.topic, connection.msgtype, (recorded - self.origin * 10**9) / 1e9
            if plain.get(name) == len(data):
                self._numbers[name].extend((time, *self._unpacked(data)))
            elif kind not in TREES:
                message = self._decode(data, kind)
                row = [message.data] if kind == BOOL else rows[kind](message)
                self._numbers[name].extend((time, self._stamp(message), *row))
                if kind == ODOMETRY:
                    self.base_frames.setdefault(name, message.child_frame_id.lstrip("/"))
                    if self._unpacked(data) == (self._stamp(message), *row) and any(row[:3]):
                        plain[name] = len(data)
            elif LOCATING.search(data):
                for each in self._decode(data, TREES[0]).transforms:
                    link = each.header.frame_id.lstrip("/"), each.child_frame_id.lstrip("/")
                    self._links[link].extend((time, self._stamp(each), *rows[TRANSFORM](each)))

    def topic(self, name: str) -> Messages:
        """Return a topic that was loaded."""
        return _collect(name, self.types[name], self._numbers[name])

    def links(self, name: str) -> dict[Link, Messages]:
        """Return the links in the tree of frames that was loaded from the topic `name`."""
        return {
            link: _collect(f"{name} ({link_name(link)})", TRANSFORM, numbers)
            for link, numbers in self._links.items()
        }

    def _unpacked(self, data: bytes) -> tuple[float, ...]:
        """Return the stamp and the row of odometry, ten times as fast as decoding all of the message."""
        (sec, nanosec), body = STAMP.unpack_from(data), BODY.unpack(data[-BODY.size :])
        return sec - self.origin + nanosec / 1e9 if sec or nanosec else np.nan, *body[7:], *body[:7]

    def _stamp(self, message: Any) -> float:
        stamp = message.header.stamp if hasattr(message, "header") else None
        if stamp and (stamp.sec or stamp.nanosec):
            return float(stamp.sec - self.origin + stamp.nanosec / 1e9)
        return np.nan


def _collect(name: str, kind: str, numbers: array[float]) -> Messages:
    rows = np.frombuffer(numbers).reshape(-1, 2 + len(fields(kind)))
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    return Messages(name, kind, Times(rows[:, 0], rows[:, 1]), rows[:, 2:])
