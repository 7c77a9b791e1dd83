"""A ramp or a friction brake? At one load they stop alike. Under more, only a friction brake's stops grow."""

import math
from typing import NamedTuple

import numpy as np

from brakelab.agent.calibration.brake_fit import BrakeFit
from brakelab.agent.calibration.turn_fit import FEW, Turns
from brakelab.agent.calibration.value_search import EXACT, with_values
from brakelab.common.arrays import Floats
from brakelab.learning import Stops
from brakelab.sim import Simulator
from brakelab.sim.engine.engine import GRAVITY
from brakelab.worlds import load_world, typical

SURE = 3.0  # standard errors: fewer settle the kind of drive with fewer stops, and more often wrongly
SLIGHT = 0.05  # of a friction brake's growth with load: so little does not rule out a ramp
CLEARLY = 2.0  # times the variance of the other kind's misses in turns
FOLLOWS = 1e-3  # share of a stop by which a motor at its limit may lengthen it
HALVINGS = 20  # at most, of the range of torques: the search mostly ends sooner, within `FOLLOWS`
UNSETTLED = (
    "These stops cannot tell a ramp from a friction brake. The friction brake is kept, since it errs "
    "long under more load. To tell, stop from the same speeds empty and fully loaded, and give each "
    "load in kg in a column 'payload': a ramp's stops stay the same. Or set brake.deceleration in "
    "the base world, if you know that the drive ramps."
)


class DriveKind(NamedTuple):
    """Whether the drive `ramps`, a sentence that says why, and the heaviest load (kg) that shows it."""

    ramps: bool
    reason: str
    shown_up_to: float | None = None


def choose_drive(
    base: Simulator, stops: Stops | None, ramp: BrakeFit | None, in_turns: float = 1.0
) -> DriveKind:
    """Take the ramp if the stops or the base world settle it. A friction brake errs long under more load.

    `stops` are the straight ones. `in_turns` is the variance of a ramp's misses over a friction brake's.
    """
    if ramp is None:
        return DriveKind(False, "The drive is a friction brake: no ramp fits these stops.")
    growth, error = _growth_with_load(base, stops, ramp) if stops else (0.0, math.inf)
    if growth > SLIGHT + SURE * error:
        return DriveKind(False, "The drive is a friction brake: the stops grow with the load.")
    if in_turns > CLEARLY:
        return DriveKind(False, "The drive is a friction brake: no ramp fits the stops in a turn as well.")
    usual = typical(base.world)
    if math.isfinite(usual.deceleration):
        return DriveKind(True, "The drive is a ramp, as the base world says and the stops allow.")
    if stops and stops.payload is not None and growth + SURE * error <= 0.5:
        heaviest = float(stops.payload.max())
        reason = f"The drive is a ramp: the stops do not grow with the load, up to {heaviest:g} kg."
        return DriveKind(True, reason, heaviest)
    if in_turns < 1 / CLEARLY:
        reason = "The drive is a ramp: no friction brake fits the stops in a turn as well."
        return DriveKind(True, reason, usual.payload)
    return DriveKind(False, UNSETTLED)


def least_torque(
    base: Simulator, values: dict[str, float], payload: float, speed: float, turns: Turns | None
) -> float | None:
    """Return the least torque (N·m) that follows a ramp from `speed` under this load, and in these turns.

    That is None where the motors push instead of holding back, since a limit would shorten those stops.
    """
    usual = with_values(typical(base.world), values)._replace(damping=0.0, latency=0.0, rise_time=0.0)
    few = Turns(base, turns.stops, FEW) if turns else None
    with Simulator(load_world(base.world, {"robot.payload": payload}), body=base.body) as laden:

        def lengths(torque: float) -> Floats:
            stop = laden.stop(usual._replace(torque=torque, payload=payload), speed)
            straight = stop.distance if stop.outcome == "safe" else math.inf
            moved = few.apart(few.ends(usual._replace(torque=torque)), np.zeros(3)) if few else np.empty(0)
            return np.append(moved, straight)

        ramped = lengths(math.inf)
        if laden.stop(usual._replace(torque=0.0, payload=payload), speed).distance < ramped[-1] < math.inf:
            return None
        low, high = 0.0, base.body.torque_for(2 * (base.body.mass + payload) * GRAVITY * usual.friction)
        for _ in range(HALVINGS):
            middle = (low + high) / 2
            follows = np.allclose(lengths(middle), ramped, FOLLOWS, FOLLOWS * ramped[-1], equal_nan=True)
            low, high = (low, middle) if follows else (middle, high)
            if high - low < FOLLOWS * high:
                break
    return high


def _growth_with_load(base: Simulator, stops: Stops, ramp: BrakeFit) -> tuple[float, float]:
    """Return how stops grow with load (0 for a ramp, 1 for a friction brake), and the standard error."""
    if stops.payload is None:
        return 0.0, math.inf
    mass = base.body.mass + stops.payload
    braking = -ramp.slopes["brake.deceleration"] * ramp.values["brake.deceleration"]  # m of each stop
    # Whatever another ramp or latency could explain, as when only the fast stops were loaded, is no evidence.
    inputs = np.column_stack([braking * (mass / mass.mean() - 1), *ramp.slopes.values()])
    weights = 1 / np.hypot(stops.distance.std(), ramp.distances)
    inputs, misses = inputs * weights[:, None], (stops.distance - ramp.distances) * weights
    own = inputs[:, 0] - inputs[:, 1:] @ np.linalg.lstsq(inputs[:, 1:], inputs[:, 0])[0]
    if np.linalg.norm(own) < 1e-6 * np.linalg.norm(braking * weights):
        return 0.0, math.inf
    left = np.hypot(misses - inputs @ np.linalg.lstsq(inputs, misses)[0], EXACT * weights)
    scatter = np.linalg.norm(own * left) * math.sqrt(len(own) / max(len(own) - inputs.shape[1], 1))
    return float(own @ misses / (own @ own)), float(scatter / (own @ own))
