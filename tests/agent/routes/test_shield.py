"""The shield, against agents that do their worst, and a trained agent as a policy."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import FrameStackObservation, RescaleAction, TransformObservation

from brakelab.agent import AgentPolicy, Shield, evaluate
from brakelab.learning import InputError, Stops, fit
from brakelab.sim import measure

BOX = [[[-0.7, -0.6], [2, -0.6], [2, 0.6], [-0.7, 0.6], [-0.7, -0.6]]]
ADVERSARY = {"x": 3, "y": -3, "radius": 0.15, "behaviour": "adversary", "start": {"uniform": [0, 1]}}


@pytest.fixture(scope="module")
def wet_model():
    return fit(Stops.from_table(measure("wet-floor", 3000)))


def make(task, world, **options):
    return gymnasium.make(f"brakelab/{task.title()}-v0", world=world, **options)


def play(env, agent, episodes):
    """Return the infos of each episode."""
    played = []
    for seed in range(episodes):
        seen, info = env.reset(seed=seed)
        played.append([info])
        while not played[-1][-1]["outcome"]:
            seen, *_, info = env.step(agent(seen))
            played[-1].append(info)
    return played


def crashes(played):
    return sum(infos[-1]["outcome"] == "crash" for infos in played)


def wild(space):
    """An agent that holds an extreme or a random action for a while, mostly ahead."""
    chance, held = np.random.default_rng(0), space.high.copy()

    def agent(_):
        if chance.random() < 0.15:
            choices = space.low, space.high, space.high, 9 * space.high, chance.uniform(space.low, space.high)
            held[:] = [choices[chance.integers(5)][part] for part in range(len(held))]
        return held.copy()

    return agent


@pytest.mark.parametrize(("task", "episodes"), [("stop", 100), ("approach", 20)])
def test_no_agent_reaches_the_wall(wet_model, task, episodes):
    with make(task, "wet-floor") as env:
        shielded = play(Shield(env, wet_model), wild(env.action_space), episodes)
        assert crashes(shielded) == 0 and crashes(play(env, wild(env.action_space), episodes)) > episodes / 3
    assert {infos[-1]["outcome"] for infos in shielded} == {"safe"}
    assert len({tuple(info) for infos in shielded for info in infos}) == 1
    assert all(info["proven"] for infos in shielded for info in infos)


@pytest.mark.parametrize("scene", [{"walls": BOX, "route": [(0, 0), (1.5, 0)]}, {"people": [ADVERSARY]}])
def test_no_agent_touches_anything_on_a_route(carrier, model, scene):
    with make("route", carrier(settings={"task.time_limit": 5}, **scene)) as env:
        shielded = play(Shield(env, model), wild(env.action_space), 3)
        assert crashes(shielded) == 0 and crashes(play(env, wild(env.action_space), 3)) >= 2
    allowed = np.array([info["allowed_action"] for infos in shielded for info in infos])
    assert allowed[:, 0].max() > 0.5 and np.abs(allowed[:, 1]).max() > 0.3


def test_it_allows_what_safe_would_and_leaves_a_slower_action_alone(wet_model):
    safe = evaluate("wet-floor", "safe", 1, model=wet_model).scores[0].columns["speed"][0]
    with Shield(RescaleAction(make("stop", "wet-floor"), np.float32(-3), np.float32(0)), wet_model) as env:
        for action, speed, shielded in (0, safe, True), (-2.5, 0.5, False), (np.nan, 0, True):
            env.reset(seed=0, options={"episode": 0, "stream": "evaluate"})
            info = env.step(np.array([action], np.float32))[4]
            assert info["speed"] == pytest.approx(speed) == info["allowed_action"][0]
            assert info["shielded"] == shielded
        assert not env.reset(options={"floor.friction": 0.05})[1]["proven"]
        with pytest.raises(InputError, match="has a shield already"):
            Shield(env, wet_model)


def test_it_says_when_it_is_not_proven_and_survives_in_the_spec(wet_model, tmp_path, caplog):
    wet_model.save(tmp_path / "model.json")
    with Shield(make("stop", "ice"), tmp_path / "model.json") as env:
        assert "another world" in caplog.text
        with gymnasium.make(EnvSpec.from_json(env.spec.to_json())) as again:
            assert again.reset()[1]["proven"] is False
    with pytest.raises(InputError, match="Give one such as"):
        Shield(gymnasium.make("CartPole-v1"), wet_model)


@pytest.mark.parametrize("task", ["approach", "route"])
def test_an_agent_plays_in_evaluate_as_in_its_wrapped_environment(carrier, model, wet_model, task):
    class Agent:
        def predict(self, observation, deterministic):
            return np.tanh(
                observation[-len(env.action_space.low) :] / 9 + [2, -2][: len(env.action_space.low)]
            ), None

    routed = carrier(walls=BOX, route=[(0, 0), (1.5, 0)], settings={"task.time_limit": 3})
    world, learned = (routed, model) if task == "route" else ("wet-floor", wet_model)
    env = RescaleAction(Shield(make(task, world, wheel_speed=True), learned), np.float32(-1), np.float32(1))
    with TransformObservation(env, np.negative, None) as env:
        [scores] = evaluate(world, AgentPolicy(Agent(), env), 2, task=task).scores
        seen, info = env.reset(seed=0, options={"episode": 1, "stream": "evaluate"})
        while not info["outcome"]:
            seen, *_, info = env.step(Agent().predict(seen, True)[0])
    assert scores.policy.name == "Agent+shield" and not scores.crashed.any()
    assert [scores.columns[key][1] for key in ("speed", "clearance")] == [info["speed"], info["clearance"]]


def test_an_agent_is_refused_where_it_would_see_something_else():
    with make("stop", "lesson") as env, pytest.raises(InputError, match="FrameStackObservation cannot"):
        AgentPolicy(abs, FrameStackObservation(env, 2))
    with make("route", "corner", settings={"lidars.0.beams": 90}) as env:
        for task, words in ("stop", "for the route task"), ("route", "has 365 numbers"):
            with pytest.raises(InputError, match=words):
                evaluate("corner", AgentPolicy(lambda seen: seen[:2], env), 1, task=task)


def test_any_named_policy_takes_the_shield(wet_model):
    policies = ["reckless+shield", "safe", "reckless"]
    shielded, safe, _ = evaluate("wet-floor", policies, 50, model=wet_model).scores
    assert np.array_equal(shielded.columns["speed"], safe.columns["speed"]) and shielded.summary()["proven"]
