"""Turn delimited text, or any rows of cells, into a table."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from brakelab.common.errors import InputError
from brakelab.learning.tables import header_search
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.header_search import Layout
from brakelab.learning.tables.named_columns import Table, table_of

HEAD_BYTES = 120_000  # that show the encoding and the header: more would slow every read
MAX_COLUMNS = 2000
DITTOS = frozenset(('"', "〃", "”", "“", "„", "''", '-"-', "ditto"))  # the same as the cell above
NOT_ASCII = bytes(range(128, 256))


def read_text(file: Path, source: str) -> Table:
    """Read a text file. Its encoding, separator and header are those that its start shows."""
    from charset_normalizer import from_bytes

    with file.open("rb") as stream:
        start = stream.read(HEAD_BYTES).rstrip(NOT_ASCII)  # so as not to end within a character
    decoded = from_bytes(start, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{source} is not text. Give a table of CSV, TSV, Parquet or xlsx.")
    lines = io.StringIO(str(decoded), newline=None).readlines()
    separator = header_search.find_separator(lines)
    found = header_search.find_text_layout(lines, separator)
    if len(found.names) > MAX_COLUMNS:
        raise InputError(f"{source} has {len(found.names):,} columns, and the limit is {MAX_COLUMNS:,}.")
    body = "".join(lines[found.skip :])
    plain = separator != " " and "\n#" not in f"\n{body}" and f'{separator} "' not in body
    plain = plain and not any(DITTOS.intersection(line.strip().split(separator)) for line in lines)
    if plain and (table := _read_even(file, decoded.encoding, separator, '"' in body, found, source)):
        return table
    encoding = "utf-8-sig" if decoded.encoding == "utf_8" else decoded.encoding
    with file.open(encoding=encoding, errors="replace") as text:
        rows = _split_body(islice(text, found.skip, None), separator, len(found.names))
        try:
            return from_rows(rows, found, source, pad=separator != " ")
        except csv.Error as error:
            raise InputError(
                f"{source} cannot be split into cells ({error}). Check its quotation marks."
            ) from None


def _split_body(lines: Iterable[str], separator: str, width: int) -> Iterator[list[str]]:
    """Split rows so that no quotation mark swallows the rows after it. One alone in its cell is a ditto."""

    def with_dittos(line: str) -> str:
        if '"' not in line:
            return line
        cells = line.split() if separator == " " else line.rstrip("\n").split(separator)
        if len(cells) != width:
            return line
        return separator.join("〃" if cell.strip() == '"' else cell for cell in cells) + "\n"

    for row in header_search.split(map(with_dittos, lines), separator, strict=True):
        if "\n" in (joined := separator.join(row)):
            inner = [line.split(separator) for line in joined.split("\n")]
            if header_search.holds_table([cells for cells in inner if len(cells) == width]):
                raise csv.Error(f"a quoted cell holds whole rows, after {separator.join(inner[0])[:60]!r}")
        yield row


def from_rows(rows: Iterable[list[str]], found: Layout, source: str, *, pad: bool = True) -> Table:
    """Collect the rows below a header. Short rows end in blanks if `pad`; else they are refused."""
    width = len(found.names)
    cells: list[str] = []
    numbers = []
    for number, row in enumerate(rows, found.skip + 1):
        if not any(row) or (row[0][:1] == "#" and header_search.is_comment(row)):
            continue
        if "--" in row[0] + row[len(row) > 1] and header_search.is_rule(row):
            continue
        if len(row) != width:
            if "".join(row[width:]).strip() or (len(row) < width and not pad):
                raise InputError(
                    f"{source}, row {number}: {' | '.join(row)[:80]!r} has {len(row)} cells, but the table "
                    f"has {width} columns. Check its separators and decimal marks."
                )
            row = (row + [""] * width)[:width]
        if cells and not DITTOS.isdisjoint(row):
            row = [above if cell in DITTOS else cell for above, cell in zip(cells[-width:], row, strict=True)]
        cells += row
        numbers.append(number)
    columns = [pa.array(cells[index::width], pa.string()) for index in range(width)]
    return Table(pa.table(columns, names=found.labels), source, np.array(numbers, dtype=np.int64))


def _read_even(
    file: Path, encoding: str, separator: str, quoted: bool, found: Layout, source: str
) -> Table | None:
    """Read a file quickly, if each line below its header is one full row. Otherwise return None."""
    try:
        cells = pa.csv.read_csv(
            pa.input_stream(file, compression=None),
            pa.csv.ReadOptions(column_names=found.labels, skip_rows=found.skip, encoding=encoding),
            pa.csv.ParseOptions(delimiter=separator, quote_char=quoted and '"', ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(found.labels, pa.string())),
        )
    except (pa.ArrowException, UnicodeError):
        return None
    # A stray quotation mark swallows the rows after it, and pyarrow does not complain.
    if quoted and any(
        pa.compute.any(pa.compute.match_substring_regex(c, r"[\r\n]")).as_py() for c in cells.columns
    ):
        return None
    return table_of(cells, source, found.skip + 1)
