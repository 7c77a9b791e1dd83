"""A tall tricycle stops upright from every steady command, and tips as it steers hard."""

import pytest
from nav2_files import FINE, write_file

from brakelab.agent import evaluate
from brakelab.agent.audit import audit, auditor, workability
from brakelab.learning import Stops, fit
from brakelab.sim import measure
from brakelab.worlds import world_from_dict

SMOOTHER = {"max_velocity": [1.2, 0.0, 1.2], "min_velocity": [0.0, 0.0, -1.2]}


def tricycle(height):
    robot = {"drive": "tricycle", "mass": 45.0, "wheelbase": 0.6, "track": 0.5, "com_height": height}
    robot |= {"max_speed": 1.2, "max_turn_rate": 1.2, "steering_rate": 180.0, "max_acceleration": 1.5}
    keys = {"brake": {"latency": 0.1, "deceleration": 1.5}, "scene": {"route": [[0, 0], [0.5, 0]]}}
    return world_from_dict({"robot": robot | {"max_reverse_speed": 0.0}, "lidars": [FINE], **keys})


@pytest.mark.parametrize(("height", "lifts"), [(0.7, True), (0.2, False)])
def test_the_policy_safe_says_that_it_may_tip(height, lifts):
    stops = measure(tricycle(height), 400, turning=True)
    assert not any(stops["tipped"].to_pylist())
    played = evaluate(tricycle(height), "safe", 1, task="route", model=fit(Stops.from_table(stops)), risk=0.3)
    assert ("may tip" in " ".join(played.scores[0].policy.claim.verdict)) == lifts


def test_the_audit_fails_it_with_a_run_that_tips(tmp_path, monkeypatch):
    monkeypatch.setattr(workability.Workability, "of", lambda *_: None)
    monkeypatch.setattr(auditor, "RUNS", 0)
    zone = {"type": "circle", "radius": 3.0, "action_type": "stop", "min_points": 1}
    found = audit(tricycle(0.7), write_file(tmp_path / "params.yaml", zone, {}, SMOOTHER), nav2="jazzy")
    assert found.status == "failed" and found.failures[0].trial.ending == "tipped"
