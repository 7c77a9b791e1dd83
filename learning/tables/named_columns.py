"""A table from any file: its columns found by name, and read as numbers."""

from __future__ import annotations

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from brakelab.common.arrays import Floats, Integers, Mask
from brakelab.common.errors import InputError
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.numerals import (
    EITHER_WAY,
    SAMPLE_ROWS,
    decimal_mark,
    dotted_like_thousands,
    plain_numbers,
)
from brakelab.learning.tables.quantities import Quantity, words

AMBIGUOUS = "could have a decimal mark or grouped thousands. Write 1.5 or 1500"
RECORD_KEY = b"brakelab"  # in the metadata of an Arrow table or a Parquet file
MAX_VALUE = 1e12  # m/s or m: far beyond any robot, so that data in other units can be fitted too


@dataclass(frozen=True)
class Column:
    """A column in SI units, with NaN for a blank cell, and a phrase that says how it was read."""

    name: str
    values: Floats
    scale: float
    description: str


@dataclass(frozen=True)
class Table:
    """Named columns. `source` names the file, and `rows` holds the number that each row has there."""

    cells: pa.Table
    source: str
    rows: Integers

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def names(self) -> list[str]:
        """The names of the columns, as written."""
        return list(self.cells.column_names)

    @property
    def record(self) -> dict[str, Any]:
        """How a dataset was made. It is empty for any other table."""
        found = json.loads((self.cells.schema.metadata or {}).get(RECORD_KEY, b"{}"))
        return found if isinstance(found, dict) else {}

    def named(self, name: str) -> str | None:
        """Return the column with this very name, in any letter case, or None."""
        found = [other for other in self.names if other.strip().lower() == name.strip().lower()]
        if found.count(name) == 1:
            return name
        if len(found) > 1:
            raise InputError(f"{self.source} has {len(found)} columns called '{name}'. Rename all but one.")
        return found[0] if found else None

    def find(self, quantity: Quantity, chosen: str | None = None) -> str:
        """Return a quantity's column: the `chosen` name or number, else its exact name, else a usual one."""
        argument = quantity.column_argument.format(quantity.name)
        if exact := self.named(chosen or quantity.name):
            return exact
        if chosen in [str(index + 1) for index in range(len(self.names))]:
            return self.names[int(chosen) - 1]
        if chosen:
            found = [name for name in self.names if quantity.split(name)[0] == words(chosen)]
        else:
            found = [name for name in self.names if quantity.matches(name)]
        if len(found) > 1:
            raise InputError(
                f"In {self.source}, the {quantity.name} could be {' or '.join(map(repr, found))}. "
                f"Choose one with `{argument}`."
            )
        if not found:
            wanted = f"column '{chosen}'" if chosen else f"column of {quantity.name}"
            raise InputError(
                f"{self.source} has no {wanted}. Its columns are {', '.join(map(repr, self.names[:40]))}. "
                f"Choose one with `{argument}`, by name or number."
            )
        return found[0]

    def measure(
        self, quantity: Quantity, chosen: str | None = None, unit: str | None = None, skip: Mask | None = None
    ) -> Column:
        """Find a quantity's column and convert it to SI, from `unit` or else from the header's unit."""
        name = self.find(quantity, chosen)
        stated = unit or quantity.split(name)[1]
        scale = quantity.size(stated or quantity.si)
        how = f"in {stated}" if stated else f"taken to be in {quantity.si}"
        values = self.numbers(name, skip)
        if (grouped := self._grouped(name, values, in_thousandths=scale <= 0.001)).any():
            values = np.where(grouped, np.round(values * 1000), values)
            how += ", with 1.000 as a thousand"
        return Column(name, values if scale == 1 else values * scale, scale, f"column '{name}', {how}")

    def without(self, rows: Mask) -> Table:
        """Return the table less some rows. The others keep their numbers."""
        if not rows.any():
            return self
        bits = pa.py_buffer(np.packbits(~rows, bitorder="little"))  # `pa.array` would import pandas
        kept = pa.Array.from_buffers(pa.bool_(), len(self), [None, bits])
        return Table(self.cells.filter(kept), self.source, self.rows[~rows])

    def numbers(self, name: str, skip: Mask | None = None) -> Floats:
        """Return a column as read-only floats, with NaN for blanks and rows to `skip`. Words are an error."""
        column = self._column(name)
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            values = floats_of(column)
            unread = np.isinf(values)
        else:
            text = self.text(name)
            filled = pa.compute.binary_length(text).cast(pa.bool_())
            blank = floats_of(filled) == 0
            values = np.full(len(self), np.nan)
            values[~blank] = self._parse(text.filter(filled))
            unread = ~blank & ~np.isfinite(values)
        if skip is not None and skip.any():
            values, unread = np.where(skip, np.nan, values), unread & ~skip
        if unread.any() and EITHER_WAY.fullmatch(self.text(name)[int(unread.argmax())].as_py()):
            self.refuse(unread, name, AMBIGUOUS)
        self.refuse(unread, name, "is not a number. Correct it, or leave the cell blank")
        values.flags.writeable = False  # it may be the table's own
        return values

    def text(self, name: str) -> pa.ChunkedArray:
        """Return a column as text without the white space around it. A blank cell is ""."""
        column = self._column(name)
        try:
            text = pa.compute.utf8_trim_whitespace(column.cast(pa.string()))
        except pa.ArrowException:
            raise InputError(f"{self.source}: column '{name}' holds {column.type}, not numbers.") from None
        return text.fill_null("") if text.null_count else text

    def distinct(self, name: str) -> tuple[list[str], Integers]:
        """Return the different cells of a column as `text`, in order, and each row's index among them."""
        encoded = self.text(name).combine_chunks().dictionary_encode()
        return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices).astype(np.int64)

    def is_one_of(self, name: str, choices: Collection[str]) -> Mask:
        """Mark the rows whose cell in a column is one of these lower-case words, in any letter case."""
        column = self._column(name)
        if column.type == pa.bool_() and not column.null_count:  # as in every dataset: text would be slow
            truths = column.combine_chunks()
            if truths.true_count in (0, len(self)) or ("true" in choices) == ("false" in choices):
                return np.full(len(self), ("true" if truths.true_count else "false") in choices)
            return np.asarray(np.from_dlpack(truths.cast(pa.uint8())) == ("true" in choices))
        cells, codes = self.distinct(name)
        return np.array([cell.lower() in choices for cell in cells], dtype=bool)[codes]

    def refuse(self, wrong: Mask, name: str, problem: str) -> None:
        """Raise an error that names the first `wrong` row, if there is one, and quotes its cell."""
        if wrong.any():
            index = int(wrong.argmax())
            cell = self.text(name)[index].as_py()
            raise InputError(
                f"{self.source}, row {self.rows[index]}, column '{name}': {cell[:60]!r} {problem}."
            )

    def _column(self, name: str) -> pa.ChunkedArray:
        self.named(name)  # refuses a name that stands twice
        return self.cells[name]

    def _grouped(self, name: str, values: Floats, *, in_thousandths: bool) -> Mask:
        """Mark the cells whose point groups thousands, as in 1.450 mm below 860 mm. Refuse if in doubt."""
        none = np.zeros(len(self), dtype=bool)
        if self.cells[name].type != pa.string() or (marks := dotted_like_thousands(self.text(name))) is None:
            return none
        dotted, size = floats_of(marks) == 1, np.nan_to_num(abs(values))
        dotted &= (size > 0) & (size < 1000)
        if not dotted.any():
            return none
        dwarfed = 10 * size[dotted].min() <= size[~dotted].max(initial=0) < 1000
        too_small = in_thousandths and size[dotted].max() < 100
        if dwarfed != too_small:
            self.refuse(dotted, name, AMBIGUOUS)
        return dotted if dwarfed else none

    def _parse(self, text: pa.ChunkedArray) -> Floats:
        mark = decimal_mark(text[:SAMPLE_ROWS].to_pylist()) or decimal_mark(
            cell
            for other in self.cells[:SAMPLE_ROWS].columns
            if pa.types.is_string(other.type)
            for cell in other.drop_null().to_pylist()
        )
        if mark != ",":
            with suppress(pa.ArrowInvalid):  # nearly every file has plain numbers, which need no rewriting
                return floats_of(text)
        return floats_of(plain_numbers(text, mark))


