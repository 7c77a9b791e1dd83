"""The one reader of tables: delimited text, Parquet and Excel workbooks."""

import json
from dataclasses import replace
from pathlib import Path

from brakelab.common.errors import InputError, check_version
from brakelab.common.saving.whole_files import PathLike, side_file
from brakelab.learning.tables import header_search
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.dataset_format import DATASET_FORMAT, RECORD_ENDING
from brakelab.learning.tables.delimited import from_rows, read_text
from brakelab.learning.tables.named_columns import RECORD_KEY, Table, table_of

MAX_BYTES = 4 * 10**9
MAX_WORKBOOK_BYTES = 200 * 10**6
MAX_ROWS = 50_000_000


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
        table = read_text(file, source)
    if not len(table):
        raise InputError(f"{source} has no rows of numbers. Give a table with a header and numbers below it.")
    _check_size(source, len(table), MAX_ROWS, "rows")
    if record.is_file():
        return replace(table, cells=table.cells.replace_schema_metadata({RECORD_KEY: record.read_bytes()}))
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
    try:
        with file.open("rb") as stream, pa.parquet.ParquetFile(stream) as content:
            _check_record((content.schema_arrow.metadata or {}).get(RECORD_KEY, b"{}"), source)
            _check_size(source, content.metadata.num_rows, MAX_ROWS, "rows")
            return table_of(content.read(), source)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{source} cannot be read as Parquet: {error}") from None


def _read_workbook(file: Path, source: str) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(file) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"{source} cannot be read as a workbook: {error}") from None
    texts = {name: [[_sheet_cell(cell) for cell in row] for row in rows] for name, rows in sheets.items()}
    tables = [
        name for name, rows in texts.items() if header_search.holds_table(rows[: header_search.HEAD_ROWS])
    ]
    if len(tables) > 1:
        raise InputError(
            f"{source} has tables on the sheets {' and '.join(map(repr, tables))}. "
            "Save the one that you mean as a file of its own."
        )
    rows = texts[tables[0]] if tables else []
    found = header_search.find_layout(rows[: header_search.HEAD_ROWS])
    return from_rows(rows[found.skip :], found, source)


def _sheet_cell(cell: object) -> str:
    # A final zero keeps the number 1.234 from looking like grouped thousands.
    text = str(cell)
    return f"{text}0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text
