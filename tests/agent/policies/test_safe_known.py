from functools import cache

import numpy as np
import pytest

from brakelab.agent import evaluate, run
from brakelab.learning import InputError, Stops, fit
from brakelab.sim import measure
from brakelab.worlds import load_world

TOLD = {"task.known": ["robot.payload"]}
CARRIER = load_world("warehouse", {"robot.payload": {"choice": [0.0, 60.0]}})


@cache
def model():
    return fit(Stops.from_table(measure(CARRIER, 5000), given="robot.payload"))


def play(settings, episodes=30, **options):
    return evaluate(load_world(CARRIER, settings), "safe", episodes, model=model(), **options).scores[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("task", "gain"), [("stop", 1.1), ("approach", 1.04)])
def test_an_empty_carrier_goes_faster_only_if_it_knows(task, gain):
    told, untold = (play(keys, task=task) for keys in (TOLD, {}))
    ratio, empty = told.columns["speed"] / untold.columns["speed"], told.drawn["robot.payload"] == 0
    assert ratio[empty].mean() > gain and np.allclose(ratio[~empty], 1, atol=0.01)
    assert not told.crashed.any() and told.policy.claims["proven"]


@pytest.mark.filterwarnings("error")
def test_the_proof_covers_any_measured_payload_but_no_other_change():
    between = play(TOLD | {"robot.payload": 20.0}, 5, task="approach")
    assert between.policy.claims["proven"] and set(between.columns["outcome"]) == {"safe"}
    assert not play(TOLD | {"robot.payload": 20.0, "robot.payload_height": 0.3}, 1).policy.claims["proven"]
    assert not play({"robot.payload": 61.0}, 1).policy.claims["proven"]


def test_a_known_payload_beyond_those_measured_is_refused():
    with pytest.raises(InputError, match="measured at 0 to 60"):
        play(TOLD | {"robot.payload": {"uniform": [0.0, 80.0]}})


@pytest.mark.parametrize(("payload", "given"), [({"choice": [0.0, 60.0]}, "robot.payload"), (7.0, None)])
def test_run_fits_given_the_known_key_that_varies(payload, given):
    keys = {"task.known": ["task.distance", "robot.payload"], "robot.payload": payload}
    model = run(load_world(CARRIER, keys), stops=300, episodes=1).model
    assert (model.given and model.given.column) == given
