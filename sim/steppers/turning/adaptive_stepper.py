"""The choice between leaps, strides and plain steps."""

import math
from copy import copy

from brakelab.sim.engine.turning_assembly import LIFTING
from brakelab.sim.robot.state import REST
from brakelab.sim.robot.wheel_command import PASSED, WheelCommand
from brakelab.sim.steppers.turning.arcs import Arcs
from brakelab.sim.steppers.turning.engine_step import SLIDING, step
from brakelab.sim.steppers.turning.run import TurningRun
from brakelab.sim.steppers.turning.strides import Strides

LEANING_STEP = 5e-4  # s of the plain steps of a leaning robot, whose error and speed both grow with it
FLAT = 0.02  # rad of lean within which a robot that no longer rocks is level; less costs plain steps
SETTLED = 5e-3  # share of the speed within which a steady turn is reached, and then cruised at no cost


class AdaptiveStepper:
    """Leaps, strides or cruises, as the motion allows. With a `timestep` (s) it takes only plain steps."""

    def __init__(self, timestep: float | None) -> None:
        self.timestep = timestep
        self._ways: tuple[WheelCommand, Arcs, Strides] | None = None  # of the latest command

    def fork(self) -> "AdaptiveStepper":
        """Return one that can go on with the command in a fork of the run."""
        fork = copy(self)
        fork._ways = self._ways and (self._ways[0], copy(self._ways[1]), copy(self._ways[2]))
        return fork

    def advance(self, run: TurningRun, command: WheelCommand, until: float) -> None:
        """Move on until a time, a fall, or a rest that the command asked for."""
        if not self._ways or command is not self._ways[0]:
            self._ways = command, Arcs(run, command), Strides(run, command)
        (_, arcs, strides), stops = self._ways, not any(command.goals)
        arcs.run, change = run, -math.inf
        while run.lasts(until) and not (stops and run.at_rest):
            change = change if run.time + PASSED < change else command.next_change(run.time)
            end = min(until, change)
            if run.motion.lean or self.timestep:
                _plain_step(run, command, min(self.timestep or LEANING_STEP, end - run.time))
            elif change == math.inf and _settles(run, command):
                run.cruise(until)
            elif strides.slides(run) or not arcs.leap(end):
                if not strides.stride(run, end - run.time):
                    _plain_step(run, command, min(LEANING_STEP, end - run.time))
                elif run.lasts(change):
                    continue
            strides.trend = None


def _settles(run: TurningRun, command: WheelCommand) -> bool:
    """Whether the robot has reached the command's steady turn. If so, put it exactly there."""
    if not (steady := command.steady):
        return False
    apart = (
        abs(run.motion.velocity - steady.velocity) + abs(run.motion.turn - steady.turn) * run.stance.radius
    )
    if settled := apart < SETTLED * (run.pace + 0.05):
        run.jump_to(steady)
    return settled


def _plain_step(run: TurningRun, command: WheelCommand, seconds: float) -> None:
    start, landed = run.motion, False
    end = step(run, command, start, 0.0, seconds, SLIDING)
    if start.lean and end.lean:
        still = max(abs(lean.tumble) + abs(lean.rise) for lean in (start.lean, end.lean)) < LIFTING * seconds
        touch = abs(run.body.overhang.pitch) if run.body.overhang else math.inf
        flat = math.hypot(end.lean.roll, end.lean.pitch) < min(FLAT, touch / 2)
        rocks = run.body.only_rocks(end.lean.pitch, end.lean.roll)
        # Held level while its tyres still slip, it could be jolted into rocking a second time.
        landed = still and rocks and max(run.stance.slips(end)) < REST
        if landed or (still and flat):
            end.lean = None
    # PyBullet moves by the speed at the end of a step, which is short by v·dt/2. We move by the mean.
    run.move(seconds, end)
    run.feel((end.velocity - start.velocity) / seconds)
    run.landed |= landed
