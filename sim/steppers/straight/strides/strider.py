"""Steps that choose their own length, for when an axle is off the floor or a leap cannot be trusted.

A stride is one engine step, taken at the mean pose that the strides before it foresee. It stands if it ends
at the speeds that they foresaw. It ends where the motion has a kink, such as a landing or a wheel that locks,
and the forecast starts anew from there. So strides are few, and of high order.

Vectors are complex: ahead + up·j. Pitching nose down at ω moves the end of an arm at −jω·arm.
"""

import math
from collections.abc import Callable

from brakelab.sim.engine.engine import SINK
from brakelab.sim.engine.straight_assembly import Foot
from brakelab.sim.robot.state import INSTANT, REST, Speeds, State
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.engine_step import LIFTING, gripping, step
from brakelab.sim.steppers.straight.run import StraightRun
from brakelab.sim.steppers.straight.step_rules import IMPACT, follow_step, next_landing, time_to_event
from brakelab.sim.steppers.straight.strides.damped_wheel import DampedWheel
from brakelab.sim.steppers.straight.strides.events import UNSLOWED, Events
from brakelab.sim.steppers.straight.strides.step_predictor import StepPredictor

DRIFT = 2e-5  # m by which a stride may depart from its forecast
FINE = 2e-7  # m, where friction or the brake may change, or where later commands may magnify an error
BEHIND, LOOSEST = 2e-3, 100  # the m behind a stop's reach that allow one more DRIFT, and the most of those
LASTS = 2e-3  # s beyond its stride for which a wrong speed counts; in a jolt, the order of events matters
TURN = 0.045  # rad in a stride; its mean pose errs by the square of this
SHORTEST = 1e-5  # s; a stride so short stands whatever its error, so that time always passes
LONGEST = 0.1  # s; never much of a dive
JERK = 1000.0  # m/s³ to allow for while there is no trend; less has more strides taken again
PARTING = 5e-3  # s that a stride may last where a hold gives way, whose error grows with the square of this
MOST_GROWTH = 4.0  # from one stride to the next; more saves strides, but more are taken again
MOST_EASING = 0.1  # share that a stiff sliding wheel's torque may change by in a stride; less costs strides
PEAK = 2e-3  # s that a stride may run past an event; more can miss some of the reach
FLAT = 1e-4  # m within which a foot counts as on the floor; less keeps striding after a landing


