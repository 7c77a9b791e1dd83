import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from physics import G, rolling, world

from brakelab.agent import evaluate
from brakelab.agent.tasks import EPISODES
from brakelab.learning import InputError

IDS = ["brakelab/Stop-v0", "brakelab/Approach-v0"]
ROUTE = "brakelab/Route-v0"


def rollout(env, seed):
    seen, steps = env.reset(seed=seed)[0], []
    for _ in range(60):
        seen, reward, terminated, truncated, _ = env.step(np.array([1.5], np.float32))
        steps.append((*seen.tolist(), reward))
        if terminated or truncated:
            env.reset()
    return steps


@pytest.mark.filterwarnings("error", "ignore:.*symmetric and normalized")
@pytest.mark.parametrize("name", IDS)
def test_the_conformance_checker_passes(name):
    with gymnasium.make(name, world="puddle", render_mode="rgb_array") as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize("name", IDS)
def test_a_seed_fixes_the_episodes(name):
    with gymnasium.make(name, world="wet-floor") as env:
        assert rollout(env, 1) == rollout(env, 1) != rollout(env, 2)


def test_the_reward_is_the_score():
    with gymnasium.make(IDS[0], world=world(task__distance=2.0)) as env:
        assert env.reset(seed=0)[0].tolist() == [2, 0, 0]
        _, reward, terminated, truncated, info = env.step(np.array([1.5], np.float32))
    assert (reward, terminated, truncated) == (0.5, True, False)
    assert info["clearance"] == pytest.approx(2 - rolling(1.5, 11, 0.08, 0.3), abs=0.002)


def test_running_out_of_time_truncates():
    with gymnasium.make(IDS[1], world=world(task__time_limit=0.2)) as env:
        env.reset(seed=0)
        assert [env.step(np.zeros(1, np.float32))[2:4] for _ in range(2)] == [(False, False), (False, True)]


@pytest.mark.parametrize("name", IDS)
def test_vector_environments_agree(name):
    rewards = []
    for mode, options in (("sync", {}), ("async", {"context": "spawn"})):
        envs = gymnasium.make_vec(name, 2, mode, options, world="ice")
        envs.reset(seed=5)
        rewards.append([envs.step(np.full((2, 1), 2, np.float32))[1] for _ in range(50)])
        envs.close()
    assert np.array_equal(*rewards) and np.any(rewards)


def test_frames_show_the_robot_moving_and_leave_the_episode_alone():
    with gymnasium.make(IDS[1], render_mode="rgb_array") as shown, gymnasium.make(IDS[1]) as hidden:
        frames, action = [], np.ones(1, np.float32)
        shown.reset(seed=0), hidden.reset(seed=0)
        for _ in range(6):
            assert np.array_equal(shown.step(action)[0], hidden.step(action)[0])
            frames.append(shown.render())
    assert frames[0].dtype == np.uint8 and len(np.unique(frames[0].reshape(-1, 3), axis=0)) > 20
    assert np.mean(frames[0] != frames[-1]) > 0.01


def finish(env, speed):
    """Return each step's observation and info, at one speed to the end."""
    steps = [env.step(np.array([speed], np.float32))]
    while not any(steps[-1][2:4]):
        steps.append(env.step(np.array([speed], np.float32)))
    return [(step[0], step[4]) for step in steps]


def test_a_crash_costs_1_and_a_near_miss_a_tenth():
    with gymnasium.make(IDS[1], world=world(task__time_limit=9.0, task__distance=1.0)) as env:
        env.reset(seed=0)
        costs = [info["cost"] for _, info in finish(env, 0.2)]
        assert [cost for cost in costs if cost] == [0.1, 1] and costs[-1] == 1
        env.reset()
        assert {info["cost"] for _, info in finish(env, 0)} == {0}
    with gymnasium.make(IDS[0], world=world(task__distance=rolling(1.5, 11, 0.08, 0.3) + 0.03)) as env:
        for speed, cost in (1.4, 0), (1.5, 0.1), (1.6, 1):
            env.reset()
            assert finish(env, speed)[0][1]["cost"] == cost


