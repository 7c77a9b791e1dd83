"""The one reader of tables: delimited text, Parquet and Excel workbooks."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from brakelab.learning import layout
from brakelab.learning.datasets import DATASET_FORMAT, PARQUET_KEY, RECORD_ENDING
from brakelab.learning.errors import InputError
from brakelab.learning.files import PathLike, side_file
from brakelab.learning.tables import Table, table_of
from brakelab.learning.versions import check_version

if TYPE_CHECKING:
    pass

MAX_BYTES = 4 * 10**9
MAX_WORKBOOK_BYTES = 200 * 10**6
MAX_ROWS = 50_000_000
MAX_COLUMNS = 2000
HEAD_BYTES = 120_000


def read_table(path: PathLike) -> Table:
    """Read a table with any usual separator, decimal mark, encoding and rows of title above its header."""
    file, source = Path(path), f"'{path}'"
    if not file.is_file():
        raise InputError(f"{source} is not a file. Give a table of CSV, TSV, Parquet or xlsx.")
    workbook = file.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods")
    _check_size(source, file.stat().st_size, MAX_WORKBOOK_BYTES if workbook else MAX_BYTES, "bytes")
    if (record := side_file(file, RECORD_ENDING)).is_file():
        _check_record(record.read_bytes(), f"'{record}'")
    if workbook:
        table = _read_workbook(file, source)
    elif file.suffix.lower() in (".parquet", ".pq"):
        table = _read_parquet(file, source)
    else:
        table = _read_text(file, source)
    if not len(table):
        raise InputError(f"{source} has no rows of numbers. Give a table with a header and numbers below it.")
    _check_size(source, len(table), MAX_ROWS, "rows")
    return table


def _check_size(source: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"{source} has {size:,} {unit}, and the limit is {limit:,}. Use a part of it.")


def _check_record(record: bytes, source: str) -> None:
    try:
        content = json.loads(record)
    except (ValueError, RecursionError):
        raise InputError(f"The record of the dataset in {source} is damaged. Restore or remove it.") from None
    if isinstance(content, dict) and "format_version" in content:
        check_version(content["format_version"], DATASET_FORMAT, f"The dataset {source}")


def _read_parquet(file: Path, source: str) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(file) as content:
            _check_record((content.schema_arrow.metadata or {}).get(PARQUET_KEY, b"{}"), source)
            _check_size(source, content.metadata.num_rows, MAX_ROWS, "rows")
            return table_of(content.read(), source)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{source} cannot be read as Parquet: {error}") from None


def _read_workbook(file: Path, source: str) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(file) as book:
            sheets = {n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"{source} cannot be read as a workbook: {error}") from None
    texts = {name: [[_sheet_cell(cell) for cell in row] for row in rows] for name, rows in sheets.items()}
    tables = [name for name, rows in texts.items() if layout.holds_table(rows[: layout.HEAD_ROWS])]
    if len(tables) > 1:
        raise InputError(
            f"{source} has tables on the sheets {' and '.join(map(repr, tables))}. "
            "Save the one that you mean as a file of its own."
        )
    rows = texts[tables[0]] if tables else []
    found = layout.find_layout(rows[: layout.HEAD_ROWS])
    return _from_rows(rows, found.skip, _column_names(found, rows, source), source)


def _sheet_cell(cell: object) -> str:
    # A final zero keeps the number 1.234 from looking like grouped thousands.
    text = str(cell)
    return f"{text}0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text


def _read_text(file: Path, source: str) -> Table:
    import pyarrow as pa
    from charset_normalizer import from_path

    decoded = from_path(file, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None or "\0" in (text := str(decoded))[:HEAD_BYTES]:
        raise InputError(f"{source} is not text. Give a table of CSV, TSV, Parquet or xlsx.")
    del decoded  # it holds the file's bytes
    head = text[:HEAD_BYTES]
    separator = layout.find_separator(head)
    rows = list(islice(layout.split(head, separator), layout.HEAD_ROWS))
    found = layout.find_text_layout(head, rows, separator)
    names = _column_names(found, rows, source)
    if separator != " " and "#" not in head:
        with suppress(pa.ArrowInvalid):  # rows of uneven length need the slower way
            return _from_even_text(text, separator, found.skip, names, source)
    try:
        return _from_rows(layout.split(text, separator), found.skip, names, source, pad=separator != " ")
    except csv.Error as error:
        raise InputError(
            f"{source} cannot be split into cells ({error}). Check its quotation marks."
        ) from None


def _column_names(found: layout.Layout, rows: list[list[str]], source: str) -> list[str]:
    names = found.names or [""] * max(map(len, rows[found.skip :]), default=0)
    _check_size(source, len(names), MAX_COLUMNS, "columns")
    return [name.lstrip("# ") or f"column {index + 1}" for index, name in enumerate(names)]


def _from_even_text(text: str, separator: str, skip: int, names: list[str], source: str) -> Table:
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    cells = arrow_csv.read_csv(
        pa.py_buffer(text.encode()),
        arrow_csv.ReadOptions(column_names=names, skip_rows_after_names=skip),
        arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values=True),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table_of(cells, source, skip + 1)


def _from_rows(
    rows: Iterable[list[str]], skip: int, names: list[str], source: str, *, pad: bool = True
) -> Table:
    """Collect rows of cells. Short rows end in blanks if `pad`; else nothing says which cell is missing."""
    import pyarrow as pa

    width = len(names)
    cells: list[str] = []
    numbers = []
    for number, row in enumerate(islice(rows, skip, None), skip + 1):
        if not any(row) or (row[0][:1] == "#" and layout.is_comment(row)):
            continue
        if len(row) != width:
            if "".join(row[width:]).strip() or (len(row) < width and not pad):
                raise InputError(
                    f"{source}, row {number}: {' | '.join(row)[:80]!r} has {len(row)} cells, but the header has "
                    f"{width}. Check its separators and decimal marks."
                )
            row = (row + [""] * width)[:width]
        cells += row
        numbers.append(number)
    columns = [pa.array(cells[index::width], pa.string()) for index in range(width)]
    return Table(pa.table(columns, names=names), source, np.array(numbers, dtype=np.int64))
