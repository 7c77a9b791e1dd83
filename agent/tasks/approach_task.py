"""The `approach` task: drive from rest in closed loop, and park at the wall."""

import math
from collections import deque

from brakelab.agent.tasks.episodes import Result
from brakelab.agent.tasks.scenarios import Scenario
from brakelab.agent.tasks.wall_episodes import Observation, WallEpisode
from brakelab.sim import Path, Simulator, Stop
from brakelab.sim.robot.run_state import Outcome
from brakelab.sim.robot.state import INSTANT
from brakelab.worlds import World
from brakelab.worlds.stage import Stage


class ApproachEpisode(WallEpisode):
    """The robot starts at rest, and the policy steers its speed until it parks near the wall."""

    batch = 100

    def __init__(self, simulator: Simulator, scenario: Scenario, *, record: bool = False) -> None:
        super().__init__(simulator, scenario, record=record)
        if self.conditions.obstacle and sum(self.conditions.obstacle) < self.stage.barrier:
            self.stage = Stage(self.conditions, sum(self.conditions.obstacle), self.conditions.obstacle[1])
        self._drive = simulator.start(self.conditions, 0.0, self.stage.barrier, record=record)
        self.run = self._drive.controller.run
        self._ticks, self._next_reading = 0, 1
        # (when taken, value) of the latest reading delivered, then of those still on their way
        self._readings = deque([(0.0, self._read(0, self._visible_gap()) or 0.0)])

    @classmethod
    def reading_count(cls, world: World) -> int:
        """Return how many readings fit into the time limit."""
        return math.floor(world.task.time_limit * world.sensor.rate) + 2

    def observe(self) -> Observation:
        """Return the latest reading that has arrived, and the speeds."""
        now, readings = self._ticks / self.world.task.control_rate, self._readings
        while len(readings) > 1 and readings[1][0] + self.world.sensor.delay <= now + INSTANT:
            readings.popleft()
        (taken, distance), speeds, scale = readings[0], self.run.state.speeds, 1 + self.conditions.speed_error
        tyres = [tyre for axle, tyre in zip(self.run.body.axles, speeds.tyres, strict=True) if axle.braked]
        return Observation(
            distance,
            max(speeds.forward, 0.0) / scale,
            now,
            max(now - taken, 0.0),
            self.world.robot.max_speed,
            sum(tyres) / len(tyres) / scale,
            dict(self.known),
            "approach",
        )

    def act(self, action: float) -> Result | None:
        """Drive for one control period. A crawl near the wall parks: the robot brakes to rest, or crashes."""
        command = self._clip(action)
        crawls = max(command, self._drive.speed) <= self._parking_speed
        parks = crawls and self._visible_gap() <= self.world.task.near
        while (result := self._tick(0.0 if parks else command)) is None and parks:
            pass
        return result

    def _tick(self, command: float) -> Result | None:
        run, task = self.run, self.world.task
        self._drive.command(command)
        self._ticks += 1
        until = min(self._ticks / task.control_rate, task.time_limit)
        while (taken := self._next_reading / self.world.sensor.rate) <= until + INSTANT:
            self._drive.advance(taken)
            if (reading := self._read(self._next_reading, self._visible_gap())) is not None:
                self._readings.append((taken, reading))
            self._next_reading += 1
        self._drive.advance(until)
        self.progress = run.state.position / self.stage.barrier
        self._count_incidents(self._visible_gap())

        arrived = self._drive.parked and self._visible_gap() <= task.near
        if not (run.accident or arrived or until == task.time_limit):
            return None
        outcome: Outcome = run.accident or ("safe" if arrived else "timeout")
        return self._result(
            max(run.state.position, 0.0) / run.time, self.conditions.distance, Stop.of(run, outcome)
        )

    def trace(self) -> Path | None:
        """Return the drive so far."""
        return self.run.trace

    def _visible_gap(self) -> float:
        return self.stage.free_distance(self.run.state.position)
