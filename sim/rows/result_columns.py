"""Results as named arrays, which are cheap to send between processes, and their Arrow tables."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyarrow as pa

Columns = dict[str, NDArray[Any]]


def concatenate(parts: Iterable[Columns]) -> Columns:
    """Join one or more sets of the same columns, end to end."""
    every = list(parts)
    return {name: np.concatenate([part[name] for part in every]) for name in every[0]}


def to_table(columns: Columns) -> pa.Table:
    """Return an Arrow table in which NaN is blank."""
    import pyarrow as pa

    def arrow(values: NDArray[Any]) -> pa.Array:
        if values.dtype.kind in "UO":
            return pa.array(values, pa.string())
        # `pa.array` imports pandas where it is installed, which costs as much as 3,000 stops.
        bits = partial(np.packbits, bitorder="little")
        data = bits(values) if values.dtype == bool else np.ascontiguousarray(values)
        buffers = [pa.py_buffer(bits(values == values)), pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)

    return pa.Table.from_arrays([arrow(values) for values in columns.values()], list(columns))