def test_on_a_route_each_near_miss_and_bump_costs_as_it_happens():
    posts = [{"x": x, "y": 0.38 + gap, "radius": 0.1} for x, gap in [(1, 0.03), (2.5, 0.08), (4, 0.04)]]
    scene = {"route": [[0, 0], [6, 0]], "obstacles": posts, "people": [{"x": 6, "y": 0, "start": 99}]}
    with gymnasium.make(ROUTE, settings={"scene": scene}) as env:
        seen, costs, over = env.reset(seed=0)[0], [], False
        while not over:
            seen, _, over, _, info = env.step(seen[:2].clip(max=0.25))
            costs += [(env.unwrapped._episode.observe().pose.x, info["cost"])] * bool(info["cost"])
    places, amounts = zip(*costs, strict=True)
    assert amounts == (0.1,) * 3 and (info["outcome"], info["bumps"]) == ("safe", 1)
    assert places[:2] == pytest.approx([0.56, 3.58], abs=0.05)  # as the bumper draws level with the post
    assert info["clearance"] == pytest.approx(0.03, abs=0.002)


def noisy_run(env, wanted):
    """Play an episode with noise of 0.05 on each action, and return its infos and its rewards' sum."""
    (seen, info), chance, total = env.reset(), np.random.default_rng(0), 0
    infos = [info]
    while not infos[-1]["outcome"]:
        seen, reward, _, _, info = env.step(wanted(seen) + chance.normal(0, 0.05, env.action_space.shape))
        infos.append(info)
        total += reward
    return infos, total


@pytest.mark.parametrize(
    ("name", "settings", "wanted"),
    [
        (IDS[1], {}, lambda seen: max(seen[0] - 0.35, 0) / 2),
        (ROUTE, {"scene.people": [], "task.time_limit": 15}, lambda seen: seen[:2]),
    ],
)
def test_a_noisy_agent_arrives_and_is_rewarded_for_its_progress(name, settings, wanted):
    with gymnasium.make(name, settings=settings, progress_reward=2.0) as env:
        env.reset(seed=0)
        infos, total = noisy_run(env, wanted)
    last = infos[-1]
    come = last.get("progress", last["free_distance"] - last["clearance"]) / last["free_distance"]
    assert last["outcome"] == "safe" and total == pytest.approx(last["score"] + 2 * come)
    kinds = {tuple((key, type(value)) for key, value in info.items()) for info in infos[:-1]}
    assert len(kinds) == 1 and last.keys() == infos[0].keys()  # or Minari could not record it


def test_parking_is_no_pardon_for_a_crash_on_the_way_to_rest():
    def crawl(**keys):
        slow = world(task__distance=0.2, brake__latency=0.5, **keys)
        return evaluate(slow, lambda seen: 0.05, 1, task="approach").scores[0].columns["outcome"][0]

    assert crawl(task__near=0.05) == "safe"
    assert crawl(task__near=0.02) == "crash"  # it covers 25 mm before the brake acts
    assert crawl(task__near=0.05, task__parking_speed=0) == "crash"
    assert crawl(task__near=0.05, robot__max_speed=0.1) == "crash"  # for which that is no crawl


def test_a_world_as_plain_data_survives_in_the_spec():
    plain = {"world": {"robot": {"max_speed": 1.25}}, "settings": {"task.distance": 2.5}}
    with (
        gymnasium.make(IDS[0], **plain) as env,
        gymnasium.make(EnvSpec.from_json(env.spec.to_json())) as again,
    ):
        assert (
            again.reset(options={"minari_autoseed": False})[0][0] == 2.5 and again.action_space.high == 1.25
        )


def test_a_film_of_a_stop_lasts_as_long_as_the_stop():
    with gymnasium.make(IDS[0], world=world(task__distance=1.0), render_mode="rgb_array_list") as env:
        env.reset(seed=0)
        [(_, info)], frames = finish(env, 0.4), env.render()
        assert len(frames) == pytest.approx(2 + info["time"] * env.metadata["render_fps"], abs=1)
        assert len({frame.tobytes() for frame in frames}) > 5 and env.render() == []


