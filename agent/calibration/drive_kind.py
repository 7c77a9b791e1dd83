"""A ramp or a friction brake? At one load they stop alike. Under more, only a friction brake's stops grow."""

import math
from typing import NamedTuple

import numpy as np

from brakelab.agent.calibration.brake_fit import EXACT, BrakeFit
from brakelab.learning import Stops
from brakelab.sim import Simulator
from brakelab.sim.engine import GRAVITY
from brakelab.worlds import typical

SURE = 3.0  # standard errors
SLIGHT = 0.05  # of a friction brake's growth with load
RESERVE = 1.02  # so that the heaviest measured load just follows the ramp


class DriveKind(NamedTuple):
    """The fit to use, the keys of `brake` that are not fitted, and a sentence that says why."""

    fit: BrakeFit
    kept: dict[str, float]
    reason: str


def choose_drive(base: Simulator, stops: Stops, brake: BrakeFit, ramp: BrakeFit | None) -> DriveKind:
    """Take the ramp if the stops or the base world settle it. A friction brake errs long under more load."""
    if ramp is None:
        return DriveKind(brake, {}, "The drive is a friction brake: no ramp fits these stops.")
    growth, error = _growth_with_load(base, stops, ramp)
    if growth > SLIGHT + SURE * error:
        return DriveKind(brake, {}, "The drive is a friction brake: the stops grow with the load.")
    usual = typical(base.world)
    if math.isfinite(usual.deceleration):
        motor = {"torque": usual.torque, "damping": usual.damping}
        known = {key: value for key, value in motor.items() if math.isfinite(value)}
        return DriveKind(ramp, known, "The drive is a ramp, as the base world says and the stops allow.")
    if stops.payload is None or growth + SURE * error > 0.5:
        reason = (
            "These stops cannot tell a ramp from a friction brake. The friction brake is kept, since it errs "
            "long under more load. To tell, stop from the same speeds empty and fully loaded, and give each "
            "load in kg in a column 'payload': a ramp's stops stay the same. Or set brake.deceleration in "
            "the base world, if you know that the drive ramps."
        )
        return DriveKind(brake, {}, reason)
    heaviest, deceleration = float(stops.payload.max()), ramp.values["brake.deceleration"][0]
    reason = (
        f"The drive is a ramp: the stops do not grow with the load, up to {heaviest:g} kg. brake.torque is "
        "the least that this takes, so stops err long under more. Raise it if you know the motors' limit."
    )
    pull = GRAVITY * math.sin(math.radians(usual.slope))
    body = base.body
    force = abs((body.mass + heaviest) * (deceleration + pull) + body.spin_mass * deceleration)
    return DriveKind(ramp, {"torque": body.torque_for(RESERVE * force)}, reason)


def _growth_with_load(base: Simulator, stops: Stops, ramp: BrakeFit) -> tuple[float, float]:
    """Return how stops grow with load (0 for a ramp, 1 for a friction brake), and the standard error."""
    if stops.payload is None:
        return 0.0, math.inf
    mass = base.body.mass + stops.payload
    braking = -ramp.slopes["brake.deceleration"] * ramp.values["brake.deceleration"][0]  # m of each stop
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
