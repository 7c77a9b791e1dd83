import openpyxl
import pyarrow as pa
import pytest

from brakelab.learning import InputError, Stops, read_stops

HEADER = ["Trial", "Speed", "Distance", "Floor", "Stopped"]
ROWS = [[k, k / 2, distance, "dry", "yes"] for k, distance in enumerate([0.11, 0.35, 0.71, 1.2, 1.81], 1)]
LABELS = [
    *(
        "Total",
        "TOTAL:",
        "Grand total",
        "Sub-total",
        "**Sum**",
        "Dry Total",
        "Mean of run 2",
        "mean_speed",
        "Σ",
    ),
    *(
        "Average (all runs)",
        "avg.",
        "St dev",
        "Std. Dev.",
        "STDEV.S",
        "Median",
        "Average stopping distance",
        "worst case",
        "Min",
        "Max.",
        "Run 2 mean",
    ),
    *(
        "Gesamt",
        "Mittelwert",
        "Ø",
        "Moyenne",
        "Écart-type",
        "Média",
        "Promedio",
        "Итого",
        "合計",
        "平均",
        "평균",
    ),
]


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        path = tmp_path / "stops.csv"
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in [HEADER, *rows]), encoding="utf-8")
        return read_stops(path)

    return read


@pytest.mark.parametrize("column", [0, 1, 3, 4])
@pytest.mark.parametrize("label", LABELS)
def test_a_labelled_row_is_no_stop(read, label, column):
    summary = ["", 1.5, 0.71, "", ""]
    summary[column] = label
    if (label, column) == ("Dry Total", 4):
        summary[column] = "Yes Total"  # a sheet's subtotal is named after a value in its own column
    stops = read(*ROWS[:2], summary, *ROWS[2:])
    assert stops.distance.tolist() == [row[2] for row in ROWS]
    assert "Left out 1 row " in stops.notes[1]
    assert "(row 4)" in stops.notes[1]


@pytest.mark.parametrize("column", [0, 3])
def test_a_block_of_statistics(read, column):
    block = {"Total": (7.5, 4.18), "Average": (1.5, 0.836), "Min": (0.5, 0.11), "Max": (2.5, 1.81)}
    rows = [[label * (column == 0), *values, label * (column == 3), ""] for label, values in block.items()]
    assert len(read(*ROWS, *rows)) == 5


def test_later_errors_still_name_the_right_row(read):
    with pytest.raises(InputError, match="row 8"):
        read(*ROWS, ["n", 5, 5, "", ""], [6, 1, "far", "", ""])


@pytest.mark.parametrize("note", ["dry", "max payload", "average grip", "summer", "Samantha", "n"])
def test_a_stop_is_not_dropped_for_a_note(read, note):
    assert read(*ROWS, [6, 1.5, 2.5, note, "yes"]).distance[-1] == 2.5


def test_a_stop_is_not_dropped_for_equalling_the_mean(read):
    assert len(read(*ROWS, ["", 1.5, 0.836, "", ""])) == 6


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[6, 1, 9, "total brake failure", "yes"]], "row 7.*reword"),
        ([[6, 1, 9, "average", "yes"]], "row 7.*reword"),
        ([[k, 1, k / 20, "average", "yes"] for k in (6, 7, 8)], "row 7.*reword"),
        ([[6, "max", 9, "dry", "yes"]], "row 7.*reword"),
        ([[6, 1, 9, "Max", "yes"]], "row 7.*reword"),
        ([[6, 2, "max", "dry", "yes"]], "'max' is not a number"),
        ([["Means by speed", "", "", "", ""], ["", 1, 0.35, "", ""]], "row 7.*may head"),
        ([["", 7.5, 4.18, "", ""]], "row 7.*sum of the rows above"),
    ],
)
def test_a_row_that_may_be_either_is_refused(read, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(*ROWS, *rows)


def test_workbooks_and_tables_in_memory(tmp_path):
    book = openpyxl.Workbook()
    for row in [HEADER, *ROWS, [], ["Total", 7.5, 4.18], [None, 1.5, 0.836, "Mean"]]:
        book.active.append(row)
    book.save(tmp_path / "stops.xlsx")
    assert len(read_stops(tmp_path / "stops.xlsx")) == 5
    kind = pa.array([None, None, "Total"]).dictionary_encode()
    assert len(Stops.from_table(pa.table({"kind": kind, "speed": [1, 2, 3], "distance": [1, 4, 5]}))) == 2
