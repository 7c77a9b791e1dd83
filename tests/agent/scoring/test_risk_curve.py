from brakelab.agent import evaluate
from brakelab.learning import Stops, fit
from brakelab.sim import measure


def test_each_point_of_the_curve_is_what_that_risk_gives_alone(cli, tmp_path):
    model = fit(Stops.from_table(measure("wet-floor", 1000)))
    model.save(tmp_path / "model.json")
    common = ("evaluate", "wet-floor", "--model", "model.json", "-n", 100, "--policy", "safe", "--json")
    summary = cli(*common, "--policy", "line", "--risk", "0.2,0.001", "--risk", 0.02, "-o", "e.csv").json
    assert [each["name"] for each in summary["policies"]] == ["safe@0.001", "safe@0.02", "safe@0.2", "line"]
    assert [each["proven"] for each in summary["risk_curve"]] == [False, True, True]
    for point in summary["risk_curve"]:
        alone = evaluate("wet-floor", "safe", 100, model=model, risk=point["risk"]).summary()
        assert point["mean_speed"] == alone["policies"][0]["mean_speed"] and "risk_curve" not in alone


def test_risks_that_no_policy_takes_or_that_are_no_chances_are_refused(cli):
    for risks, words in (("0.1,0.01", "Only the policy 'safe'"), ("0.1,x", "'x'"), ("7", "--risk is 7")):
        refused = cli("evaluate", "lesson", "--policy", "reckless", "--risk", risks)
        assert refused.status == 2 and words in refused.err
