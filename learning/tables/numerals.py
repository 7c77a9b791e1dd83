"""Numbers as people write them: with a decimal point or comma, and with grouped thousands."""

from __future__ import annotations

import re
from collections.abc import Iterable

from brakelab.learning.tables import lazy_arrow as pa

SAMPLE_ROWS = 200  # the decimal mark is read from these
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be 1.234 or 1234
FRACTION = re.compile(r"[-+−]?(?:\d*|\d{1,3}(?:[., '\xa0\u202f]\d{3})+)([.,])\d+(?:[eE][-+]?\d+)?")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that most of the cells show beyond doubt, or None if none does."""
    marks = [
        found[1]
        for cell in map(str.strip, cells)
        if (found := FRACTION.fullmatch(cell))
        and cell.count(found[1]) == 1
        and not EITHER_WAY.fullmatch(cell)
    ]
    return max(".,", key=marks.count) if marks else None


def dotted_like_thousands(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Mark the cells with a point, if there are some and each of them could group thousands, as in 1.450."""
    if decimal_mark(text[:SAMPLE_ROWS].to_pylist()):
        return None
    dotted = pa.compute.match_substring(text, ".")
    either = pa.compute.match_substring_regex(text.filter(dotted), f"^{EITHER_WAY.pattern}$")
    return dotted if pa.compute.all(either).as_py() else None


def plain_numbers(text: pa.ChunkedArray, mark: str | None) -> pa.ChunkedArray:
    """Rewrite each cell as a plain number, or as null if it is none. With no `mark`, 1,234 is none."""
    point = re.escape(mark or ".")
    group = r"[ '\x{a0}\x{202f}" + {".": ",", ",": ".", None: ""}[mark] + "]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    text = pa.compute.replace_substring(text, "−", "-")
    valid = pa.compute.match_substring_regex(
        text, rf"^[-+]?({whole}({point}\d*)?|{point}\d+)([eE][-+]?\d+)?$"
    )
    plain = pa.compute.replace_substring(pa.compute.replace_substring_regex(text, group, ""), ",", ".")
    return pa.compute.if_else(valid, plain, None)
