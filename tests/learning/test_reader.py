import math
from contextlib import suppress

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from pytest import approx

from brakelab.learning import InputError, fit, read_stops
from brakelab.learning.datasets import write_table

SPEED, DISTANCE = [0.5, 1.0, 2.25], [0.45, 0.86, 1.7]
ROWS = list(zip(SPEED, DISTANCE, strict=True))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "stops.csv"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_stops(path, **options)

    return read


def body(pattern):
    return "".join(pattern.format(v, d, i=i) + "\n" for i, (v, d) in enumerate(ROWS, 1))


def assert_same(stops):
    assert stops.speed.tolist() == approx(SPEED)
    assert stops.distance.tolist() == approx(DISTANCE)


@pytest.mark.parametrize(
    "text",
    [
        "Brake test, Monday\nmass,16.5\n\nspeed,distance\n" + body("{},{}"),
        "sep=;\nspeed, m/s;distance, m\n" + body("{};{}").replace(".", ","),
        "speed,distance\n" + body('"{}","{}"').replace(".", ","),
        "speed,distance\nm/s,m\n" + body("{},{}"),
        '"","speed","dist"\n' + body('"{i}",{},{}'),
        '"speed" "dist"\n' + body('"{i}" {} {}'),
        "# speed distance\n" + body("{} {}"),
        "speed (m/s) distance [m]\n" + body("  {}   {}"),
        "initial speed   stopping distance\n" + body("{}   {}"),
        "speed,distance\n# dry floor\n" + body("{},{}") + "# the end\n",
        "speed,distance\n" + body("{},{},"),
        "speed,distance,note\n" + body("{},{}"),
        "speed,distance,note\n" + body('{},{},"two\nlines, and a comma"'),
        '"A title\nof two lines"\nspeed,distance\n' + body("{},{}"),
        "run,speed,distance\n" + body("#{i},{},{}"),
        "true_speed,speed,velocity,distance,true_distance\n" + body("9,{},9,{},9"),
    ],
)
def test_tables_as_people_write_them(read, text):
    assert_same(read(text))


@settings(max_examples=120)
@given(
    rows=st.lists(st.tuples(st.integers(1, 99_999), st.integers(-999, 999_999)), min_size=1, max_size=6),
    separator=st.sampled_from([",", ";", "\t", "|", "  "]),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["Essai de freinage à 20 °C"], ["Robot 7", ""]]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    order=st.permutations(range(3)),
    gaps=st.booleans(),
)
def test_any_way_of_saving_gives_the_same_stops(
    read, rows, separator, mark, encoding, newline, title, case, order, gaps
):
    def number(hundredths):
        text = f"{hundredths / 100:.2f}".replace(".", mark)
        return f'"{text}"' if mark == separator else text

    table = [[case("speed"), case("distance"), "floor"], *([number(v), number(d), "béton"] for v, d in rows)]
    lines = [separator.join(row[index] for index in order) + newline * gaps for row in table]
    stops = read(newline.join(title + lines).encode(encoding))
    assert np.column_stack([stops.speed, stops.distance]) == approx(np.array(rows) / 100)


PIECES = [
    "speed",
    "distance",
    "stopped",
    "real_stops",
    "(",
    "m",
    "1",
    "2.5",
    "1,5",
    "1e999",
    "-",
    "nan",
    "false",
]


@pytest.mark.filterwarnings("error")
@settings(max_examples=300)
@given(
    st.sampled_from([b"", b"speed,distance\n", b"speed distance\n1 2\n", b"speed;distance;stopped\n1;2;\n"]),
    st.binary(max_size=40)
    | st.lists(st.sampled_from([*PIECES, *',,;\t "#\n\n\n\r'])).map("".join).map(str.encode),
)
def test_any_bytes_give_stops_or_a_clear_error(read, start, rest):
    with suppress(InputError):
        stops = read(start + rest)
        assert np.isfinite(stops.speed).all()
        assert (stops.distance > -math.inf).all()


@pytest.mark.parametrize(
    ("header", "speed_unit", "distance_unit"),
    [
        ("Speed (km/h),Distance [cm]", 1 / 3.6, 0.01),
        ("speed_mph,dist_ft", 0.44704, 0.3048),
        ("velocity_mps,stopping_distance_mm", 1, 0.001),
        ("Speed kph,Braking distance in m", 1 / 3.6, 1),
        ("speedKph,stopDistanceCm", 1 / 3.6, 0.01),
        ("V (mm/s),D (in)", 0.001, 0.0254),
    ],
)
def test_units_in_the_header(read, header, speed_unit, distance_unit):
    stops = read(f"{header}\n10,20\n")
    assert (stops.speed[0], stops.distance[0]) == approx((10 * speed_unit, 20 * distance_unit))
    assert all(name in stops.notes[0] for name in header.split(","))


def test_options_choose_columns_and_units(read):
    assert_same(read(body("{1},{0}"), speed_column="2", distance_column="1"))
    assert_same(read("A,B\n" + body("{},{}"), speed_column="a", distance_column="B"))
    assert read("speed,distance\n36,5\n", speed_unit="KM/H", distance_unit="cm").speed[0] == approx(10)


