"""Follows a stream of speed commands, through the same brake and tyres as a measured stop."""

from collections import deque

from brakelab.sim.motion import accelerate, brake, hold
from brakelab.sim.run import INSTANT, REST, Run

ON_SPEED = 1e-5  # m/s


class Drive:
    """A command takes effect after the brake's latency. Meanwhile the robot speeds up no further than it."""

    def __init__(self, run: Run, timestep: float | None) -> None:
        self.run, self._timestep = run, timestep
        self._commands = deque([(0.0, 0.0)])  # (when it takes effect, true speed); the first is in force

    def command(self, speed: float) -> None:
        """Ask for a speed in m/s, from now on."""
        conditions = self.run.conditions
        true_speed = speed * (1 + conditions.speed_error) if speed > REST else 0.0
        if true_speed != self._commands[-1][1]:
            self._commands.append((self.run.time + conditions.latency, true_speed))

    @property
    def parked(self) -> bool:
        """Whether the robot is at rest and told to stay so."""
        return self.run.speeds[0] == 0 and self._commands[-1][1] == 0

    def advance(self, until: float) -> None:
        """Simulate up to a time, or to an accident."""
        run, commands = self.run, self._commands
        while run.time < until - INSTANT and not run.accident:
            while len(commands) > 1 and commands[1][0] <= run.time + INSTANT:
                commands.popleft()
            end = min(until, commands[1][0]) if len(commands) > 1 else until
            in_force, ceiling = commands[0][1], min(speed for _, speed in commands)
            if run.speeds[0] > in_force + ON_SPEED or (in_force == 0 and not run.level):
                brake(run, in_force, end, self._timestep)
            elif run.speeds[0] < ceiling - ON_SPEED and ceiling > 0:
                accelerate(run, ceiling, end, self._timestep)
            else:
                hold(run, end, self._timestep)
