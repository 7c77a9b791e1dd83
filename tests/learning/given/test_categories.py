"""Values that are kept apart, as people's own tables hold them."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.special import ndtri

from brakelab.learning import InputError, Model, fit, read_stops

FRICTION = {"Concrete": 0.7, "epoxy": 0.5, "wet": 0.25}


def write_stops(counts=(4000, 4000, 4000), names=tuple(FRICTION), column="Floor"):
    rng = np.random.default_rng(0)
    floor = np.repeat(np.arange(3), counts)
    speed = 2 * 0.1 ** rng.random(len(floor))
    distance = longest(speed, np.take(list(FRICTION.values()), floor), rng.random(len(floor)))
    rows = (f"{v:.4f};{d:.5f};{names[f]}" for v, d, f in zip(speed, distance, floor, strict=True))
    Path("stops.csv").write_text("\n".join([f"speed;distance;{column}", *rows]), "utf-8")


def longest(speed, friction, share=0.99):
    return speed**2 / (2 * 9.81 * friction) * (1 + 0.05 * ndtri(share))


def test_each_floor_gets_its_own_proven_speed_and_no_floor_the_worst(cli):
    write_stops()
    report = cli("fit", "stops.csv", "--given", "floor", "-o", "model.json", "--json").json
    assert report["given"] == {"column": "Floor", "categories": ["concrete", "epoxy", "wet"]}
    for name, friction in [*FRICTION.items(), (None, 0.25)]:
        given = ("--given", f"floor={name}") if name else ()
        advice = cli("speed", "model.json", longest(1.0, friction), 50, *given, "--json").json
        assert advice["proven"] and 0.9 < advice["speeds"][0] <= 1
        assert advice["limited_by"] == ["distance", "fastest measured speed"]

    export = (
        "export",
        "model.json",
        "--format",
        "nav2",
        "--reaction-time",
        0,
        "--margin",
        0,
        "--footprint",
        0.3,
    )
    dry = cli(*export, "--given", "floor=concrete", "-o", "dry.yaml", "--json").json
    worst = cli(*export, "-o", "worst.yaml", "--json").json
    assert dry["proven"] and 1 < dry["room_at_top_speed"] / longest(dry["top_speed"], 0.7) < 1.2
    assert worst["room_at_top_speed"] > longest(worst["top_speed"], 0.25)
    text = Path("dry.yaml").read_text()
    assert "only while 'floor' is 'concrete'" in text and yaml.safe_load(text)


def test_the_floors_share_the_chance_of_a_wrong_proof(cli):
    write_stops((1000, 1000, 407))  # 299 would prove one floor alone, and 408 each of three
    model = fit(read_stops("stops.csv", given="floor"))
    assert model.limits(given={"floor": "epoxy"}).proven
    for given in ({"floor": "wet"}, None):
        with pytest.raises(InputError, match=r"where 'Floor' is 'wet', .* takes 408 stops"):
            model.limits(given=given)


def test_between_two_of_few_numbers_the_worse_holds(cli):
    write_stops((1500,) * 3, ("0", "12.5", "30"), "load (kg)")
    model = fit(read_stops("stops.csv", given="load"))
    light, between, middle = (model.limits(given={"load": each}).speed(0.2) for each in (0, 0.1, 12.5))
    assert between == pytest.approx(middle) and light > 1.1 * middle
    assert not model.given.covers(30.01)


def test_a_floor_on_which_no_stop_ends_has_no_speed(cli):
    rows = [f"{v},{v * v},true,dry" for v in np.random.default_rng(0).uniform(0.2, 2, 500)] + [
        "0.2,,false,ice",
        "1,,false,ice",
    ]
    Path("stops.csv").write_text("\n".join(["speed,distance,stopped,floor", *rows]))
    assert cli("fit", "stops.csv", "--given", "floor", "-o", "model.json").status == 0
    model = Model.load("model.json")
    assert model.limits(given={"floor": "dry"}).speed(10) > 1
    assert model.limits(given={"floor": "ice"}).speed(10) == model.limits().speed(10) == 0


@pytest.mark.parametrize(
    ("names", "column", "problem"),
    [
        (("a", "b", "c"), "surface", "no column 'surface'"),
        (("a", "b", "c"), "distance", "part of the stop itself"),
        (("a", "", "c"), "floor", "row 12, column 'Floor': '' is blank"),
        (("1", "2", "3 kg"), "floor", "'3 kg' is not a number"),
        (("a", "b", "c" * 101), "floor", "up to 100 letters"),
        (("a", "b", "c"), "floor", "is 'c', the stops have but one speed"),
    ],
)
def test_a_column_that_will_not_do_is_refused(cli, names, column, problem):
    write_stops((10, 10, 1), names)
    result = cli("fit", "stops.csv", "--given", column)
    assert result.status == 2 and problem in result.err


def test_a_second_column_or_one_of_two_alike_is_not_chosen_silently(cli):
    Path("stops.csv").write_text("speed,distance,load (kg),load (%)\n1,1,5,10\n2,3,5,10\n")
    assert "depends on one" in cli("fit", "stops.csv", "--given", "load (kg)", "--given", "load (%)").err
    assert "could be 'load (kg)' or 'load (%)'" in cli("fit", "stops.csv", "--given", "load").err


def test_a_floor_called_average_is_not_dropped_as_a_summary(cli):
    write_stops((60, 60, 60), ("average", "good", "poor"))
    result = cli("fit", "stops.csv", "--given", "floor")
    assert result.status == 2 and "reword the cell" in result.err


def test_one_category_may_be_spelled_in_several_ways(cli):
    write_stops((5, 5, 5), ("Béton", " be\u0301ton", "wet"))
    assert read_stops("stops.csv", given="floor").known.categories == ("béton", "wet")


def test_closing_punctuation_makes_no_category_and_other_marks_are_asked_about(cli):
    write_stops((5, 5, 5), ("dry.", "Dry", "dry"))
    assert read_stops("stops.csv", given="floor").known.categories == ("dry",)
    write_stops((5, 5, 5), ("A+", "A-", "1-2 mm sand"))
    assert len(read_stops("stops.csv", given="floor").known.categories) == 3
    write_stops((5, 5, 5), ("wet tiles", "wet-tiles", "dry"))
    with pytest.raises(InputError, match="'wet-tiles' may be 'wet tiles'"):
        read_stops("stops.csv", given="floor")


def test_a_value_that_will_not_do_is_refused(cli):
    write_stops((20, 20, 20))
    fit(read_stops("stops.csv", given="floor")).save("model.json")
    fit(read_stops("stops.csv")).save("plain.json")
    for arguments, problem in {
        ("model.json", "--given", "floor=ice"): "measured at 'concrete', 'epoxy', 'wet'",
        ("model.json", "--given", "load=3"): "depends on 'Floor' alone",
        ("model.json", "--given", "wet"): "one KEY=VALUE",
        ("model.json", "--given", "floor=wet", "--given", "floor=epoxy"): "one KEY=VALUE",
        ("model.json", "--given", "floor=wet", "--policy", "line"): "same for every value",
        ("plain.json", "--given", "floor=wet"): "does not depend on 'floor'",
    }.items():
        result = cli("speed", *arguments, 1, "--accept-unproven")
        assert result.status == 2 and problem in result.err