def table_of(cells: pa.Table, source: str = "The table", first_row: int = 1) -> Table:
    """Wrap an Arrow table or a DataFrame, and number its rows without gaps."""
    cells = cells if isinstance(cells, pa.Table) else _from_frame(cells)
    return Table(cells, source, np.arange(first_row, first_row + len(cells), dtype=np.int64))


def _from_frame(frame: Any) -> pa.Table:
    """Convert column by column: pyarrow takes several times as long, and refuses words among numbers."""
    if not hasattr(frame, "iloc"):  # such as a frame of Polars
        return pa.table(frame)
    named = [*frame.items(), *[(frame.index.name, frame.index)] * (frame.index.name not in (None, *frame))]
    columns = []
    for _, column in named:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            values = column.to_numpy()
            columns.append(pa.array(values, from_pandas=values.dtype.kind == "f" and np.isnan(values).any()))
        else:
            columns.append(pa.array(column.astype("string") if column.dtype == object else column))
    return pa.table(columns, names=[str(name) for name, _ in named])


def may_hold_words(column: pa.ChunkedArray) -> bool:
    """Whether a column is text with letters in it. Its bytes tell that far sooner than its cells."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if kind not in (pa.string(), pa.large_string(), pa.string_view()):
        return False
    chunks = (np.frombuffer(each.buffers()[2] or b"", np.uint8) for each in column.cast(pa.string()).chunks)
    return any(((data >= ord("A")) & (data != ord("e"))).any() for data in chunks)  # e, as in 1e-05


def floats_of(column: pa.Array | pa.ChunkedArray) -> Floats:
    """Convert a column, with NaN for null. The result may be a view of it, and read-only.

    Pyarrow's own conversion imports pandas, which takes longer.
    """
    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    if len(column) and not column.null_count:
        whole = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        floats = whole if whole.type == pa.float64() else whole.cast(pa.float64(), safe=False)
        return np.asarray(np.from_dlpack(floats), dtype=float)
    values = np.full(len(column), np.nan)
    if len(column) > column.null_count:
        valid = np.from_dlpack(column.is_valid().cast("uint8").combine_chunks()).view(bool)
        values[valid] = np.from_dlpack(column.drop_null().cast("float64", safe=False).combine_chunks())
    return values
