"""Random draws that depend only on the seed, the stream, the key and the number of the stop or episode."""

import hashlib
import math
from collections import namedtuple
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self, cast, get_args

import numpy as np

from brakelab.worlds.distributions import Distribution, Floats, quantile
from brakelab.worlds.schema import KEYS, World

Stream = Literal["measure", "evaluate", "stress", "gymnasium", "calibrate"]
_DRAWN = [key for key, field in KEYS.items() if Distribution in get_args(field.annotation)]
STOP_KEYS = tuple(key for key in _DRAWN if not key.startswith(("task.", "obstacle.", "floor.patches.")))
_FIELDS = [*(key.partition(".")[2] for key in STOP_KEYS), "distance", "patches", "obstacle"]


class Conditions(cast(Any, namedtuple)("Conditions", _FIELDS, defaults=[math.inf, (), ()])):  # type: ignore[misc]
    """The values that hold for one stop or episode, such as `friction` for `floor.friction`.

    Each key of the schema that may be drawn is a field, in that key's unit. Without a ramp, `deceleration`
    is infinite. An omitted `torque` is infinite under a ramp, and NaN in a world that names no brake.
    An omitted `payload_height` or `turn_deceleration` is NaN too, since it depends on the body.
    """

    __slots__ = ()
    patches: tuple[tuple[float, ...], ...]  # (distance, length, friction) of each
    obstacle: tuple[float, ...]  # (distance, after), if there is one
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> float: ...
        def _replace(self, **values: object) -> Self: ...

    @property
    def frictions(self) -> list[float]:
        """The friction of the floor and of each patch."""
        return [self.friction] + [patch[2] for patch in self.patches]


def generator(seed: int, stream: Stream, key: str, skip: int = 0) -> np.random.Generator:
    """Return the random numbers that belong to one key, after the first `skip` uniform draws."""
    entropy = int.from_bytes(hashlib.sha256(f"{seed} {stream} {key}".encode()).digest())
    return np.random.Generator(np.random.PCG64(entropy).advance(int(skip)))


def shares(seed: int, stream: Stream, key: str, numbers: range) -> Floats:
    """Return one uniform draw in [0, 1) for each of these consecutive stops or episodes."""
    return generator(seed, stream, key, numbers.start).random(len(numbers))


def series(seed: int, stream: Stream, key: str, number: int, count: int) -> Floats:
    """Return the first `count` of the many uniform draws that one stop or episode has for a key."""
    return generator(seed, stream, f"{key} {number}").random(count)


def quantities(world: World) -> dict[str, float | Distribution]:
    """Return every key of the world that may be drawn, by its dotted name."""
    keys = (*STOP_KEYS, "task.distance")
    found = {
        key: getattr(getattr(world, section), name) for key in keys for section, name in [key.split(".")]
    }
    omitted = {
        "brake.torque": math.nan if world.brake.deceleration is None else math.inf,
        "brake.deceleration": math.inf,
        "brake.turn_deceleration": math.nan,
        "robot.payload_height": math.nan,
    }
    found |= {key: value for key, value in omitted.items() if found[key] is None}
    for index, patch in enumerate(world.floor.patches):
        found |= {f"floor.patches.{index}.{name}": value for name, value in patch}
    return found | {f"obstacle.{name}": value for name, value in world.obstacle or ()}


def distributions(world: World) -> dict[str, Distribution]:
    """Return the keys of the world that are drawn."""
    return {key: value for key, value in quantities(world).items() if isinstance(value, Distribution)}


def draw(world: World, seed: int, stream: Stream, numbers: range) -> dict[str, Floats]:
    """Return the value of each drawn key for these consecutive stops or episodes."""
    return {
        key: law.quantile(shares(seed, stream, key, numbers)) for key, law in distributions(world).items()
    }


def conditions(world: World, drawn: Mapping[str, Floats], count: int) -> Iterator[Conditions]:
    """Yield `count` sets of conditions, with the `drawn` values in place of the world's."""
    columns = [
        drawn[key].tolist() if key in drawn else [quantile(value, 0.5)] * count
        for key, value in quantities(world).items()
    ]
    plain = len(STOP_KEYS) + 1
    patched = plain + 3 * len(world.floor.patches)
    for row in zip(*columns, strict=True):
        patches = (
            tuple(row[start : start + 3] for start in range(plain, patched, 3)) if patched > plain else ()
        )
        yield Conditions(*row[:plain], patches, row[patched:])


def typical(world: World) -> Conditions:
    """Return the conditions with every drawn key at its median."""
    return next(conditions(world, {}, 1))