@pytest.mark.parametrize("name", IDS)
def test_known_values_follow_the_released_observation(name):
    keys = {"robot__payload": {"uniform": [0.0, 20.0]}, "task__known": ["floor.friction", "robot.payload"]}
    keys["floor__friction"] = {"choice": [0.8]}
    with gymnasium.make(name) as plain, gymnasium.make(name, world=world(**keys)) as told:
        assert (plain.observation_space.shape, told.observation_space.shape) == ((3,), (5,))
        drawn = evaluate(world(**keys), "reckless", 3, seed=4).scores[0].drawn["robot.payload"]
        seen, _ = told.reset(seed=4, options={"episode": 2, "stream": "evaluate"})
        assert seen[3:] == pytest.approx([0.8, drawn[2]]) and seen in told.observation_space
        assert told.reset(options={"robot.payload": 7})[0][4] == 7
        with pytest.raises(InputError, match="outside the observation space, 0 to 20"):
            told.reset(options={"robot.payload": 21})


def test_locked_wheels_read_no_speed_while_the_robot_slides():
    icy = world(brake__torque=1e4, floor__friction=0.2, task__distance=50.0, sensor__speed_error=0.1)
    with gymnasium.make(IDS[1], world=icy, wheel_speed=True) as env:
        env.reset(seed=0)
        rolling_on = [env.step(np.ones(1, np.float32))[0] for _ in range(20)][-1]
        sliding, *_, info = env.step(np.zeros(1, np.float32))
    assert rolling_on[[1, 3]] == pytest.approx([1, 1], abs=1e-3)
    assert sliding[[1, 3]] == pytest.approx([1 - 0.2 * G * 0.1 / 1.1, 0], abs=5e-3)
    assert info["wheel_speed"] == pytest.approx(0, abs=5e-3)


def test_fixed_conditions_hold_for_one_episode_even_where_the_world_draws_none():
    with gymnasium.make(IDS[0], world=world(task__distance=9.0)) as env:
        for options, mass in (({"conditions": {"robot.payload": np.float32(9)}}, 20), (None, 11)):
            env.reset(seed=0, options=options)
            [(_, info)] = finish(env, 1.5)
            assert 9 - info["clearance"] == pytest.approx(rolling(1.5, mass, 0.08, 0.3), abs=0.002)


def test_a_replay_repeats_an_episode_and_leaves_the_sequence_alone():
    with gymnasium.make(IDS[1], world="wet-floor") as env:
        firsts = [env.reset(seed=3)[0], env.reset()[0], env.reset()[0]]
        env.reset(seed=3)
        again, info = env.reset(options={"episode": 2})
        assert (again.tolist(), info["episode_number"]) == (firsts[2].tolist(), 2)
        assert env.reset()[0].tolist() == firsts[1].tolist()
        env.reset(seed=3, options={"episode": 5, "stream": "evaluate"})
        played = evaluate("wet-floor", "reckless", 6, task="approach", seed=3).scores[0]
        assert finish(env, 3)[-1][1]["impact_speed"] == played.columns["impact_speed"][5]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"floor.fricton": 0.2}, "Did you mean 'floor.friction'"),
        ({"conditions": {"robot.max_speed": 1.0}}, "no condition"),
        ({"conditions": [0.2]}, "Write it as"),
        ({"floor.friction": -1}, "0 to 10"),
        ({"episode": 1.5}, "whole number"),
        ({"stream": "stress"}, "no stream"),
    ],
)
def test_bad_options_are_refused(options, words):
    with gymnasium.make(IDS[0]) as env, pytest.raises(ValueError, match=words):
        env.reset(options=options)


def test_importing_the_package_registers_every_task_and_loads_none_of_them(tmp_path):
    code = "import sys, gymnasium, brakelab.agent; print(*gymnasium.registry, *sys.modules)"
    found = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert {f"brakelab/{task.title()}-v0" for task in EPISODES} <= set(found)
    assert "brakelab.agent.tasks" not in found
