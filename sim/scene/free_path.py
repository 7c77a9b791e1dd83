"""A way between the walls from a start to a goal, by Dijkstra's algorithm on a grid."""

import numpy as np
import shapely

from brakelab.common.errors import InputError
from brakelab.common.geometry import Points, as_pairs
from brakelab.sim.scene.walls import Walls, dots_along

CELLS_PER_RADIUS = 8  # more find a way through tighter gaps, and take longer
MOST_CELLS = 1200  # along a side of the grid, which gets coarser instead; more take seconds and gigabytes
BORDERS = (8, 32, 128, 512)  # radii around the two ends that are searched in turn, since most ways are near
ROOMY = 3.0  # radii from a wall beyond which the floor costs no extra; more makes longer detours


def free_path(walls: Walls, start: complex, goal: complex, radius: float) -> list[list[float]]:
    """Return the (x, y) corners of a short way on which a disc of this radius (m) clears the walls."""
    for border in BORDERS:
        reach = abs(goal - start) / 2 + border * radius
        cell = max(radius / CELLS_PER_RADIUS, 2 * reach / MOST_CELLS)
        if (places := _search(walls, start, goal, radius, reach, cell)) is not None:
            line = shapely.LineString(as_pairs(np.r_[start, places[1:-1], goal]))
            return list(shapely.get_coordinates(line.simplify(cell)).tolist())
    raise InputError(
        f"No way from scene.start to scene.goal keeps {radius:.2f} m from the walls, which the robot needs "
        "to turn. Move them into the open, or give scene.route instead."
    )


def _search(
    walls: Walls, start: complex, goal: complex, radius: float, reach: float, cell: float
) -> Points | None:
    """Return the cells of the cheapest way within a square around both ends, if there is one."""
    from scipy.ndimage import distance_transform_edt
    from scipy.sparse import dia_array
    from scipy.sparse.csgraph import dijkstra

    middle, side = (start + goal) / 2, round(2 * reach / cell) + 1
    corner = middle - reach * (1 + 1j)

    def numbers(places: Points) -> np.ndarray:
        return np.asarray(as_pairs((places - corner) / cell).round().astype(int) @ (side, 1))

    # The square's edge counts as a wall, so that no way wraps round it.
    is_open = np.pad(np.ones((side - 2, side - 2), bool), 1)
    is_open.flat[numbers(dots_along(walls.lines(middle, reach), cell / 2))] = False
    gaps = cell * np.ravel(distance_transform_edt(is_open))
    # One cell allows for rounding the walls, and for straightening the way.
    costs = np.where(gaps > radius + cell, np.maximum(ROOMY * radius / (gaps + cell), 1) ** 2, np.inf)
    moves = np.array([across + 1j * up for across in (-1, 0, 1) for up in (-1, 0, 1) if across or up])
    offsets = (moves.real * side + moves.imag).astype(int)
    graph = dia_array((np.outer(abs(moves), costs), offsets), shape=(side**2, side**2))
    first, last = numbers(np.array([start, goal]))
    totals, before = dijkstra(graph.tocsr(), indices=first, return_predecessors=True)
    if totals[last] == np.inf:
        return None
    way = [last]
    while way[-1] != first:
        way.append(before[way[-1]])
    across, up = np.divmod(way[::-1], side)
    return np.asarray(corner + cell * (across + 1j * up))
