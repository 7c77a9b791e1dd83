import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from physics import rolling, world

import brakelab.agent  # noqa: F401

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
