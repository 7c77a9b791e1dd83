"""A real robot may stop worse in turns to one side, so each side has to prove the risk."""

import json

import numpy as np
import pyarrow as pa
import pytest
from known_robots import shuffled

from brakelab.learning import Model, fit

POINT, BRAKING = [(0, 0)], (1.1, 1.2)


def stops(robots, counts):
    """Turns at 1 m/s to the left by one robot, and to the right by the other, with some straight stops."""
    tables = [robots[0].table(np.linspace(0.5, 1, 20), np.zeros(20))]
    for robot, count, way in zip(robots, counts, (1, -1), strict=True):
        tables.append(robot.table(np.ones(count), np.full(count, way * 0.5), seed=way + 2))
    return pa.concat_tables(tables).drop_columns("true_distance")


def every_command(robot, count, ways):
    """Return so many stops from each command of a small grid, for each way of turning."""
    turns = [0, *(way * turn for way in ways for turn in (0.1, 0.5))]
    commands = [(speed, turn) for speed in (0, 0.5, 1) for turn in turns if speed or turn]
    return robot.table(*shuffled(np.repeat(commands, count, axis=0)).T).drop_columns("true_distance")


@pytest.mark.parametrize(("way", "counts"), [(1, (8000, 8000)), (-1, (8000, 8000)), (-1, (8000, 1500))])
def test_the_worse_side_keeps_the_risk(robot, way, counts):
    # Over both sides together, under 5% of the stops slide.
    good, bad = robot(BRAKING), robot(BRAKING, slide=0.08)
    areas = fit(stops((bad, good)[::way], counts)).swept_areas(0.05)
    polygon = areas.area(POINT, (1, 1), (way * 0.5,) * 2)
    assert bad.escapes(polygon, POINT, 1, way * 0.5, n=2000) <= 0.05


def test_turns_that_fail_to_one_side_close_the_command(robot):
    table = stops([robot(BRAKING)] * 2, (8000, 8000))
    tipped = (table["turn_rate"].to_numpy() < 0) & (np.arange(len(table)) % 13 == 0)
    model = fit(table.append_column("tipped", pa.array(tipped)))
    assert [model.swept_areas(risk).allows((1, 1), (-0.5, -0.5)) for risk in (0.05, 0.1)] == [False, True]


@pytest.mark.parametrize(("count", "ways", "proven"), [(130, (1, -1), True), (400, (1,), False)])
def test_a_proof_takes_enough_turns_each_way(robot, count, ways, proven):
    areas = fit(every_command(robot(BRAKING), count, ways)).swept_areas(0.05)
    assert areas.proven == proven and ("each way" in areas.claim.verdict[0]) != proven


def test_an_older_model_that_pooled_a_real_robots_turns_proves_none(robot, tmp_path):
    fit(every_command(robot(BRAKING), 130, (1, -1))).save(path := tmp_path / "model.json")
    assert Model.load(path).swept_areas(0.05).proven
    content = json.loads(path.read_bytes())
    del content["sweeps"]["sides"]
    path.write_text(json.dumps(content))
    assert "Fit the stops again" in Model.load(path).swept_areas(0.05).claim.objections[0]


def test_turns_that_drift_prove_nothing(robot):
    table = every_command(robot(BRAKING), 130, (1, -1))
    worn = table["end_heading"].to_numpy() * np.linspace(1, 1.3, len(table))
    model = fit(table.set_column(table.column_names.index("end_heading"), "end_heading", [worn]))
    assert "not independent" in model.swept_areas(0.05).claim.objections[0]
