"""The Gymnasium environments under random actions, through `gymnasium.make`."""

import time

import gymnasium

import brakelab.agent  # noqa: F401
from brakelab.worlds import bundled_worlds, load_world

STEPS, RESETS = 10_000, 1000


def main() -> None:
    """Print simulated seconds per CPU second of `Approach-v0` and `Route-v0`, and the ms of a reset."""
    print(f"{'Task':10}{'World':12}{'simulated s / CPU s':>20}{'reset (ms)':>12}")
    for world in bundled_worlds():
        task = "Route" if load_world(world).scene else "Approach"
        with gymnasium.make(f"brakelab/{task}-v0", world=world) as env:
            env.reset(seed=0)
            env.action_space.seed(0)
            actions = [env.action_space.sample() for _ in range(STEPS)]
            began = time.process_time()
            for action in actions:
                if any(env.step(action)[2:4]):
                    env.reset()
            stepped = time.process_time()
            for _ in range(RESETS):
                env.reset()
            reset = (time.process_time() - stepped) / RESETS
            simulated = STEPS / env.unwrapped.world.task.control_rate
        print(f"{task:10}{world:12}{simulated / (stepped - began):20,.0f}{1000 * reset:12.2f}")


if __name__ == "__main__":
    main()
