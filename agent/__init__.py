"""Policies, tasks and scores; datasets, stress tests and calibration; Gymnasium. `app` and users call it."""

import gymnasium
import lazy_loader

from brakelab.common.errors import PolicyError as PolicyError

# The names in `__init__.pyi` load when first used, so `measure` does not wait for routes or calibration.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

for _task, _world in {"stop": "lesson", "approach": "lesson", "route": "corner"}.items():
    gymnasium.register(
        f"brakelab/{_task.title()}-v0",
        "brakelab.agent.environments:BrakingEnv",
        kwargs={"task": _task, "world": _world},
    )
