"""Nav2's velocity smoother: limits on a command, and on how fast it changes."""

from brakelab.common.geometry import STANDSTILL, Twist
from brakelab.ros.nav2.settings import SmootherSettings


class VelocitySmoother:
    """Turns the controller's command into one that changes gently, starting from `velocity`."""

    def __init__(self, settings: SmootherSettings, velocity: Twist = STANDSTILL) -> None:
        self.settings, self._last, self._sent = settings, velocity, velocity
        self._asked: tuple[Twist, Twist] | None = None  # the last command, and the velocity that it met

    def tick(self, command: Twist, measured: Twist) -> Twist:
        """Return the next command. Only a closed loop looks at the `measured` velocity."""
        limits = self.settings
        current = self._last if limits.feedback == "OPEN_LOOP" else measured
        if (command, current) == self._asked:
            return self._sent
        self._asked, changes, allowed = (command, current), [], []
        for axis, now in enumerate(current):
            wanted = min(max(command[axis], limits.min_velocity[axis]), limits.max_velocity[axis])
            speeds_up = abs(wanted) >= abs(now) and wanted * now >= 0
            rate = limits.max_accel[axis] if speeds_up else -limits.max_decel[axis]
            changes.append(wanted - now)
            allowed.append(rate / limits.smoothing_frequency)
        share = 1.0
        if limits.scale_velocities:  # all axes wait for the slowest, unless that one may not change at all
            pairs = zip(allowed, map(abs, changes), strict=True)
            share = min((most / change for most, change in pairs if 0 < most < change), default=1.0)
        x, y, turn = (
            now + min(max(share * change, -most), most)
            for now, change, most in zip(current, changes, allowed, strict=True)
        )
        self._last, dead = Twist(x, y, turn), limits.deadband_velocity
        self._sent = Twist(
            0.0 if abs(x) < dead[0] else x,
            0.0 if abs(y) < dead[1] else y,
            0.0 if abs(turn) < dead[2] else turn,
        )
        return self._sent
