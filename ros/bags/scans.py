"""What a bag shows of its lidars: their angles, ranges, rate, delay and mounts."""

import math
from collections import defaultdict
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.ros.bags.messages import ODOMETRY, TREES
from brakelab.ros.bags.storage import Decoder
from brakelab.ros.descriptions.frames import Frame

SCAN = "sensor_msgs/msg/LaserScan"
WINDOWS, WINDOW = 10, 10 * 10**9  # stretches of so many ns are read: more catch rarer stalls, and take longer
SLOW_END = 0.99  # share of the scans that are no later than stated. The rest allow for a recorder's own stall
BEARINGS = 720  # into which the beams are sorted, from straight ahead to the left
FARTHEST = 1000.0  # m, for a lidar that states no limit
OLDEST = 10.0  # s. A scan that seems older, or that arrives before its stamp, was stamped by another clock


class ScanTopic(NamedTuple):
    """A lidar's `beams`, which span a `view` about a `middle` angle (rad), and read within a `range` (m).

    At the slow end, scans come each `period` s and are `age` s old. Unless they are `timed` by the recorder's
    clock, that is only the least age. `mounts` has its frame within each that it is fixed to. The `namespace`
    is the robot's, if the topic shares one with the odometry.
    """

    topic: str
    beams: int
    view: float
    middle: float
    range: list[float]
    period: float
    age: float
    timed: bool
    mounts: dict[str, Frame]
    longest: Floats  # m that it ever read in each of the `BEARINGS`, or NaN where it has no beam
    namespace: str = ""

    @staticmethod
    def worst(topics: "list[ScanTopic]") -> "ScanTopic":
        """Return the narrowest of several recordings of one topic, as slow and as late as any."""
        return min(topics, key=lambda each: (each.view, each.beams))._replace(
            range=[max(each.range[0] for each in topics), min(each.range[1] for each in topics)],
            period=max(each.period for each in topics),
            age=max(each.age for each in topics),
            timed=all(each.timed for each in topics),
            longest=np.fmax.reduce([each.longest for each in topics]),
            mounts=max((each.mounts for each in topics), key=len),
        )


