"""Which commands `measure --turning` stops from.

A zone must keep its risk at its worst command, which lies on its edge. So most stops repeat the commands of a
grid whose outer lines are the robot's limits, and each round of stops visits every one of them once.
"""

from itertools import product

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.sim.robot.body import Body
from brakelab.worlds import World, draws

ROUNDS = 720  # so many stops from each command prove a risk of 1% at all of them at once
MORE_ROUNDS = 795  # the same with the commands that move sideways
# A finer grid gives tighter zones, and needs `ROUNDS` more stops for each command.
SPEED_SHARES = (0.1, 0.22, 0.38, 0.56, 0.77)  # of the limit, which is on the grid too
TURN_SHARES = (0.3, 0.6)
STEERING = 0.1  # rad/s: the gentlest turn on the grid, which is what keeps a robot in its lane
SLOW_REVERSE = 0.25  # of a fast reverse, so that a robot that fails there can still back away
STRAIGHT_DRAWS = 4  # stops in a round that go straight ahead from any speed. One more has any command
SIDEWAYS_SHARE = SPEED_SHARES[1]  # the one line between 0 and the limit, for commands that move sideways
SLOWEST = 0.08  # of the top speed, among those


def default_count(world: World, body: Body) -> int:
    """Return how many stops prove a risk of 1% for every command."""
    return (MORE_ROUNDS if body.holonomic else ROUNDS) * (len(_grid(world, body)) + STRAIGHT_DRAWS + 1)


def commands(world: World, body: Body, seed: int, trials: range) -> Floats:
    """Return the twists of these consecutive stops, as a row for each of their three parts."""
    grid, (top, reverse) = _grid(world, body), _top_speeds(world)
    rounds, places = np.divmod(np.arange(trials.start, trials.stop), len(grid) + STRAIGHT_DRAWS + 1)
    speeds, _, turn_rates = axes = grid[places.clip(max=len(grid) - 1)].T
    axes[1:] *= (-1.0) ** (rounds + places)  # left and right take turns

    speed_share, turn_share = (draws.shares(seed, "measure", key, trials) for key in ("speed", "turn_rate"))
    anywhere, straight = places == len(grid), places > len(grid)
    speeds[anywhere] = (speed_share * (top + reverse) - reverse)[anywhere]
    turn_rates[anywhere] = ((2 * turn_share - 1) * world.robot.max_turn_rate)[anywhere]
    speeds[straight], turn_rates[straight] = (top * SLOWEST**speed_share)[straight], 0.0
    if curvature := body.bicycle and body.bicycle.curvature:
        turn_rates[:] = turn_rates.clip(-abs(speeds) * curvature, abs(speeds) * curvature)
    return np.asarray(axes + 0.0)  # adding zero turns -0.0 into 0.0


def _top_speeds(world: World) -> tuple[float, float]:
    """Return the fastest speed ahead and in reverse. A calibrated world ends where its real stops do."""
    top = min(world.robot.max_speed, world.evidence.speed_range[1] if world.evidence else np.inf)
    return top, min(world.robot.top_reverse_speed, top)


def _grid(world: World, body: Body) -> Floats:
    """Return twists that stand for their mirror images too. The limits come first, for a short job."""
    (top, reverse), sharpest = _top_speeds(world), world.robot.max_turn_rate
    speeds = [*(round(top * share, 3) for share in SPEED_SHARES), top, 0.0, -reverse]
    if reverse > SPEED_SHARES[2] * top:
        speeds.append(round(-SLOW_REVERSE * reverse, 3))
    between = (turn for share in TURN_SHARES if (turn := round(sharpest * share, 3)) > STEERING)
    turns = [0.0, min(STEERING, sharpest), *between, sharpest]
    limits = [(top, sharpest), (-reverse, sharpest), (top, 0.0), (0.0, sharpest), (speeds[0], 0.0)]
    grid = [(speed, 0.0, turn) for speed, turn in (*limits, *product(speeds, turns))]
    if curvature := body.bicycle and body.bicycle.curvature:  # too tight a turn becomes its tightest
        grid = [(speed, 0.0, min(turn, abs(speed) * curvature)) for speed, _, turn in grid]
    if aside := min(world.robot.top_sideways_speed, top) * body.holonomic:
        ahead = top, round(top * SIDEWAYS_SHARE, 3), 0.0, -reverse
        gentle = max(round(sharpest * TURN_SHARES[0], 3), turns[1])
        turns = [0.0, sharpest, -sharpest, gentle, -gentle]
        grid += product(ahead, (aside, round(aside * SIDEWAYS_SHARE, 3)), turns)
    grid = [each for each in dict.fromkeys(grid) if any(each)]
    return np.array([*grid, (top, 0.0, 0.0)])  # twice, since no faster stop can help to prove the top speed
