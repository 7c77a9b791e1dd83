"""The dataset format: a plain CSV or Parquet table, and a record of how it was made."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import PathLike, check_writable, new_file, side_file, write_text
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.named_columns import RECORD_KEY, floats_of

DATASET_FORMAT = 2  # which only adds columns and keys to format 1
RECORD_ENDING = ".meta.json"
ROW_GROUP, GROUP_BYTES = 65_536, 16_000_000  # a row that holds scans is thousands of numbers wide
MAX_WHOLE = 1e21  # larger numbers are written with an exponent, which marks them as floats


def check_table_output(path: PathLike | None, *, force: bool) -> None:
    """Refuse, before any work, a table that `write_table` could not write with its record."""
    if path is not None:
        check_writable(path, None if _is_parquet(path) else side_file(path, RECORD_ENDING), force=force)


def write_table(
    path: PathLike,
    tables: Iterable[pa.Table],
    record: Mapping[str, Any] | None = None,
    *,
    force: bool = False,
) -> None:
    """Stream one or more tables of one schema to a `.csv` or `.parquet` file, whole or not at all.

    The `record` gains the format version, and goes inside a Parquet file or beside a CSV.
    """
    text = None if record is None else json.dumps({"format_version": DATASET_FORMAT, **record}, indent=2)
    parquet = _is_parquet(path)
    with new_file(path, force=force) as scratch:
        if parquet:
            _write_parquet(scratch, iter(tables), text)
            return
        _write_csv(scratch, tables)
        if text is not None:
            write_text(side_file(path, RECORD_ENDING), text + "\n", force=force)


def stored_record(path: PathLike) -> Any:
    """Return the record of a file from `write_table`, less its version, or None if it cannot be read."""
    try:
        if _is_parquet(path):
            with Path(path).open("rb") as file:
                record = json.loads(pa.parquet.read_schema(file).metadata[RECORD_KEY])
        else:
            record = json.loads(side_file(path, RECORD_ENDING).read_bytes())
        return record if record.pop("format_version") == DATASET_FORMAT else None
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None


def stored_batches(path: PathLike, types: Mapping[str, str]) -> Iterator[pa.RecordBatch]:
    """Yield the columns of these names and Arrow types from such a file, in flat memory."""
    try:
        with Path(path).open("rb") as file:
            if _is_parquet(path):
                yield from pa.parquet.ParquetFile(file).iter_batches(columns=list(types))
            else:
                wanted = pa.csv.ConvertOptions(column_types=dict(types), include_columns=list(types))
                yield from pa.csv.open_csv(file, convert_options=wanted)
    except pa.ArrowException as error:
        raise InputError(f"'{path}' is damaged: {error}. Start again with `force=True`.") from None


def _is_parquet(path: PathLike) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"Cannot tell the format of '{path}'. End the name in .csv or .parquet.")
    return suffix == ".parquet"


def _write_csv(path: Path, tables: Iterable[pa.Table]) -> None:
    with path.open("wb") as file:
        for index, table in enumerate(tables):
            options = pa.csv.WriteOptions(include_header=index == 0, quoting_header="none")
            pa.csv.write_csv(_with_points(_as_text(table)), file, options)


def _as_text(table: pa.Table) -> pa.Table:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    for index, field in enumerate(table.schema):
        if field.type == "string":
            quoted = pa.compute.replace_substring_regex(table[index], r"^([=+\-@\t\r])", r"'\1")
            table = table.set_column(index, field, quoted)
    return table


def _with_points(table: pa.Table) -> pa.Table:
    """Write a float column of whole numbers as 1.0, 2.0, so that it does not load as integers."""
    for index, field in enumerate(table.schema):
        # The first value settles most columns, and saves loading pyarrow's functions.
        if pa.types.is_floating(field.type) and not any(v and v % 1 for v in table[index][:1].to_pylist()):
            values = floats_of(table[index])
            whole = np.count_nonzero((np.floor(values) == values) & (abs(values) < MAX_WHOLE))
            if whole == len(values) - table[index].null_count:
                # Unlike text, a decimal is written without quotation marks.
                table = table.set_column(index, field.name, table[index].cast(pa.decimal128(38, 1)))
    return table


def _write_parquet(path: Path, tables: Iterator[pa.Table], record: str | None) -> None:
    first = next(tables)
    schema = first.schema.with_metadata({} if record is None else {RECORD_KEY: record})
    with path.open("wb") as file, pa.parquet.ParquetWriter(file, schema) as writer:
        group: list[pa.Table] = []
        rows = size = 0
        for table in chain([first], tables):
            if rows >= ROW_GROUP or size >= GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group, rows, size = [], 0, 0
            group.append(table)
            rows, size = rows + len(table), size + table.nbytes
        writer.write_table(pa.concat_tables(group))
