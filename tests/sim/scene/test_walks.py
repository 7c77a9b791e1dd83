import numpy as np
import pytest
import shapely

from brakelab.common.geometry import Pose, as_pairs
from brakelab.learning import InputError
from brakelab.sim.scene.contact import Contact
from brakelab.sim.scene.free_path import free_path
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.scene.walks import Disc, RobotInSight
from brakelab.sim.scene.walls import Walls


def places(around, *times):
    return around.centres(np.array(times, float)[:, None])[:, 0]


def lines(ends):
    return shapely.multilinestrings(as_pairs(ends).reshape(-1, 2, 2))


def test_someone_follows_waypoints_and_pauses_at_each():
    around = Surroundings([Disc(0, 0, 0.2, speed=2, start=1, pause=3, waypoints=[[2, 0], [2, 4]])])
    assert places(around, 1, 1.5, 2, 5, 6, 99) == pytest.approx([0, 1, 2, 2, 2 + 2j, 2 + 4j])


def test_a_crowd_is_where_it_should_be_whatever_was_asked_before():
    crowd = [Disc(0, y, 0.2, speed=1, start=y, pause=1, waypoints=[[2, y], [0, 0]]) for y in range(4)]
    around = Surroundings([*crowd, Disc(5, 5, 0.2)])
    for time in np.random.default_rng(0).uniform(0, 12, 60):
        assert (around.centres(time) == Surroundings([*crowd, Disc(5, 5, 0.2)]).centres(time)).all()


def test_a_step_ends_where_it_first_touches_a_wall():
    chance = np.random.default_rng(0)
    for _ in range(40):
        ends, steps = (chance.uniform(-3, 3, (*shape, 2)) @ [1, 1j] for shape in ((3, 2), (9,)))
        allowed = min(0.3, lines(ends).distance(shapely.Point(0, 0)))  # they may start too near
        for step, taken in zip(steps, Walls(ends).room(0j, steps, 0.3), strict=True):
            gap = lines(ends).distance(shapely.LineString([(0, 0), (taken.real, taken.imag)]))
            assert gap > allowed - 1e-9 and (taken == pytest.approx(step) or gap < 0.3 + 1e-9)


def meeting(disc, walls=(), speed=0.0):
    """Drive a robot along the x axis, and return the person's offsets from it at each tick."""
    around, times = Surroundings([disc], Walls(np.array(walls, complex))), np.arange(80) / 10
    for time in times:
        around.cue(speed * time, time, RobotInSight(Pose(speed * time, 0, 0), speed, 0.5))
    return places(around, *times) - speed * times


def test_an_adversary_goes_round_the_end_of_a_wall_and_cuts_the_robot_off():
    offsets = meeting(Disc(4, 3, 0.2, speed=1.6, behaviour="adversary"), [[3.7 + 2j, 9 + 2j]], speed=1)
    walked = np.abs(np.diff(offsets) + 0.1)
    assert np.abs(offsets[:35]).min() < 0.3 and walked.max() == pytest.approx(0.16)


@pytest.mark.parametrize(("behaviour", "least", "most"), [("heedless", 0, 0.2), ("steps_aside", 1, 1.3)])
def test_someone_steps_aside_where_there_is_room_and_then_walks_on(behaviour, least, most):
    person = Disc(5, 0.1, 0.2, heading=180, speed=1.2, distance=4, behaviour=behaviour)
    offsets = meeting(person, [[0.6j, 9 + 0.6j]], speed=0.8)
    assert least <= np.abs(offsets).min() < most and offsets[-1] + 0.8 * 7.9 == pytest.approx(
        1 + 0.1j, abs=0.6
    )


@pytest.mark.parametrize(("speed", "is_bump"), [(0.29, True), (0.31, False)])
def test_someone_who_has_stopped_is_still_a_person(speed, is_bump):
    around = Surroundings([Disc(1, 1, 0.2, heading=-90, speed=2, distance=1)])
    contact = Contact([(0.3, 0.2), (-0.3, 0.2), (-0.3, -0.2), (0.3, -0.2)], around, harmless_speed=0.3)
    touch = contact.first(lambda times: np.outer(times, (speed, 0, 0)), 0, 5)
    assert (touch.thing, touch.is_bump, contact.clearance == np.inf) == ("person", is_bump, is_bump)


def test_a_free_path_takes_the_door_that_is_wide_enough():
    ends = np.array([[3 - 90j, 3 - 0.4j], [3 + 0.4j, 3 + 9j], [3 + 10.4j, 3 + 90j], [900, 900.01]])
    path = shapely.LineString(free_path(Walls(ends), 0j, 6 + 0j, 0.5))
    assert path.coords[0] == (0, 0) and path.coords[-1] == (6, 0)
    assert path.distance(lines(ends)) > 0.5 and path.length < 1.15 * 2 * abs(3 + 9.7j)


def test_a_goal_that_is_walled_in_is_refused():
    box = 6 + np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    with pytest.raises(InputError, match=r"No way .* keeps 0\.50 m"):
        free_path(Walls(np.column_stack([box, np.roll(box, 1)])), 0j, 6 + 0j, 0.5)
