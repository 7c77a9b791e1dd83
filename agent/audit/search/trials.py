"""One run on the closed loop, with Nav2 between the controller's commands and the base."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from brakelab.common.geometry import Pose, Twist
from brakelab.ros.nav2.chain import Nav2Chain
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.sim.closed_loop import ClosedLoop
from brakelab.sim.scene.contact import Touch

LONGEST_TRIAL = 60.0  # s. A piece that takes longer to reach is tried from nearer by
# Once the commands stand, a trial ends if the robot comes no nearer by so much (m) in so long (s). A robot
# before an approach zone creeps for ever, and one that swings its tail may take a second to come round.
CREEP, PATIENCE = 0.001, 1.2
Ending = Literal["clear", "touch", "tipped"]


class Order(NamedTuple):
    """What the controller asks for from a `time` (s) on."""

    time: float
    command: Twist


class Tick(NamedTuple):
    """One tick: the robot's pose and true twist, the smoother's command, and what the monitor made of it."""

    time: float
    pose: Pose
    twist: Twist
    smoothed: Twist
    command: Twist
    zone: str | None  # that changed the command


@dataclass
class Trial:
    """A robot that starts at rest, and is given some `orders`. The last two recur in any `cycle` (s)."""

    loop: ClosedLoop
    setup: Nav2Setup
    orders: list[Order]
    cycle: float = 0.0
    ticks: list[Tick] = field(default_factory=list)
    touch: Touch | None = None

    def __post_init__(self) -> None:
        self._chain = Nav2Chain(self.setup)

    @property
    def ending(self) -> Ending:
        """How it has gone so far."""
        return "touch" if self.touch else "tipped" if self.loop.drive.tipped else "clear"

    def drive(self, until: float) -> None:
        """Go on up to a time (s), or to an accident."""
        loop, drive, chain, period = self.loop, self.loop.drive, self._chain, self.setup.period
        while drive.time < until - period / 2 and self.ending == "clear":
            time = len(self.ticks) * period
            while self.cycle and self.orders[-1].time < time:
                self.orders.append(Order(self.orders[-2].time + self.cycle, self.orders[-2].command))
            wanted = next(order.command for order in reversed(self.orders) if order.time < time + period / 2)
            scans = {scan.topic: scan for scan in loop.sense()}
            command = chain.step(time, wanted, drive.pose, loop.odometry, scans)
            self.ticks.append(
                Tick(time, drive.pose, drive.run.twist, chain.smoothed, command, chain.monitor.acting)
            )
            self.touch = loop.step(command, time + period)
        self.touch = self.touch or loop.first_crash()

    def finish(self, piece: complex) -> None:
        """Go on until the last order has been given, and the robot comes no nearer to a piece."""
        drive, before = self.loop.drive, (math.inf, math.inf)
        self.drive(last := self.orders[-1].time)
        while self.ending == "clear" and drive.time < last + LONGEST_TRIAL:
            now = self.loop.contact.clearance, abs(drive.pose.place - piece)
            settled = len(self.ticks) > 1 and self.ticks[-1].smoothed == self.ticks[-2].smoothed
            if (
                now[0] > before[0] - CREEP
                and now[1] > before[1] - CREEP
                and (settled or drive.time > 10 * PATIENCE)
            ):
                break
            before = now[0], min(now[1], before[1])
            self.drive(drive.time + max(PATIENCE, self.setup.period))
            if (
                drive.parked and self.ticks[-1][1:] == self.ticks[-2][1:] and not self.cycle
            ):  # nothing will change
                break


def last_passed(trial: Trial) -> Tick | None:
    """Return the last tick at which the monitor let the robot move."""
    return next((tick for tick in reversed(trial.ticks) if any(tick.command)), None)
