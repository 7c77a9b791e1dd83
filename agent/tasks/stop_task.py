"""The `stop` task: one reading, one speed, one stop."""

from brakelab.agent.tasks.episodes import Result
from brakelab.agent.tasks.scenarios import Scenario
from brakelab.agent.tasks.wall_episodes import Observation, WallEpisode
from brakelab.sim import Path, Simulator
from brakelab.worlds import World


class StopEpisode(WallEpisode):
    """The policy sees the wall and picks one speed. The robot brakes from it as any obstacle appears."""

    closed_loop, batch, speed_name = False, 1000, "speed chosen"

    def __init__(self, simulator: Simulator, scenario: Scenario, *, record: bool = False) -> None:
        super().__init__(simulator, scenario, record=record)
        if self.conditions.obstacle:
            self.stage = self.stage._replace(barrier=min(self.stage.barrier, self.conditions.obstacle[0]))
        self._trace: Path | None = None

    @classmethod
    def reading_count(cls, world: World) -> int:
        """Return 1."""
        return 1

    @staticmethod
    def margin(result: Result) -> float:
        """Return the share of the room that is left. In metres, every stop in a short room ends close."""
        return result.clearance / result.free_distance

    def observe(self) -> Observation:
        """Return the one reading."""
        reading = self._read(0, self.conditions.distance) or 0.0
        return Observation(reading, 0.0, max_speed=self.world.robot.max_speed, known=dict(self.known))

    def act(self, action: float) -> Result:
        """Brake from this speed."""
        speed, barrier = self._clip(action), self.stage.barrier
        stop = self.simulator.stop(self.conditions, speed, barrier, self._record)
        self._trace = stop.trace
        self._count_incidents(barrier - stop.distance)
        return self._result(speed, barrier, stop)

    def trace(self) -> Path | None:
        """Return the stop, once it is made."""
        return self._trace
