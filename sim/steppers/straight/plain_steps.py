"""Plain fixed steps: the reference that leaps and strides are held to."""

from brakelab.sim.robot.state import Speeds
from brakelab.sim.steppers.straight.engine_step import LIFTING, Effort, Stepper
from brakelab.sim.steppers.straight.run import Run
from brakelab.sim.steppers.straight.step_rules import IMPACT, follow_step, next_landing, time_to_event


class PlainSteps(Stepper):
    """Steps of at most `longest_step` seconds, with no short cut."""

    def __init__(self, longest_step: float) -> None:
        self.longest_step, self.may_cruise = longest_step, False
        self._in_engine: Speeds | None = None  # the run's speeds, for as long as the engine holds them too

    def advance(self, run: Run, effort: Effort, until: float) -> None:
        """Step on from the state that the engine holds, unless the run has left it."""
        engine, state = run.engine, run.state
        while effort.goes_on(run, until):
            if state.speeds is not self._in_engine:
                run.stand()
                engine.set_speeds(state.speeds)
                self._rates = engine.still
            before, to_event = state.speeds, max(min(time_to_event(run), next_landing(run)[0]), IMPACT)
            seconds = min(self.longest_step, until - run.time, effort.stable_step(run), to_event)
            after = effort.step(
                run, seconds, before.after(self._rates, seconds / 2) if effort.varies else before
            )

            # Still twice, since a hop's peak is still too.
            state.level = max(abs(before.pitch_rate), abs(after.pitch_rate)) < LIFTING * seconds / 2
            state.height, state.pitch = engine.straighten()
            rates = after.rates_since(before, seconds)
            if seconds > IMPACT:
                self._rates = Speeds(rates.forward, rates.tyres)
            follow_step(run, effort, rates, seconds, after)
            if run.floor.patched and state.level:  # the robot may have rolled back over an edge
                run.feel_floor()
            self._in_engine = state.speeds
