"""How the wheels get from their speeds to their goals: by the brake, or by ramps."""

import math

from brakelab.sim.engine.engine import PROBE
from brakelab.sim.robot.brakes import Constant, Ramp, TorqueLaw
from brakelab.sim.robot.state import REST
from brakelab.sim.steppers.turning.engine_step import MOTOR, SLIDING, Order, Sides, Slew
from brakelab.sim.steppers.turning.run import Journey

WEAKEST = 1e-3  # m/s²
LOCKING = 1.0  # m/s² by which a tyre falls behind the floor


def order_for(
    journey: Journey, brake: TorqueLaw, tyres: Sides, goals: Sides, since: float, spread: float
) -> Order:
    """Return the order, for a brake that is on `since` then, and `spread` m/s between the sides per rad/s.

    A stop, and slowing in a straight line, are left to the brake. To steer, the motors have to drive the
    wheels, above all through a skid-steered robot's scrub. They then slow no harder than the brake would.
    """
    conditions, now, acceleration = journey.conditions, journey.time, journey.rig.body.max_acceleration
    slowing = [abs(goal) < abs(tyre) - REST / 10 for tyre, goal in zip(tyres, goals, strict=True)]
    stops = goals == (0, 0)
    order = Order(goals, MOTOR, since, stops or any(slowing))
    deceleration, order.rise_time = conditions.deceleration, conditions.rise_time * order.brakes
    if stops or (all(slowing) and goals[0] == goals[1] and abs(tyres[0] - tyres[1]) < REST):
        order.brake = brake
    elif order.brakes and brake != MOTOR:
        deceleration = min(deceleration, _braking(journey, brake, max(map(abs, tyres))))
        # A brake that fades with the speed has to be asked again.
        order.expires = math.inf if type(brake) is Constant else now + 0.05

    def slew(left: float, right: float, rate: float, *, brakes: bool) -> tuple[Slew, ...]:
        gap, began = max(abs(left), abs(right)), since if brakes else now
        if not gap or rate == math.inf:
            return ()
        ramp = Ramp(0.0, rate, conditions.rise_time * brakes)
        ramp.resume(now - began, gap)
        return (Slew(ramp, began, (left / gap, right / gap)),)

    left, right = tyres[0] - goals[0], tyres[1] - goals[1]
    if math.isnan(conditions.turn_deceleration) or not spread:
        # Both sides arrive together, which keeps an arc.
        gaps = [abs(left), abs(right)]
        rates = [deceleration if slows or stops else acceleration for slows in slowing]
        seconds = max(gaps[0] / rates[0], gaps[1] / rates[1])
        order.slews = slew(left, right, max(gaps) / seconds if seconds else math.inf, brakes=order.brakes)
        return order
    mean, half = (left + right) / 2, (right - left) / 2
    slows, straightens = (
        abs(sum(goals)) < abs(sum(tyres)),
        abs(goals[1] - goals[0]) < abs(tyres[1] - tyres[0]),
    )
    turn_rate = conditions.turn_deceleration * spread / 2 if straightens else acceleration
    order.slews = slew(mean, mean, deceleration if slows else acceleration, brakes=slows and order.brakes)
    order.slews += slew(-half, half, turn_rate, brakes=straightens and order.brakes)
    return order


def _braking(journey: Journey, brake: TorqueLaw, speed: float) -> float:
    """Return the deceleration (m/s²) that the engine finds for the risen brake, straight on at this speed."""
    start = journey.stance.rolling(math.copysign(speed, journey.motion.velocity.real), 0.0)
    order = Order((0.0, 0.0), brake, -math.inf)
    end = order.step(journey, start, 0.0, PROBE, SLIDING)
    if any(locks := [slip > LOCKING * PROBE for slip in journey.stance.slips(end)]):
        # The jolt of a locking wheel takes the load off it for an instant. What counts is the slide.
        start.tyres = [
            0.0 if locked and wheel.side is not None else tyre
            for wheel, tyre, locked in zip(journey.rig.wheels, start.tyres, locks, strict=True)
        ]
        end = order.step(journey, start, 0.0, PROBE, SLIDING)
    return max((speed - abs(end.velocity.real)) / PROBE, WEAKEST)
