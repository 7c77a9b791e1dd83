"""The occupied cells of a map, packed so that a world carries them wherever it goes."""

import base64
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from brakelab.common.arrays import Integers, Mask
from brakelab.common.geometry import Points
from brakelab.ros.maps import SHRINK, check_size, read_occupied_cells
from brakelab.worlds.sections import Section

FARTHEST = 100_000  # m from the scene's origin
MAX_EDGES = 2_000_000
MAX_PACKED = 900_000  # characters, so that a printed world stays within its own limit


class OccupancyMap(Section):
    """A grid whose first cell has its lower left corner at `origin`, which is (x, y, yaw in rad)."""

    resolution: Annotated[float, "m"] = Field(ge=0.001, le=10)
    origin: list[Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)]] = Field(min_length=3, max_length=3)
    size: list[Annotated[int, Field(ge=1)]] = Field(min_length=2, max_length=2)  # columns, rows
    cells: str = Field(max_length=MAX_PACKED, repr=False)

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        check_size(*self.size)
        self.outline()
        return self

    def occupied(self) -> Mask:
        """Return the cells by row and column, the lowest row first."""
        columns, rows = self.size
        length = (columns * rows + 7) // 8
        try:
            packed = zlib.decompressobj().decompress(base64.b64decode(self.cells, validate=True), length + 1)
        except (ValueError, zlib.error):
            packed = b""
        if len(packed) != length:
            raise ValueError("its cells are damaged. Name the map's YAML file again, as scene.map")
        return (
            np.unpackbits(np.frombuffer(packed, np.uint8), count=columns * rows).view(bool).reshape(rows, -1)
        )

    def covers(self, x: float, y: float) -> bool:
        """Whether a place lies in an occupied cell."""
        cell = (complex(x, y) - complex(*self.origin[:2])) / self.step
        inside = 0 <= cell.real < self.size[0] and 0 <= cell.imag < self.size[1]
        return inside and bool(self.occupied()[int(cell.imag), int(cell.real)])

    def outline(self) -> Points:
        """Return the two ends of each straight edge between occupied cells and others."""
        return _outline(self)

    def __hash__(self) -> int:
        return hash(self.cells)

    @property
    def step(self) -> complex:
        """From one cell to the next in its row, in m."""
        return complex(self.resolution * np.exp(1j * self.origin[2]))


def read_map(path: Path) -> dict[str, Any]:
    """Return the keys of the `OccupancyMap` that a map_server YAML file describes."""
    cells, resolution, origin = read_occupied_cells(path)
    return {
        "resolution": resolution,
        "origin": origin,
        "size": list(cells.shape[::-1]),
        "cells": pack(cells),
    }


def pack(cells: Mask) -> str:
    """Return cells as the text that `OccupancyMap.cells` holds."""
    _corners(cells)
    text = base64.b64encode(zlib.compress(np.packbits(cells).tobytes())).decode()
    if len(text) > MAX_PACKED:
        raise ValueError(f"it packs into {len(text):,} bytes, over the limit of {MAX_PACKED:,}. {SHRINK}")
    return text


@lru_cache(maxsize=1)  # a world is checked anew whenever one of its keys is set
def _outline(grid: OccupancyMap) -> Points:
    rows, columns = _corners(grid.occupied())
    corners = complex(*grid.origin[:2]) + grid.step * (columns + 1j * rows)
    # Along a row or a column, the corners pair up into edges.
    ends = np.concatenate([corners, corners[np.argsort(columns, kind="stable")]]).reshape(-1, 2)
    ends.flags.writeable = False
    return ends


def _corners(cells: Mask) -> tuple[Integers, Integers]:
    """Return the row and the column of each point of the grid at which an edge starts or ends."""
    marks = np.diff(np.diff(np.pad(cells, 1), axis=0), axis=1)
    if (edges := np.count_nonzero(marks)) > MAX_EDGES:  # an outline has as many edges as corners
        raise ValueError(f"its walls have {edges:,} edges, over the limit of {MAX_EDGES:,}. {SHRINK}")
    return np.divmod(np.flatnonzero(marks), marks.shape[1])
