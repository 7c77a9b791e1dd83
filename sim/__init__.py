"""Stops in PyBullet, which nothing else touches. `agent`, `app` and users call it. Start at `simulator`."""

import lazy_loader

from brakelab.common.errors import JobError as JobError

# The names in `__init__.pyi` load when first used, so that a robot can use `sensors` without PyBullet.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
