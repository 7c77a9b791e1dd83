"""What a world is: its keys, their distributions, and the bundled worlds. All but `learning` may call it."""

from brakelab.common.errors import WorldError
from brakelab.worlds.distributions import Distribution
from brakelab.worlds.draws import Conditions, typical
from brakelab.worlds.schema import World
from brakelab.worlds.toml_files import WorldLike, bundled_worlds, load_world, to_toml, world_from_dict

__all__ = [
    "Conditions",
    "Distribution",
    "World",
    "WorldError",
    "WorldLike",
    "bundled_worlds",
    "load_world",
    "to_toml",
    "typical",
    "world_from_dict",
]
