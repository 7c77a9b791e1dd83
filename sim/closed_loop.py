"""The one closed loop on an open floor: sense, take a command, drive, and look for a touch."""

from collections.abc import Sequence

from brakelab.common.geometry import Pose, Twist
from brakelab.sim.scene.contact import Contact, Touch
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.sensors.scan import Feed, Scan
from brakelab.sim.simulator import Simulator
from brakelab.worlds import Conditions
from brakelab.worlds.schema import AT_REST, Robot

BULGE = 0.01  # m by which a path may bulge within one step. More looks for a touch needlessly often


def within_limits(robot: Robot, command: Twist) -> Twist:
    """Return the nearest command that the base accepts."""
    ahead = min(max(command.ahead, -robot.top_reverse_speed), robot.max_speed)
    sideways = min(max(command.sideways, -robot.top_sideways_speed), robot.top_sideways_speed)
    return Twist(ahead, sideways, min(max(command.turn, -robot.max_turn_rate), robot.max_turn_rate))


class ClosedLoop:
    """A robot that starts at rest among its `surroundings`. Routes, Gymnasium and the audit all run on it.

    Someone who meets it at up to the `harmless_speed` (m/s) counts among the `bumps`, and leaves the scene.
    Any gap under the `margin` (m) is in `contact.clearance` by the end of its step.
    """

    def __init__(
        self,
        simulator: Simulator,
        conditions: Conditions,
        feeds: Sequence[Feed],
        surroundings: Surroundings,
        start: Pose,
        harmless_speed: float = AT_REST,
        margin: float = 0.0,
    ) -> None:
        self.surroundings, self._feeds, self._robot = surroundings, feeds, simulator.world.robot
        self.drive = simulator.steer(conditions, pose=start)
        self.contact, self.bumps = Contact(simulator.footprint, surroundings, harmless_speed), 0
        self._margin = margin
        self._checked = self.drive.path.knots[-1]  # up to where contact has been looked for

    @property
    def odometry(self) -> Twist:
        """The robot's velocity as it measures it."""
        run = self.drive.run
        (ahead, sideways, turn), scale = run.twist, 1 + run.conditions.speed_error
        return Twist(ahead / scale, sideways / scale if run.body.holonomic else 0.0, turn)

    def sense(self) -> tuple[Scan, ...]:
        """Return the latest message of each source."""
        drive = self.drive
        return tuple(each.latest(drive.time, drive.path.poses, self.surroundings) for each in self._feeds)

    def step(self, command: Twist, until: float) -> Touch | None:
        """Drive under a command until a time (s). Return the first crash on the way, if any."""
        self.drive.send(within_limits(self._robot, command))
        self.drive.advance(until)
        return self.first_crash(surely=False)

    def first_crash(self, *, surely: bool = True) -> Touch | None:
        """Return any crash since the last look. Unless `surely`, the look waits until there can be one."""
        contact, path, then = self.contact, self.drive.path, self._checked
        now, since = path.knots[-1], then.time
        # `way` follows the body's corners, and a footprint may reach further.
        way = (now.way - then.way) * max(contact.reach / self.drive.run.body.radius, 1.0) + BULGE
        if now is then or not (surely or contact.may_touch(way + self._margin, now.time - since)):
            return None
        self._checked = now
        while (touch := contact.first(path.poses, since, now.time, way)) and touch.is_bump:
            self.bumps += 1
            self.surroundings.leaves[touch.disc] = since = touch.time
        return touch