@pytest.mark.parametrize(
    ("text", "metres"),
    [("0,5;1.250", 1250), ("0,5;1,250", 1.25), ("0.5;1,250", 1250), ("1;1.250", 1.25), ("1;1 250,5", 1250.5)],
)
def test_other_cells_tell_thousands_from_decimals(read, text, metres):
    assert read(f"speed;distance\n{text}\n").distance[0] == metres


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Title\n\nspeed,distance\n1,2\n\n2,far\n", r"row 6, column 'distance': 'far'"),
        ("speed distance\n1 2\n\nfast 3\n", r"row 4, column 'speed': 'fast'"),
        ("speed,distance\n1,oops\nfast,far\n2,3\n", "row 3"),
        ("speed,distance\n1,2\n2,nan\n", "row 3.*'nan'"),
        ("speed,distance\n1,2\n2,inf\n", "row 3.*'inf'"),
        ("speed,distance\n1,2\n,3\n", "row 3.*blank"),
        ("speed,distance\n-1,2\n", "'-1' is negative"),
        ("speed,distance\n1,1e13\n", "limit"),
        ("speed,distance\n1,0,86\n2,1,7\n", "row 2.*3 cells"),
        ("speed;distance\n1;1,250\n", "decimal mark"),
        ("speed;distance\n1;0,5\n2;0,7\n3;1.5\n", "row 4"),
        ("speed distance run\n1 2 1\n2 2\n", "row 3"),
        ('speed,distance,note\n1,2,"open\n2,9,x\n3,9,y\n', "quotation"),
        ("speed,distance,stopped\n1,2,maybe\n", "'maybe'"),
        ("speed_mph,speed_kph,distance\n1,2,3\n", "'speed_mph' or 'speed_kph'.*--speed-column"),
        ("speed,distance,distance\n1,2,3\n", "2 columns called 'distance'"),
        ("speed (knots),distance\n1,2\n", "'knots'.*--speed-unit"),
        ("speed,length\n1,2\n", "'length'.*--distance-column"),
        ("1,2\n3,4\n", "--speed-column"),
        ("speed,distance,real_stops\n1,2,23\n", "real_speed_low"),
        ("speed,distance\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_bad_tables_are_refused_by_row_and_value(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_lost_readings_are_skipped_and_endless_stops_are_infinite(read):
    stops = read("speed,distance,stopped\n1,-0.01,TRUE\n2,,True\n3,,FALSE\n4,7,false\n")
    assert stops.speed.tolist() == [1, 3, 4]
    assert stops.distance.tolist() == [-0.01, math.inf, math.inf]
    assert "Skipped 1 row " in stops.notes[1]
    assert "2 stops never ended" in stops.notes[2]


def test_a_long_file_is_read_to_its_end(read):
    text = "speed,distance,floor\n" + "1.5,2.5,béton\n" * 30_000
    assert len(read(text)) == len(read(text.encode("utf-16"))) == len(read(text + "# done\n")) == 30_000
    with pytest.raises(InputError, match="row 30002"):
        read(text + "2,far,wet\n")


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Stops")
    for row in [
        ["Brake test", 2024],
        [],
        [None, "Speed (m/s)", "Distance (mm)"],
        *([None, v, d * 1000] for v, d in ROWS),
    ]:
        sheet.append(row)
    book.save(tmp_path / "stops.xlsx")
    assert_same(read_stops(tmp_path / "stops.xlsx"))
    sheet["C5"] = "#DIV/0!"
    book.save(tmp_path / "stops.xlsx")
    assert "Skipped 1 row" in read_stops(tmp_path / "stops.xlsx").notes[1]
    sheet["C5"] = "far"
    book.save(tmp_path / "stops.xlsx")
    with pytest.raises(InputError, match="row 5"):
        read_stops(tmp_path / "stops.xlsx")
    book.copy_worksheet(sheet)
    book.save(tmp_path / "stops.xlsx")
    with pytest.raises(InputError, match="'Stops' and 'Stops Copy'"):
        read_stops(tmp_path / "stops.xlsx")


@pytest.mark.parametrize("name", ["stops.csv", "stops.parquet"])
def test_datasets_open_unless_their_format_is_newer(tmp_path, name):
    table = pa.table({"speed": [*SPEED, 1.0], "distance": [*DISTANCE, None], "stopped": [True] * 4})
    write_table(tmp_path / name, [table], {})
    assert_same(read_stops(tmp_path / name))
    write_table(tmp_path / name, [table], {"format_version": 7}, force=True)
    with pytest.raises(InputError, match="format version 7"):
        read_stops(tmp_path / name)


@pytest.mark.parametrize("name", ["junk.xlsx", "junk.parquet", "junk.csv"])
def test_a_damaged_file_is_refused_by_name(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=name):
        read_stops(tmp_path / name)


def test_parquet_from_elsewhere(tmp_path):
    columns = {"Speed": pa.array(SPEED, pa.float32()), "dist_mm": [450, 860, 1700], "tags": [[1], [], [2]]}
    parquet.write_table(pa.table(columns), tmp_path / "stops.parquet")
    assert_same(read_stops(tmp_path / "stops.parquet"))
    with pytest.raises(InputError, match="list"):
        read_stops(tmp_path / "stops.parquet", speed_column="tags")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(5 * 10**9)
    with pytest.raises(InputError, match="limit"):
        read_stops(tmp_path / "huge.csv")


def test_the_cars_of_1930(shared_data):
    line = fit(read_stops(shared_data / "cars.csv")).line
    assert (line.w, line.b) == approx((3.932409, -17.579095), abs=1e-6)
    line = fit(read_stops(shared_data / "cars.csv", speed_unit="mph", distance_unit="ft")).line
    assert (line.w * 0.44704 / 0.3048, line.b / 0.3048) == approx((3.932409, -17.579095), abs=1e-6)
