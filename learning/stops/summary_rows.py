"""Rows that sum up the stops (Total, Mean, Max...), and headers that stand again among them."""

import math
import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from brakelab.common.arrays import Mask, picked
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.named_columns import Column, Table, floats_of, may_hold_words
from brakelab.learning.tables.quantities import TRIAL, words

# In lower case and without accents, as `_plain` leaves them.
STATISTIC = (
    "(sub|grand)? ?tota(l|ls|le|les|is|al|ux|lt)|sums?|(gesamt|zwischen)?summe|(ins)?gesamt(ergebnis)?"
    "|ergebnis|somme|suma|somma|soma|som|summa|razem|celkem|yhteensa|toplam"
    "|итого?|всего|сумма|合計|合计|总计|総計|小计|小計|합계"
    "|means?|mittelwerte?|durchschnitt(swert)?|promedio|gemiddelde?|medelvarde|gennemsnit|gjennomsnitt"
    "|keskiarvo|prumer|ortalama|среднее|平均[値值]?|평균|summary|medi(an[ae]?|aan)|медиана|中央値|中位数"
    "|st(an)?d?(ard)? ?(dev(iation)?|err(or)?|abw(eichung)?)( ?[sp])?|stabw|ecart ?type|desviacion|desvio"
    "|deviazione|標準偏差|标准差|varian(ce|z)|percentile|quartile|[σø∑⌀]"
)
AMBIGUOUS = (  # a statistic, or else a grade of floor, a setting or a person
    "averages?|avg|moyenne|media|mittel|medel|srednia|sd|std|count|anzahl|(max|min)(imum|imal|ima|imo)?"
    "|massimo|longest|shortest|highest|lowest|worst case|best case|макс(имум)?|мин(имум)?|最[大小][値值]?"
)
ABBREVIATION = r"n|se|sem|ave|av|var|range|all|overall|p\d\d|q[13]|μ"  # a label only where a number belongs
SCOPE = r"( (of|for|at|over|per|by|all|stopping|braking|distances?|speeds?)\b.*)?"
MOST_LISTED = 5


def drop_summaries(table: Table, speed: str, distance: str) -> tuple[Table, list[str]]:
    """Return the table without its labelled rows, and a sentence on them if there are any."""
    labels = sorted(_labels(table, speed, distance), key=lambda label: label[2].argmax())
    if not labels:
        return table, []
    dropped = np.any([rows for _, _, rows, _ in labels], axis=0)
    lengths = table.numbers(distance, np.any([sure & rows for *_, rows, sure in labels], axis=0))
    filled = floats_of(pa.compute.binary_length(table.text(distance))) > 0
    for column, _, rows, sure in labels:
        # Leaving out a real stop is as bad as counting a summary, since it may be the longest.
        longest = lengths > np.nanmax(lengths[~dropped], initial=-np.inf)
        if not sure and (np.count_nonzero(rows) > 1 or longest[rows].any()):
            table.refuse(
                rows, column, "may label a summary or describe a stop. Remove the row, or reword the cell"
            )
        heads = rows & np.append(~filled[:-1] & filled[1:] & ~dropped[1:], False)
        table.refuse(heads, column, "may head rows that are no stops. Remove them, or remove this row")
    which = ", ".join(
        f"{cell[:30]!r} (row {table.rows[rows][0]})" for _, cell, rows, _ in labels[:MOST_LISTED]
    )
    count, more = np.count_nonzero(dropped), " and others" * (len(labels) > MOST_LISTED)
    what = "1 row that is no stop" if count == 1 else f"{count:,} rows that are no stops"
    return table.without(dropped), [f"Left out {what}: {which}{more}."]


def refuse_bare_total(table: Table, speed: Column, distance: Column) -> None:
    """Refuse a last row that adds up both columns without a label. It would widen the proven speeds."""
    read = np.isfinite(speed.values) & np.isfinite(distance.values)
    columns = (picked(column.values, read) for column in (speed, distance))
    if all(len(each) > 4 and math.isclose(each[-1], each[:-1].sum(), rel_tol=0.005) for each in columns):
        problem = "is the sum of the rows above. Remove the row, or move it if it is a stop"
        table.refuse(np.arange(len(table)) == np.flatnonzero(read)[-1], speed.name, problem)


def _labels(table: Table, speed: str, distance: str) -> Iterator[tuple[str, str, Mask, bool]]:
    """Yield each label's column, its text, its rows, and whether it is surely a label."""
    for name, column in zip(table.names, table.cells.columns, strict=True):
        if not may_hold_words(column):
            continue
        text = column.cast(pa.string())
        cells = text.unique()
        numeric = name in (speed, distance) or bool(TRIAL.fullmatch(words(name)))
        sieve = r"\pL" if numeric else "(?i)" + f"{STATISTIC}|{AMBIGUOUS}|[^ -~]".replace(" ?", "[ ._-]*")
        for cell in cells.filter(pa.compute.match_substring_regex(cells, f"{sieve}|[∑⌀]")).to_pylist():
            plain = _plain(cell)
            named = re.search(rf"^({STATISTIC})( |$)| ({STATISTIC})$", plain)
            if name in (speed, distance) and (named or plain == _plain(name)):
                sure = True
            elif name == distance:  # there, "max" may be a stop beyond the sensor's range
                continue
            elif named or re.fullmatch(rf"(\w+ (\d+ )?)?({AMBIGUOUS}){SCOPE}", plain):
                sure = bool(re.fullmatch(f"({STATISTIC}){SCOPE}", plain) or (numeric and name != speed))
            elif numeric and re.fullmatch(ABBREVIATION, plain):
                sure = name != speed
            else:
                continue
            yield name, cell.strip(), floats_of(pa.compute.equal(text, cell)) == 1, sure


def _plain(cell: str) -> str:
    """Return the words of a cell outside brackets, in lower case and without accents or punctuation."""
    bare = "".join(c for c in unicodedata.normalize("NFD", cell) if not unicodedata.combining(c))
    bare = re.sub(r"(?<=\w)\s*[(\[].*", "", unicodedata.normalize("NFKC", bare))
    return words(bare) or bare.strip()
