import json

import pytest
from built_lesson import DATA, PLOTLY, SHIPPED, lesson_data

from brakelab.app.classroom import page
from brakelab.app.classroom.rolls import read_rolls
from brakelab.learning import InputError
from brakelab.worlds import load_world

REBUILD = "Rebuild it with: brakelab lesson -o docs/lesson.html --force"
# PyBullet builds differ in their last digits, which can tip a rounding or a speed on the 0.05 grid.
TOLERANCES = {"seconds": 0.02, "position": 0.005, "speed": 0.021, "wheel": 0.21, "safe": 0.051}
ROLLS = [(1, 30.5), (2, 61), (5, 149.5)]


def differences(ours, theirs, place="", tolerance=0.0021):
    if isinstance(ours, dict) and ours.keys() == theirs.keys():
        for key in ours:
            yield from differences(ours[key], theirs[key], f"{place}.{key}", TOLERANCES.get(key, tolerance))
    elif isinstance(ours, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{place}[{index}]", tolerance)
    elif abs(ours - theirs) > tolerance if isinstance(ours, float) else ours != theirs:
        yield place


def test_the_shipped_page_is_current():
    pages = [SHIPPED.read_text(encoding="utf-8"), page.assemble(lesson_data())]
    shipped, fresh = (DATA.sub("", PLOTLY.sub("", text)).splitlines() for text in pages)
    same_sources = shipped == fresh  # named, so that pytest does not print a diff of it all
    assert same_sources, REBUILD
    assert list(differences(*(json.loads(DATA.search(text)[0]) for text in pages)))[:5] == [], REBUILD
    assert max(len(text.encode()) for text in pages) < 8_000_000


def test_a_page_knows_its_own_world_seed_and_data():
    lesson, rolls = load_world("lesson"), page.EXAMPLE_ROLLS
    others = [(load_world("lesson", ["robot.max_speed=1"]), None, 0), (lesson, rolls, 0), (lesson, None, 1)]
    assert len({page.fingerprint(*built) for built in [(lesson, None, 0), *others]}) == 4
    assert page.fingerprint(lesson, None, 0) == "4a38c8", "Codes that were handed out would no longer open"


def test_the_command_writes_a_page_for_another_world_with_the_class_s_data(cli, tmp_path):
    (tmp_path / "rolls.csv").write_text("Books,Roll,Distance (cm)\n1,1,30\n2,1,\n3,1,91\n")
    arguments = ("lesson", "warehouse", "--set", "robot.max_speed=0.3", "--data", "rolls.csv", "-o", "a.html")
    result = cli(*arguments)
    assert result.status == 0
    assert "blank cell: 1" in result.err
    assert "Predicting 'Distance (cm)' from 'Books'" in result.err
    assert "left out: 'Roll'" in result.err
    data = json.loads(DATA.search((tmp_path / "a.html").read_text(encoding="utf-8"))[0])
    assert (data["opening"], data["robot"]["data"], data["robot"]["speeds"][-1]) == ("ramp", "world", 0.3)
    assert data["datasets"]["ramp"]["points"] == [[1, 30], [3, 91]]
    assert "--force" in cli(*arguments).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "floor.friction=0"], "cannot stop"),
        (["--set", "robot.max_speed=0.06"], "too slow"),
        (["--x-column", "books"], "--data"),
        (["--data", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_leaves_no_page(cli, tmp_path, arguments, message):
    result = cli("lesson", "-o", "a.html", *arguments)
    assert result.status == 2
    assert message in result.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1,30.5\n2,61\n5,149.5", {}),
        ("Our ramp\n\nstack;far\n1;30,5\n2;61\n5;149,5\n", {}),
        ("Distance (cm),Books\n30.5,1\n61,2\n149.5,5", {}),
        ("team,books,distance_cm\nA,1,30.5\nB,2,61\nA,5,149.5", {}),
        ("Books,Roll 1,Roll 2,Mean\n1,30.5,,30.5\n2,,61,61\n5,149.5,,149.5", {}),
        ("Books,Roll 1,Roll 2\n1,9,30.5\n2,9,61\n5,9,149.5", {"y_column": "Roll 2"}),
        ("No. of books,1st try,Second go\n1,30.5,\n2,,61\n5,149.5,", {}),
        ("Group,Books used,Roll 1,Roll 2\n3,1,30.5,\n3,2,,61\n4,5,149.5,", {}),
        ("Trial,Stack,Far\n1,1,30.5\n2,2,61\n3,5,149.5", {}),
        ('"","distance.rolled","start.mark"\n"1",30.5,1\n"2",61,2\n"3",149.5,5', {}),
        ("Books,Distance,Distance 2\n1,30.5,\n2,,61\n5,149.5,", {}),
        ("Books,Roll 1 (cm),Roll 2 (m)\n1,30.5,\n2,,0.61\n5,,1.495", {}),
        ("Books,Distance (cm),,\n1,30.5,,\n2,,61,\n5,,,149.5", {}),
        ("p,q\n30.5,1\n61,2\n149.5,5", {"x_column": "q"}),
        ("p,q\n30.5,1\n61,2\n149.5,5", {"y_column": "1"}),
        ("p,q,r\n0,30.5,1\n0,61,2\n0,149.5,5", {"x_column": "r", "y_column": "q"}),
    ],
)
def test_the_columns_of_a_file_are_found(tmp_path, text, columns):
    (tmp_path / "rolls.csv").write_text(text)
    assert read_rolls(tmp_path / "rolls.csv", **columns).points == ROLLS


def test_each_numbered_roll_is_a_point_and_other_columns_are_named(tmp_path):
    text = "Team,Books,Try 1 (cm),Try 1 time,Try 2 (cm),Tyr 3\nA,1,30,2,33,31\nA,2,61,3,,62\n"
    (tmp_path / "rolls.csv").write_text(text)
    rolls = read_rolls(tmp_path / "rolls.csv")
    assert rolls[:3] == (("Books", "Distance (cm)"), [(1, 30), (1, 33), (2, 61)], 1)
    assert rolls.used == ("Books", "Try 1 (cm)", "Try 2 (cm)")
    assert rolls.left_out == ("Team", "Try 1 time", "Tyr 3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p,q,r\n1,2,3\n4,5,6", "`x_column`"),
        ("books,cm\n1,30\n2,far\n3,90", "row 3"),
        ("Books,Roll 1 (cm),Roll 2 (tiles)\n1,30,1\n2,60,2", "different units"),
        ("books,cm\n2,30\n2,31", "two different"),
        ("books,cm\n1,1e9\n2,3", "larger unit"),
        pytest.param("books,cm\n" + "1,2\n3,4\n" * 1001, "2,002 points", id="long"),
    ],
)
def test_a_file_that_gives_no_line_is_refused(tmp_path, text, message):
    (tmp_path / "rolls.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_rolls(tmp_path / "rolls.csv")
