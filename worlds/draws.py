"""Random draws that depend only on the seed, the stream, the key and the number of the stop or episode."""

import hashlib
import math
from collections import namedtuple
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import TYPE_CHECKING, Any, Literal, Self, cast

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.worlds.distributions import Distribution, quantile
from brakelab.worlds.schema import KEYS, World, may_be_drawn
from brakelab.worlds.sections import leaves

Stream = Literal["measure", "evaluate", "stress", "gymnasium", "calibrate"]
_DRAWN = list(filter(may_be_drawn, KEYS))
_SCENERY = ("floor.patches.", "obstacle.", "scene.obstacles.", "scene.people.", "lidars.")
_WIDTHS = [sum(key.startswith(f"{prefix}0.") for key in _DRAWN) for prefix in _SCENERY[:-1]] + [0]
STOP_KEYS = tuple(key for key in _DRAWN if not key.startswith(("task.", *_SCENERY)))
_FIELDS = [*(key.partition(".")[2] for key in STOP_KEYS), "distance"]
_FIELDS += ["patches", "obstacle", "posts", "people", "lidar_biases"]


class Conditions(cast(Any, namedtuple)("Conditions", _FIELDS, defaults=[math.inf, *[()] * 5])):  # type: ignore[misc]
    """The values that hold for one stop or episode, such as `friction` for `floor.friction`.

    Each key of the schema that may be drawn is a field, in that key's unit. Without a ramp, `deceleration`
    is infinite. An omitted `torque` is infinite under a ramp, and NaN in a world that names no brake.
    An omitted `payload_height` or `turn_deceleration` is NaN too, since it depends on the body, and so is an
    omitted `reverse_deceleration`, which follows `deceleration`.
    """

    __slots__ = ()
    patches: tuple[tuple[float, ...], ...]  # (distance, length, friction) of each
    obstacle: tuple[float, ...]  # (distance, after), if there is one
    posts: tuple[tuple[float, ...], ...]  # (x, y, radius) of each of `scene.obstacles`
    people: tuple[tuple[float, ...], ...]  # the keys that may be drawn of each, from `x` to `pause`
    lidar_biases: tuple[float, ...]  # of each listed lidar; NaN where `range_bias` holds for it
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> float: ...
        def _replace(self, **values: object) -> Self: ...

    @property
    def most_friction(self) -> float:
        """The friction of the floor or of its grippiest patch."""
        return max(self.friction, *(patch[2] for patch in self.patches)) if self.patches else self.friction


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
        "brake.reverse_deceleration": math.nan,
        "brake.turn_deceleration": math.nan,
        "robot.payload_height": math.nan,
    }
    found |= {key: value for key, value in omitted.items() if found[key] is None}
    for index, patch in enumerate(world.floor.patches):
        found |= {f"floor.patches.{index}.{name}": value for name, value in patch}
    found |= {f"obstacle.{name}": value for name, value in world.obstacle or ()}
    if world.scene:
        values = leaves(world.scene, "scene.")
        found |= {key: value for key, value in values if key.startswith(_SCENERY) and may_be_drawn(key)}
    for index, lidar in enumerate(world.lidars):
        found[f"lidars.{index}.range_bias"] = math.nan if lidar.range_bias is None else lidar.range_bias
    return found


def distributions(world: World) -> dict[str, Distribution]:
    """Return the keys of the world that are drawn."""
    return {key: value for key, value in quantities(world).items() if isinstance(value, Distribution)}


def draw(world: World, seed: int, stream: Stream, numbers: range) -> dict[str, Floats]:
    """Return the value of each drawn key for these consecutive stops or episodes."""
    return {
        key: law.quantile(shares(seed, stream, key, numbers)) for key, law in distributions(world).items()
    }


def conditions(world: World, drawn: Mapping[str, Floats], count: int) -> Iterator[Conditions]:
    """Return `count` sets of conditions, with the `drawn` values in place of the world's."""
    columns = {
        key: drawn[key].tolist() if key in drawn else [quantile(value, 0.5)] * count
        for key, value in quantities(world).items()
    }

    def rows(prefix: str, width: int = 0) -> Iterator[tuple[Any, ...]]:
        """Yield each set's values under a prefix, in groups if a `width` is given."""
        parts: list[Any] = [column for key, column in columns.items() if key.startswith(prefix)]
        if width:
            parts = [zip(*parts[at : at + width], strict=True) for at in range(0, len(parts), width)]
        return zip(*parts, strict=True) if parts else repeat((), count)

    plain = [columns[key] for key in (*STOP_KEYS, "task.distance")]
    return map(Conditions, *plain, *map(rows, _SCENERY, _WIDTHS))


def sample(world: World, seed: int, stream: Stream, numbers: range) -> list[Conditions]:
    """Return the conditions of these consecutive stops or episodes."""
    return list(conditions(world, draw(world, seed, stream, numbers), len(numbers)))


def typical(world: World) -> Conditions:
    """Return the conditions with every drawn key at its median."""
    return next(conditions(world, {}, 1))
