"""The words with which people label a row of statistics, and what a cell with one of them means."""

import re
import unicodedata
from collections.abc import Collection
from enum import Enum, auto

# In lower case and without accents, as `plain` leaves them.
SURE = (  # words that name nothing but a statistic
    "(sub|grand)?tota(l|ls|le|les|is|al|ux|lt)|sums?|(gesamt|zwischen)?summe|(ins)?gesamt(ergebnis)?|ergebnis"
    "|somme|suma|somma|soma|som|summa|razem|celkem|yhteensa|toplam"
    "|итого?|всего|сумма|合計|合计|总计|総計|小计|小計|합계"
    "|means?|mittelwerte?|durchschnitt(swert)?|promedio|gemiddelde?|medelvarde|gennemsnit|gjennomsnitt"
    "|keskiarvo|prumer|ortalama|среднее|平均[値值]?|평균|summary|medi(an[ae]?|aan)|медиана|中央値|中位数"
    "|st(an)?d?(ard)? ?(dev(iation)?|err(or)?|abw(eichung)?)( ?[sp])?|stabw|ecart ?type|desviacion|desvio"
    "|deviazione|標準偏差|标准差|varian(ce|z)|percentile|quartile|σ|ø"
)
EXTREME = (
    "(max|min)(imum|imal|ima|imo)?|massimo|longest|shortest|highest|lowest|worst case|best case"
    "|макс(имум)?|мин(имум)?|最[大小][値值]?"
)
# These may also describe a floor, or be someone's initials.
GRADE = "averages?|avg|moyenne|media|mittel|medel|srednia|sd|std|count|anzahl"
TERSE = r"n|se|sem|ave|av|var|range|all|overall|p\d\d|q[13]|μ|\d+ ?%"  # a label only among numbers
FILLER = (
    r"grand|sub|sous|overall|all|the|general|generale|geral|arithmetic|weighted|sample|estandar|standard|padrao"
    r"|runs?|trials?|tests?|stops?|series|sets?|groups?|days?|daily|rows?|values?|speeds?|distances?"
    r"|stopping|braking|above|results?|\d+(st|nd|rd|th)?|[a-z]|[ck]?m|mm|%"
)
STATISTIC = re.compile(rf"\b({SURE}|{EXTREME}|{GRADE})\b")
SCOPE = re.compile(rf"{STATISTIC.pattern} (of|for|at|over|per|across|von|fur|der|de|des|du|del|di)\b.*")
SIGNS = str.maketrans("∑⌀", "σø")  # as letters, they count as words
# Matches every cell that `meaning` may call a label, as it is written. Pyarrow sifts a column with it.
MAYBE_LABEL = "(?i)" + rf"{SURE}|{EXTREME}|{GRADE}|[^ -~]|^\W*({TERSE})\W*$".replace(" ?", "[ ._-]*")


class Meaning(Enum):
    """What a cell says of its row."""

    NOTHING = auto()
    SUMMARY = auto()
    EXTREME = auto()  # "Max": a summary, a setting or a person
    GRADE = auto()  # "Average": a summary or a kind of floor
    UNCLEAR = auto()  # "Total so far", or "total brake failure"


def meaning(cell: str, neighbours: Collection[str] | None) -> Meaning:
    """Judge a cell. `neighbours` are the `plain` cells of its column, or None in a column of numbers."""
    text = plain(cell)
    if neighbours is None:
        return _kind(text) if STATISTIC.search(text) or re.fullmatch(TERSE, text) else Meaning.NOTHING
    bare = plain(re.sub(r"(?<=\w)\s*[(\[].*", "", cell))
    rest = STATISTIC.sub(" ", SCOPE.sub("", bare)).split()
    # A spreadsheet names a subtotal after a value in the same column, as in "Dry Total".
    only_scope = " ".join(rest) in neighbours or all(re.fullmatch(FILLER, word) for word in rest)
    if not (STATISTIC.search(bare) and only_scope):
        return Meaning.UNCLEAR if re.search(rf"^({SURE})\b|\b({SURE})$", text) else Meaning.NOTHING
    return _kind(bare)


def _kind(text: str) -> Meaning:
    if re.search(rf"\b({SURE})\b", text):
        return Meaning.SUMMARY
    return Meaning.EXTREME if re.search(rf"\b({EXTREME})\b", text) else Meaning.GRADE


def plain(cell: str) -> str:
    """Return the words of a cell in lower case, without accents or punctuation."""
    spaced = re.sub(r"(?<=[a-z]{3})(?=[A-Z\d])", " ", cell)
    bare = "".join(c for c in unicodedata.normalize("NFD", spaced) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+|%", unicodedata.normalize("NFKC", bare).lower().translate(SIGNS)))
