"""Plain fixed steps: the reference that leaps and strides are held to."""

from brakelab.sim.robot.state import Speeds
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.engine_step import LIFTING, goes_on, stable_step, step
from brakelab.sim.steppers.straight.run import StraightRun
from brakelab.sim.steppers.straight.step_rules import IMPACT, follow_step, next_landing, time_to_event


class PlainSteps:
    """Steps of at most `timestep` seconds, with no short cut."""

    def __init__(self, timestep: float) -> None:
        self.timestep = self._longest = timestep
        self._in_engine: Speeds | None = None  # the run's speeds, for as long as the engine holds them too

    def advance(self, run: StraightRun, command: WheelCommand, until: float) -> None:
        """Step on from the state that the engine holds, unless the run has left it."""
        robot, state = run.robot, run.state
        while goes_on(run, command, until):
            if state.speeds is not self._in_engine:
                run.stand()
                robot.set_speeds(state.speeds)
                self._rates = robot.still
            before, to_event = state.speeds, max(min(time_to_event(run), next_landing(run)[0]), IMPACT)
            seconds = min(self._longest, until - run.time, stable_step(run, command), to_event)
            after = step(
                run, command, seconds, before.after(self._rates, seconds / 2) if command.varies else before
            )

            # The pitch rate must be nil at both ends of the step, since it also passes 0 at a hop's peak.
            state.level = max(abs(before.pitch_rate), abs(after.pitch_rate)) < LIFTING * seconds / 2
            state.height, state.pitch = robot.straighten()
            rates = after.rates_since(before, seconds)
            if seconds > IMPACT:
                self._rates = Speeds(rates.forward, rates.tyres)
            follow_step(run, command, rates, seconds, after)
            if run.floor.patched and state.level:  # the robot may have rolled back over an edge
                run.feel_floor()
            self._in_engine = state.speeds
