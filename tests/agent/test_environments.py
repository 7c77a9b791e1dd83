import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from physics import G, rolling, world

from brakelab.agent import evaluate
from brakelab.agent.tasks import EPISODES
from brakelab.learning import InputError

IDS = ["brakelab/Stop-v0", "brakelab/Approach-v0"]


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


def test_only_a_crash_costs():
    with gymnasium.make(IDS[1], world=world(task__time_limit=3.0, task__distance=1.0)) as env:
        env.reset(seed=0)
        *before, last = (info["cost"] for _, info in finish(env, 3))
        assert (set(before), last) == ({0}, 1)
        env.reset()
        assert {info["cost"] for _, info in finish(env, 0)} == {0}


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
        assert (again.tolist(), info) == (firsts[2].tolist(), {"episode_number": 2})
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
