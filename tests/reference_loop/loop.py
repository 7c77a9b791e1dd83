"""Commands go through the smoother and the monitor to the base, whose lidars scan a post."""

from typing import NamedTuple

import numpy as np

from reference_loop.base import STEP, Base, moved
from reference_loop.nodes import Monitor, Smoother
from reference_loop.scans import POST_RADIUS, Scan
from reference_loop.shapes import distance_to_polygon, places_of


class Runs(NamedTuple):
    """What is free to choose. The last axis of each array counts the runs."""

    starts: np.ndarray  # (commands, runs): s from which each command holds, rising from 0
    commands: np.ndarray  # (2, commands, runs): m/s and rad/s
    phases: np.ndarray  # (lidars, runs): the share of a period at which each lidar first scans anew
    posts: np.ndarray

    def command_at(self, time):
        latest = (self.starts <= time + 1e-9).sum(axis=0) - 1
        return self.commands[:, latest, np.arange(len(latest))]


def settings_of(case, node):
    return case.parameters[node]["ros__parameters"]


def drive(case, runs, seconds):
    """Return where each post is in the robot's frame, with a row for each `STEP`."""
    count, steps, settings = len(runs.posts), round(seconds / STEP), settings_of(case, "collision_monitor")
    smoother, monitor = Smoother(settings_of(case, "velocity_smoother"), count), Monitor(settings, count)
    base, every = Base(case.world, count), round(smoother.period / STEP)
    assert np.isclose(every * STEP, smoother.period), "the smoother's period must be a whole number of steps"
    places, headings = np.zeros((steps + 1, count), complex), np.zeros((steps + 1, count))
    twists, lidars = np.zeros((2, (steps + 1) * count)), case.world["lidars"]
    topics = [lidar["topic"] for lidar in lidars]
    sources = {name: topics.index(settings[name]["topic"]) for name in settings["observation_sources"]}

    def latest_scan(lidar, phase):
        newest = np.floor((base.time - lidar["delay"]) * lidar["rate"] - phase + 1e-9)
        taken = np.maximum((newest + phase) / lidar["rate"], 0)  # until then, a scan from the start is there
        row = (taken / STEP).astype(int)
        at, since = row * count + np.arange(count), taken - row * STEP
        before, after = twists.take(at, axis=1), twists.take(at + count, axis=1)
        arc = (before + (after - before) * since / (2 * STEP)) * since
        place, heading = moved(places.take(at), headings.take(at), *arc)
        facing = np.exp(1j * heading)
        post = (runs.posts - place) * facing.conj()
        if not settings["base_shift_correction"]:
            return Scan(lidar, post)
        unturn = np.exp(-1j * base.heading)
        return Scan(lidar, post, facing * unturn, (place - base.place) * unturn)

    for step in range(steps):
        if step % every == 0:
            scans = {name: latest_scan(lidars[index], runs.phases[index]) for name, index in sources.items()}
            command = monitor.tick(smoother.tick(runs.command_at(step * STEP)), scans)
        base.step(command)
        places[step + 1], headings[step + 1] = base.place, base.heading
        twists[:, (step + 1) * count : (step + 2) * count] = base.twist
    return (runs.posts - places) * np.exp(-1j * headings)


def gaps(case, posts):
    """Return the metres from the footprint to posts in the robot's frame, negative where they overlap."""
    corners = places_of(case.world["robot"]["footprint"])[:, None]
    return distance_to_polygon(corners, posts) - POST_RADIUS


def closest(case, posts):
    """Return each run's least gap, and the row of `drive`'s result that has it."""
    ranges = abs(posts)
    # No corner is beyond `reach`, so a row whose post is far beyond it cannot have the least gap.
    known = gaps(case, posts[ranges.argmin(axis=0), np.arange(posts.shape[1])])
    reach = abs(places_of(case.world["robot"]["footprint"])).max() + POST_RADIUS
    matters = ranges - reach <= known + 1e-9
    matters[1:] &= posts[1:] != posts[:-1]
    found = np.full(posts.shape, np.inf)
    found[matters] = gaps(case, posts[matters])
    return found.min(axis=0), found.argmin(axis=0)