class Strider:
    """Takes the strides of one command, which begins with these `rates` if they are known."""

    def __init__(self, run: StraightRun, command: WheelCommand, rates: Speeds | None = None) -> None:
        self._run, self._command, self._events = run, command, Events(run, command)
        _, x, z = run.body.chassis
        self._centre = Foot(complex(-x, run.com_height - z), 0.0)  # of the whole robot's mass
        damping, axles = command.law.damping(0.0), enumerate(run.body.axles)
        self._damped = [
            DampedWheel(run, number, damping) for number, axle in axles if axle.braked and damping
        ]
        self._parts_by = -math.inf  # s; a hold is known to have given way by then
        self._restart(rates)

    def _restart(self, rates: Speeds | None = None) -> None:
        self._past = StepPredictor(self._run.body.height / 2, rates)
        self._seconds = math.cbrt(self._tolerance() / JERK)
        # The way back to before each of the last two strides, if it was long.
        self._marks: list[Callable[[], None] | None] = []

    def _tolerance(self) -> float:
        """Return the metres that a stride may be off by. Far behind the reach, an error cannot move that."""
        run = self._run
        if run.grip_may_change or self._command.growth_left(run.time) or not self._command.until_falling:
            return FINE
        behind = run.reach - run.place(run.robot.corner(run.state.pitch))
        return DRIFT * min(1 + max(behind, 0.0) / BEHIND, LOOSEST)

    def stride(self, until: float) -> None:
        """Take the longest stride that keeps the tolerance."""
        self._look_back()
        run, state, tolerance = self._run, self._run.state, self._tolerance()
        brief = PARTING * math.sqrt(tolerance / DRIFT)
        if run.time < self._parts_by:
            until = min(until, run.time + max(brief, (self._parts_by - run.time) / 2))
        past, limit, stands = self._past, self._limit(until, tolerance), False
        grips = gripping(run, state.speeds, state.pitch) if self._damped else []
        for wheel in self._damped:
            wheel.begin(state.speeds.tyres[wheel.axle], grips[wheel.axle], anew=not past.terms)
        while not stands:
            seconds, midway, foreseen = self._plan(min(self._seconds, limit), tolerance)
            end, error = self._try(seconds, midway, foreseen, tolerance)
            miss = past.size(end.speeds.rates_since(foreseen.speeds, 1.0))
            error = max(error, miss * (seconds + LASTS), 4 * self._events.sunk(end)) / tolerance
            stands = error <= 1 or seconds <= SHORTEST
            if not stands:
                self._seconds = max(seconds * min(0.8 / error**0.4, 0.7), SHORTEST)
            elif past.terms and (seconds == self._seconds or error > 0.3):  # one cut short says little
                growth = min(0.8 / (error + 1e-9) ** (1 / (len(past.terms) + 2)), MOST_GROWTH)
                self._seconds = min(max(seconds * growth, SHORTEST), LONGEST)
        long = seconds > brief + INSTANT and not state.level
        self._marks = [*self._marks[-1:], run.mark() if long else None]
        past.learn(rates := end.speeds.rates_since(state.speeds, seconds), seconds)
        # The run moves on at a steady rate, so it needs what the stride covered beyond that.
        state.position += end.position - (state.speeds.forward + end.speeds.forward) * seconds / 2
        self._follow(end, rates, seconds)
        if seconds <= IMPACT:
            self._restart()

    def _look_back(self) -> None:
        """Start anew after a kink, and take long strides back if a hold has given way.

        A step keeps a hold whose mean force is within its limit, and so can keep it half a stride too long.
        """
        run, earlier = self._run, self._events
        self._events = Events(run, self._command)
        if self._events.sides == earlier.sides:
            return
        if (back := next(filter(None, self._marks), None)) and self._events.parted(earlier):
            self._parts_by = run.time
            back()
            self._events = Events(run, self._command)
            self._restart()
        elif self._events.kinked(earlier):
            self._restart()

    def _limit(self, until: float, tolerance: float) -> float:
        """Return the seconds that the next stride may last. A foot about to land is set on the floor."""
        run, state, terms = self._run, self._run.state, self._past.terms
        to_landing, gap = next_landing(run)
        if to_landing < 2 * SHORTEST:
            state.height -= gap  # any gap would split the impact in two
            return IMPACT
        soonest = min(
            0.9 * time_to_event(run) if terms else 0.0,  # with room for the speed to change on the way
            self._command.growth_left(run.time) or math.inf,
            UNSLOWED * to_landing if gap <= SINK else math.inf,  # too near to count as an event
            TURN * math.cbrt(max(tolerance / DRIFT, 1.0)) / (abs(state.speeds.pitch_rate) + 1e-9),
        )
        if run.stiff and terms:
            grips, rates = (gripping(run, each, state.pitch) for each in (state.speeds, terms[0][0]))
            for slip, grip, rate in zip(self._events.sides, grips, rates, strict=False):
                if slip and rate:
                    soonest = min(soonest, MOST_EASING * (abs(grip) + 10 * REST) / abs(rate))
        return min(until - run.time, max(soonest, SHORTEST))

    def _plan(self, seconds: float, tolerance: float) -> tuple[float, Speeds, State]:
        """Return these seconds or those to the first event, with the forecast for them."""
        midway, end = self._foresee(seconds)
        if seconds > SHORTEST and self._events.come_before(end, seconds):
            rate = self._past.size(self._past.terms[0][0]) + 1e-9
            overshoot = min(0.3 * tolerance / rate / LASTS, PEAK)
            to_event = self._events.first(self._foresee(seconds / 2)[1], end, seconds, overshoot)
            midway, end = self._foresee(seconds := max(to_event, SHORTEST))
        return seconds, midway, end

    def _foresee(self, seconds: float) -> tuple[Speeds, State]:
        """Return the speeds to expect halfway, and the state at the end, whose position counts from here."""
        state, start = self._run.state, self._run.state.speeds
        midway, end = self._past.speeds_at(start, seconds / 2), self._past.speeds_at(start, seconds)
        for wheel in self._damped:
            end.tyres[wheel.axle] = wheel.foresee(seconds, midway.tyres[wheel.axle], end.tyres[wheel.axle])
        travel = (start.forward + 4 * midway.forward + end.forward) * seconds / 6
        height = state.height + (start.rise + 4 * midway.rise + end.rise) * seconds / 6
        pitch = state.pitch + (start.pitch_rate + 4 * midway.pitch_rate + end.pitch_rate) * seconds / 6
        return midway, State(end, height, travel, pitch)

    def _try(self, seconds: float, midway: Speeds, foreseen: State, tolerance: float) -> tuple[State, float]:
        """Step the engine, following the lowest foot so that one on the floor stays exactly on it.

        Return where that ends, and the metres by which its damping is off.
        """
        run, state, speeds = self._run, self._run.state, self._run.state.speeds
        foot, first, last = self._events.lowest, speeds.pitch_rate, foreseen.speeds.pitch_rate
        mean_pitch = state.pitch + (first + 2 * midway.pitch_rate) * seconds / 6
        squared = (first**2 + 4 * midway.pitch_rate**2 + last**2) / 6
        start, arm = foot.arm(state.pitch), foot.arm(mean_pitch)
        before = complex(speeds.forward, speeds.rise) - 1j * first * start
        foot_height = state.height + start.imag + before.imag * seconds / 2
        # The engine's contacts know no centripetal acceleration, and its forces take that of the first rate.
        swing = self._centre.arm(mean_pitch) * (squared - first**2) - arm * squared
        velocity = before + 1j * first * arm + swing * seconds

        for _ in range(2):  # the second time at the damping that the first called for
            for wheel in self._damped:
                midway.tyres[wheel.axle] = wheel.mean
                if run.stiff and wheel.state == "grips":  # then the floor's speed sets the torque
                    midway.forward += wheel.mean - gripping(run, midway, state.pitch)[wheel.axle]
            run.robot.place(foot_height - arm.imag, mean_pitch)
            run.robot.set_speeds(Speeds(velocity.real, speeds.tyres, velocity.imag, first))
            after, error = step(run, self._command, seconds, midway), 0.0
            grips = gripping(run, after, mean_pitch) if self._damped else []
            for wheel in self._damped:
                axle = wheel.axle
                error += wheel.check(after.tyres[axle], grips[axle], foreseen.speeds.tyres[axle], seconds)
            if error < tolerance or seconds <= SHORTEST:
                break

        share = self._past.mean_share(seconds) * seconds
        pitch = foreseen.pitch + (after.pitch_rate - last) * share
        end = foot.arm(pitch)
        foot_velocity = complex(after.forward, after.rise) - 1j * after.pitch_rate * arm
        velocity = foot_velocity + 1j * after.pitch_rate * end
        after.forward, after.rise = velocity.real, velocity.imag
        travel = foreseen.position + (after.forward - foreseen.speeds.forward) * share
        return State(after, foot_height + foot_velocity.imag * seconds / 2 - end.imag, travel, pitch), error

    def _follow(self, end: State, rates: Speeds, seconds: float) -> None:
        run, state = self._run, self._run.state
        still = max(abs(state.speeds.pitch_rate), abs(end.speeds.pitch_rate)) < LIFTING * seconds / 2
        state.level = still and all(
            foot.clearance(end.height, end.pitch) < FLAT for foot in run.robot.level_feet
        )
        if state.level:
            run.stand()
        else:
            state.height, state.pitch = end.height, end.pitch
            if run.wall < math.inf:  # the engine decides on contact
                run.robot.place(end.height, end.pitch)
        follow_step(run, self._command, rates, seconds, state.speeds if state.level else end.speeds)
