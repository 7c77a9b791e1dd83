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
from brakelab.learning.tables.dataset_format import write_table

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
        "speed,distance,payload,floor\nm/s,m,kg,\n" + body("{},{},5,dry"),
        "| Speed | Distance |\n|:--|--:|\n" + body("| {} | {} |"),
        "Speed | Distance\n--- | ---\n" + body("{} | {}"),
        "+---+---+\n| speed | distance |\n+===+===+\n" + body("| {} | {} |\n+---+---+"),
        "speed (m/s)  distance (m)\n-----  -----\n" + body("{}  {}"),
        "run,speed before braking,stop_distance_laser\n" + body("{i},{},{}"),
        "speed at brake,speed after braking,distance to stop,distance to wall\n" + body("{},9,{},9"),
        "Player notes\nData: 1 output (y)\n 3 rows\n\nData: y x\n" + body("{1} {0}"),
        'speed,distance,floor\n0.5,0.45,dry\n1,0.86,"\n2.25,1.7,"\n',
        'speed,distance,floor,by\n0.5,0.45,dry,Jo\n1,0.86,","\n2.25,1.7,","\n',
        "true_speed,speed,velocity,distance,true_distance\n" + body("9,{},9,{},9"),
    ],
)
def test_tables_as_people_write_them(read, text):
    assert_same(read(text))


@settings(max_examples=120)
@given(
    rows=st.lists(
        st.tuples(st.integers(1, 99_999), st.integers(-999, 999_999)), min_size=1, max_size=6, unique=True
    ),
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
        ("speed_kmh_gps,distance_cm_laser", 1 / 3.6, 0.01),
        ("Speed before braking in mph,Distance travelled (ft)", 0.44704, 0.3048),
        ("V (mm/s),D (in)", 0.001, 0.0254),
    ],
)
def test_units_in_the_header(read, header, speed_unit, distance_unit):
    stops = read(f"{header}\n10,20\n")
    assert (stops.speed[0], stops.distance[0]) == approx((10 * speed_unit, 20 * distance_unit))
    assert all(name in stops.notes[0] for name in header.split(","))


@pytest.mark.parametrize("title", ["", "Rolls of class 9\n"])
@pytest.mark.parametrize("row", ["1,3O", "l,30", "1O,3O", "1,30 cm", "n/a,30"])
def test_a_mistyped_first_row_is_not_taken_for_a_title(read, title, row):
    with pytest.raises(InputError, match=f"row {1 + bool(title)}"):
        read(f"{title}{row}\n2,68\n3,99\n4,131\n", speed_column="1", distance_column="2")


def test_a_mistyped_first_row_is_not_taken_for_the_header(read):
    with pytest.raises(InputError, match="row 2"):
        read("speed,distance\n1O,3O\n2,68\n3,99\n")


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
        ('speed,distance,note\n1,2,"open\n2,9,x\n3,9,shut"\n4,9,x\n', "whole rows"),
        ("speed;distance\n1;860\n2;1.450\n", "row 3.*grouped thousands"),
        ("speed;distance (mm)\n1;1.450\n2;2.210\n", "row 2.*grouped thousands"),
        ("speed,distance,distance_upper_yd\n1,2,3\n", "unit of column 'distance_upper_yd'"),
        ("speed,distance (cm),distance_upper\n1,35,0.38\n", "'0.38' cm is far below"),
        ("speed,distance_upper\n1,2\n", "`distance_column`"),
        ("speed_rpm,distance\n1,2\n", "`speed_column`"),
        ("speed,distance,kg\nknots,m,kg\n1,2,3\n", "'knots'"),
        ("speed,distance,stopped\n1,2,maybe\n", "'maybe'"),
        ("speed_mph,speed_kph,distance\n1,2,3\n", "'speed_mph' or 'speed_kph'.*`speed_column`"),
        ("speed,distance,distance\n1,2,3\n", "2 columns called 'distance'"),
        ("speed (knots),distance\n1,2\n", "'knots'.*`speed_unit`"),
        ("speed,length\n1,2\n", "'length'.*`distance_column`"),
        ("1,2\n3,4\n", "`speed_column`"),
        ("speed,distance,real_stops\n1,2,23\n", "real_speed_low"),
        ("speed,distance\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_bad_tables_are_refused_by_row_and_value(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_point_groups_thousands_of_millimetres(read):
    short = "".join(f"{index};{100 + index}\n" for index in range(1, 300))
    assert read(f"speed;distance (mm)\n{short}300;1.450\n").distance[-2:] == approx([0.399, 1.45])
    assert read("speed;distance\n1;1\n2;1.450\n3;3\n").distance.tolist() == [1, 1.45, 3]


def test_a_ditto_mark_stands_for_the_cell_above(read):
    stops = read('speed;distance;stopped\n1;0,3;yes\n";0,4;"\n2;9;no\n〃;9;"\n')
    assert stops.speed.tolist() == [1, 1, 2, 2]
    assert stops.distance.tolist() == [0.3, 0.4, math.inf, math.inf]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("distance (cm),distance_upper (cm)\n1,35,38", {}),
        ("distance (cm),distance_upper\n1,35,38", {}),
        ("distance,distance_upper_mm\n1,0.35,380", {}),
        ("dist_cm,Distance upper bound [m]\n1,35,0.38", {}),
        ("Stopping distance,upperDistance\n1,0.35,0.38", {}),
        ("distance,Upper (cm)\n1,0.35,38", {}),
        ("distance,distance_upper\n1,,0.38\n2,1,1", {}),
        ("length,distance_upper\n1,35,38", {"distance_column": "length", "distance_unit": "cm"}),
        ("distance,distance_upper (m)\n1,35,0.38", {"distance_unit": "cm"}),
    ],
)
def test_the_longer_reading_is_never_ignored(read, text, options):
    stops = read(f"speed,{text}\n", **options)
    assert stops.distance_upper[0] == approx(0.38)
    assert "longer reading" in stops.notes[-1]


def test_whole_floats_are_written_as_floats(tmp_path):
    import pandas as pd

    columns = {"trial": [0, 1], "speed": [1.0, 2.0], "far": [-3e15, 0.0], "wild": [math.inf, 1.0]}
    write_table(tmp_path / "stops.csv", [pa.table({**columns, "note": ["a,b", "c"]})])
    loaded = pd.read_csv(tmp_path / "stops.csv")
    assert [kind.kind for kind in loaded.dtypes[:4]] == ["i", "f", "f", "f"]
    assert loaded[list(columns)].to_dict("list") == columns


def test_the_certified_line_of_norris(shared_data):
    line = fit(read_stops(shared_data / "Norris.dat")).line
    assert (line.w, line.b) == approx((1.00211681802045, -0.262323073774029), rel=1e-9)


def test_lost_readings_are_skipped_and_endless_stops_are_infinite(read):
    stops = read("speed,distance,stopped\n1,-0.01,TRUE\n2,,True\n3,,FALSE\n4,7,false\n")
    assert stops.speed.tolist() == [1, 3, 4]
    assert stops.distance.tolist() == [-0.01, math.inf, math.inf]
    assert "Skipped 1 row " in stops.notes[1]
    assert "2 stops never ended" in stops.notes[2]


def test_a_long_file_is_read_to_its_end(read):
    text = "speed,distance,floor\n" + "".join(f"1.5,2.{index:05},béton\n" for index in range(30_000))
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
