"""What every policy is told of the place where it drives."""

from typing import NamedTuple, Self

from brakelab.sim.scene.walls import NO_WALLS, Walls, walls_of
from brakelab.worlds import World
from brakelab.worlds.schema import Task

WALKING_SPEED = 1.6  # m/s, as the makers of safety scanners take it
_DECLARED = Task()


class Site(NamedTuple):
    """The map of the walls, and the limits that `[task]` declares."""

    walls: Walls = NO_WALLS
    people_speed: float = WALKING_SPEED  # m/s at which someone may walk; 0 if nobody is there
    harmless_speed: float = _DECLARED.harmless_speed  # m/s up to which a person may meet the robot
    smallest_obstacle: float = _DECLARED.smallest_obstacle  # m across
    clear_at_start: float = _DECLARED.clear_at_start  # m of floor around the robot

    @classmethod
    def of(cls, world: World) -> Self:
        """Return the site that a world declares."""
        task, scene = world.task, world.scene
        usual = 0.0 if scene and not scene.people else WALKING_SPEED
        people_speed = usual if task.people_speed is None else task.people_speed
        walls = walls_of(scene) if scene else NO_WALLS
        return cls(walls, people_speed, task.harmless_speed, task.smallest_obstacle, task.clear_at_start)
