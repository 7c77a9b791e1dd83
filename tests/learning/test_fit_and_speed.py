from pathlib import Path

import pytest
from PIL import Image
from pytest import approx

from brakelab.app.figures.fit import descent_figure
from brakelab.learning import STOP_DATA, fit


@pytest.fixture(autouse=True)
def files(cli):
    Path("stops.csv").write_text("speed,distance\n" + "".join(f"{v},{d}\n" for v, d in STOP_DATA))
    fit(STOP_DATA).save("saved.json")


def listing():
    return sorted(path.name for path in Path().iterdir())


def test_fit_reports_and_writes_nothing_unasked(cli):
    summary = cli("fit", "stops.csv", "--json").json
    assert (summary["n"], summary["speed_range"]) == (13, [0.2, 2.0])
    assert summary["line"]["mse"] == approx(0.000356, abs=5e-7)
    text = cli("fit", "stops.csv").out
    assert all(
        words in text for words in ("column 'speed'", "0.8095 v + 0.07122", "line suits", "Not proven")
    )
    assert listing() == ["saved.json", "stops.csv"]


def test_fit_saves_a_model_and_its_plot_and_replaces_neither_unasked(cli):
    with Path("stops.csv").open("a") as file:
        file.write("1.0,\n")
    result = cli("fit", "stops.csv", "-o", "model.json", "--json")
    assert "Skipped 1 row" in result.err
    assert Path("model.json").read_bytes() == Path("saved.json").read_bytes()
    with Image.open("model.json.png") as plot:
        assert plot.width > 1000
    again = cli("fit", "stops.csv", "-o", "model.json")
    assert again.status == 2
    assert "--force" in again.err
    assert cli("fit", "stops.csv", "-o", "stops.csv", "--force").status == 2


def test_a_fit_that_diverged_leaves_no_model(cli):
    result = cli("fit", "stops.csv", "-o", "model.json", "--lr", 0.5, "--steps", 30)
    assert result.status == 2
    assert "diverged" in result.err
    assert listing() == ["saved.json", "stops.csv"]


def test_a_half_trained_line_is_called_so(cli):
    assert "half trained" in cli("fit", "stops.csv", "--steps", 1, "-o", "model.json").out
    advice = cli("speed", "model.json", 1, "--policy", "line", "--json").json
    assert advice["speeds"] == [2.4]
    assert "half trained" in advice["assumptions"][1]


def test_speed_by_the_lessons_rule(cli):
    advice = cli("speed", "saved.json", 1.5, 1, 0.1, "--policy", "line", "--json").json
    assert (advice["speeds"], advice["proven"]) == ([1.5, 0.9, 0.0], False)
    assert cli("speed", "saved.json", 1, "--policy", "line", "--margin", 0, "--json").json["speeds"] == [1.1]


def test_speed_refuses_too_few_stops(cli):
    refused = cli("speed", "saved.json", 1, "--json")
    assert (refused.status, refused.out) == (2, "")
    assert "299 stops" in refused.err and "--accept-unproven" in refused.err


def test_speed_is_safe_by_default_and_says_what_limits_it(cli):
    speed = ("speed", "saved.json", "--accept-unproven")
    advice = cli(*speed, 50, 1, 0.1, "--json").json
    assert advice["speeds"] == [2.0, fit(STOP_DATA).limits(accept_unproven=True).speed(1), 0.0]
    assert advice["limited_by"] == ["fastest measured speed", "distance", "slowest measured speed"]
    assert cli(*speed, 1.25, "--margin", 0.25, "--json").json["speeds"] == advice["speeds"][1:2]
    assert "299 stops" in cli(*speed, 1).out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("speed saved.json nan", "nan"),
        ("speed saved.json 1 --margin -0.1", "-0.1"),
        ("speed saved.json 1 --risk 5", "--risk is 5"),
        ("speed saved.json 1 --policy fast", "'fast'"),
        ("speed stops.csv 1", "stops.csv"),
        ("speed missing.json 1", "missing.json"),
        ("fit missing.csv", "missing.csv"),
        ("fit stops.csv --steps 0", "--steps is 0"),
        ("fit stops.csv --lr nan", "--lr is nan"),
        ("fit stops.csv --speed-unit furlongs", "furlongs"),
        ("fit stops.csv --speed-column distance", "both"),
    ],
)
def test_bad_input(cli, arguments, cause):
    result = cli(*arguments.split())
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_the_descent_figure_draws_the_history():
    model = fit(STOP_DATA, lr=0.1, steps=100)
    drawn = descent_figure(model).axes[0].lines[0].get_xydata()
    assert drawn[[0, -1]].ravel() == approx([0, 1.0938, 100, 0.000517], rel=1e-3)
