"""Robots whose turning stops have closed forms, so that the true risk of an area can be counted."""

from functools import cache

import numpy as np
import pyarrow as pa
import pytest
import shapely

from brakelab.learning import Stops, fit
from brakelab.sim.robot.body import built_in_body
from brakelab.sim.rows.coverage import commands, default_count
from brakelab.worlds import world_from_dict

WORLD = world_from_dict({"robot": {"max_speed": 1.6, "max_turn_rate": 1.0, "max_reverse_speed": 0.3}})
BODY = built_in_body(WORLD.robot)
SAMPLES = 41  # poses along a stop


class Robot:
    """Drives on for its latency, and then brakes steadily. A `slide` goes straight on while it turns."""

    def __init__(self, braking=(1.15, 1.15), latency=0.0, slide=0.0, grip=np.inf, turn_braking=None):
        self.braking, self.latency, self.slide, self.grip = braking, latency, slide, grip
        self.turn_braking = turn_braking

    def paths(self, speed, turn_rate, seed=0, reaction=0.0):
        """Return places as complex numbers, and headings: one row a stop."""
        random = np.random.default_rng(seed)
        speed, turn_rate = (np.asarray(each, float)[:, None] for each in (speed, turn_rate))
        slides = random.random(speed.shape) < self.slide
        braking = random.uniform(*self.braking, speed.shape) / np.where(slides, 2, 1)
        lasts = (abs(speed) + 0.28 * abs(turn_rate)) / braking  # the faster wheel sets the pace
        turns = abs(turn_rate) / self.turn_braking if self.turn_braking else lasts
        delay, shares = self.latency + reaction, np.linspace(0, 1, 2 * SAMPLES - 1)
        time = (delay + np.maximum(lasts, turns)) * (1 - np.sqrt(1 - shares))

        def progress(duration):
            slowing = (time - delay).clip(0, duration)
            return np.minimum(time, delay) + slowing - slowing**2 / (2 * duration + 1e-30)

        heading = turn_rate * progress(turns)
        course = np.where(slides, turn_rate * np.minimum(time, delay), heading)
        steps = np.diff(speed * progress(lasts)) * np.exp(0.5j * (course[:, 1:] + course[:, :-1]))
        return np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0)))[:, ::2], heading[:, ::2]

    def table(self, speed, turn_rate, seed=0, stages=("via1", "via2", "via3", "end")):
        place, heading = self.paths(speed, turn_rate, seed)
        held = abs(np.multiply(speed, turn_rate)) <= self.grip
        results = {"distance": abs(np.diff(place)).sum(axis=1)}
        for stage, at in zip(stages[::-1], range(SAMPLES - 1, 0, -10), strict=False):
            parts = {"x": place.real, "y": place.imag, "heading": heading}
            results |= {f"{stage}_{name}": values[:, at] for name, values in parts.items()}
        results["true_distance"] = results["distance"]
        given = {"trial": np.arange(len(held)), "speed": speed, "turn_rate": turn_rate, "held": held}
        return pa.table(given | {name: pa.array(values, mask=~held) for name, values in results.items()})

    def default_table(self, n=None, **options):
        return self.table(*commands(WORLD, BODY, 0, range(n or default_count(WORLD, BODY)))[::2], **options)

    def escapes(self, polygon, corners, speed, turn_rate, n=1, reaction=0.0):
        """Return the share of fresh stops in which some corner leaves the polygon."""
        place, heading = self.paths(np.full(n, speed), np.full(n, turn_rate), 99, reaction)
        points = place[..., None] + np.exp(1j * heading[..., None]) * (np.array(corners) @ [1, 1j])
        inside = shapely.intersects_xy(shapely.Polygon(polygon), points.real, points.imag)
        return 1 - inside.all(axis=(1, 2)).mean()


@pytest.fixture(scope="session")
def robot():
    return Robot


@pytest.fixture(scope="session")
def fitted():
    """Return a robot and the model of its default stops."""

    @cache
    def make(simulated=False, **options):
        table = Robot(**options).default_table()
        if simulated:
            table = table.append_column("true_speed", table["speed"])
            table = table.append_column("tipped", pa.array(np.zeros(len(table), bool)))
        return Robot(**options), fit(Stops.from_table(table))

    return make
