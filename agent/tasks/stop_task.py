"""The `stop` task: one reading, one speed, one stop."""

from brakelab.agent.tasks.episodes import Episode, Observation, Result
from brakelab.agent.tasks.scenarios import Scenario
from brakelab.sim import Simulator


class StopEpisode(Episode):
    """The policy sees the wall and picks one speed. The robot brakes from it as any obstacle appears."""

    def __init__(self, simulator: Simulator, scenario: Scenario, *, record: bool = False) -> None:
        super().__init__(simulator, scenario, record=record)
        if self.conditions.obstacle:
            self.stage = self.stage._replace(barrier=min(self.stage.barrier, self.conditions.obstacle[0]))

    def observe(self) -> Observation:
        """Return the one reading."""
        reading = self._read(0, self.conditions.distance) or 0.0
        return Observation(reading, 0.0, max_speed=self.world.robot.max_speed)

    def act(self, speed: float) -> Result:
        """Brake from this speed."""
        speed, barrier = self._clip(speed), self.stage.barrier
        return self._result(
            speed, barrier, self.simulator.stop(self.conditions, speed, barrier, self._record)
        )