def read_scans(reader: Any, decode: Decoder) -> list[ScanTopic]:
    """Describe each topic of scans in what `open_storage` yields, from stretches spread over the bag."""
    if not (topics := [each for each in reader.connections if each.msgtype == SCAN and each.msgcount]):
        return []
    wanted = topics + [each for each in reader.connections if each.msgtype == ODOMETRY]
    step = max(reader.duration // WINDOWS + 1, WINDOW)
    rows, frames = defaultdict(list), {}
    longest = {each.topic: np.full(BEARINGS, np.nan) for each in topics}
    for start in range(reader.start_time, reader.end_time, step):
        stretch = start * (step > WINDOW)  # those of a short bag join up
        for connection, recorded, data in reader.messages(wanted, start, start + WINDOW):
            message, name = decode(data, connection.msgtype), connection.topic
            stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
            row = [
                stretch,
                (recorded - reader.start_time) / 1e9,
                (recorded - stamp) / 1e9 if stamp else np.nan,
            ]
            if connection.msgtype == SCAN:
                frames[name], gaps = message.header.frame_id.lstrip("/"), len(message.ranges) - 1
                row += [message.angle_min, message.angle_increment * gaps, gaps, message.range_min]
                row += [message.range_max, abs(message.time_increment) * gaps]
                turns = (
                    np.nan_to_num(message.angle_min + message.angle_increment * np.arange(gaps + 1))
                    / math.tau
                )
                np.fmax.at(
                    longest[name],
                    (turns * BEARINGS).round().astype(int) % BEARINGS,
                    np.fmax(message.ranges, 0),
                )
            rows[name if connection.msgtype == SCAN else ODOMETRY].append(row)
    odometry, links = np.reshape(rows[ODOMETRY], (-1, 3)), _static_links(reader, decode)
    spaces = [f"/{each.topic.strip('/').partition('/')[0]}/" for each in wanted[len(topics) :]]
    return [
        _describe(name, np.reshape(rows[name], (-1, 9)), odometry)._replace(
            mounts=_mounts(frames[name], links),
            longest=longest[name],
            namespace=next(filter(name.startswith, spaces), ""),
        )
        for name in dict.fromkeys(each.topic for each in topics)
    ]


def _describe(topic: str, rows: Floats, odometry: Floats) -> ScanTopic:
    """Sum up a topic's scans by the worst of each thing. The odometry's lags show the clocks' offset."""
    stretch, recorded, lag, first, span, gaps, nearest, farthest, sweep = rows.T
    if not (periods := np.diff(recorded)[np.diff(stretch) == 0]).any():
        raise InputError(f"'{topic}' has too few scans to show their rate. Record it for longer.")
    if not np.all((gaps > 0) & (abs(span) > 0) & np.isfinite(first + span) & (farthest > nearest.max())):
        raise InputError(f"'{topic}' has scans without beams, angles or range limits, which Nav2 cannot use.")
    narrowest, spacing = abs(span).argmin(), float(abs(span / gaps).max())
    view = float(abs(span[narrowest]))
    view = math.tau if view + 1.5 * spacing > math.tau else view
    beams = int(view / spacing + 0.01) + (view < math.tau)
    # A scan that is held up is as late as its age says, so the stamps' gaps count where there are any.
    stamped = np.diff(recorded - lag)[np.diff(stretch) == 0]
    ticks = bool(np.all(np.isfinite(lag)) and np.median(stamped) > 1e-6)
    period = _slow_end(stamped if ticks else periods)
    age, timed = _age(recorded, lag, odometry, period) if ticks else (period, False)
    middle = math.remainder(first[narrowest] + span[narrowest] / 2, math.tau) * (view < math.tau)
    limits = [nearest.max(), min(farthest.min(), FARTHEST)]
    age = max(age, min(float(np.nan_to_num(sweep).max()), period))  # the first beam waits for the last
    return ScanTopic(
        topic, beams, view, middle, np.round(limits, 6).tolist(), period, age, timed, {}, np.empty(0)
    )


def _age(recorded: Floats, lag: Floats, odometry: Floats, period: float) -> tuple[float, bool]:
    """Return the slow end of the scans' `lag` behind their stamps, and whether one clock measured it."""
    _, then, odometry_lag = odometry[abs(odometry[:, 2] - np.median(lag)) < OLDEST].T
    if min(lag.min(), np.median(odometry_lag) if len(then) else 0) >= 0 and np.median(lag) < OLDEST:
        return _slow_end(lag), True
    # A simulation's clock also runs at its own pace. The promptest message then stands for no lag at all.
    pace = np.polyfit(recorded, lag - lag[0], 1)[0] if abs(np.median(lag)) > OLDEST else 0.0
    lag, odometry_lag = lag - pace * recorded, odometry_lag - pace * then
    return _slow_end(lag) - min(lag.min() - period, odometry_lag.min(initial=np.inf)), False


def _slow_end(seconds: Floats) -> float:
    return round(float(np.quantile(seconds, SLOW_END, method="higher")), 6)


def _static_links(reader: Any, decode: Decoder) -> dict[str, Any]:
    """Return the fixed transforms by child frame."""
    static = [each for each in reader.connections if each.msgtype in TREES and each.topic.endswith("_static")]
    # Asked for one more than there are, the storage would search to the bag's end.
    messages = islice(reader.messages(static), sum(each.msgcount for each in static))
    links = (link for _, _, data in messages for link in decode(data, TREES[0]).transforms)
    return {link.child_frame_id.lstrip("/"): link for link in links}


def _mounts(name: str, links: dict[str, Any]) -> dict[str, Frame]:
    from scipy.spatial.transform import Rotation

    frame, found = Frame(np.zeros(3), np.eye(3)), dict[str, Frame]()
    while (link := links.get(name)) and (name := link.header.frame_id.lstrip("/")) not in found:
        shift, turn = link.transform.translation, link.transform.rotation
        rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
        parent = Frame(np.array([shift.x, shift.y, shift.z]), rotation)
        found[name] = frame = Frame(parent.place(frame.position), rotation @ frame.rotation)
    return found
