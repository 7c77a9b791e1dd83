"""Random robots with random Nav2 files, whose zones are sized around what the robot needs."""

import json
import math
from itertools import pairwise, product
from random import Random
from typing import NamedTuple

import numpy as np

from reference_loop.base import moved, twist_limits
from reference_loop.scans import POST_RADIUS
from reference_loop.shapes import distance_to_polygon, places_of

SIDES = np.exp(0.25j * np.pi * np.arange(8))  # outward normals of a zone's sides, from ahead to the left


class Case(NamedTuple):
    world: dict  # for `world_from_dict`
    parameters: dict  # a Nav2 parameter file
    kinds: tuple = ()  # words for what the two hold


def random_case(seed, room=1.0):
    """Return a case. `room` scales how far each side of each zone lies beyond the body, and nothing else."""
    draw = Draw(seed)
    smoother = _smoother(draw)
    world = _world(draw, smoother)
    nodes = {"velocity_smoother": smoother, "collision_monitor": Zones(draw, world, smoother, room).monitor()}
    parameters = {name: {"ros__parameters": settings} for name, settings in nodes.items()}
    return Case(world, parameters, tuple(sorted(draw.kinds)))


class Draw(Random):
    """Random numbers that remember which kinds of thing were drawn."""

    def __init__(self, seed):
        super().__init__(seed)
        self.kinds = set()

    def between(self, low, high):
        return round(self.uniform(low, high), 3)

    def has(self, kind, chance):
        if drawn := self.random() < chance:
            self.kinds.add(kind)
        return drawn

    def one_of(self, **weights):
        self.kinds.add(kind := self.choices(list(weights), list(weights.values()))[0])
        return kind


def _smoother(draw):
    speed = draw.between(0.25, 1.2)
    reverse = 0.0 if draw.has("no_reverse", 0.35) else -draw.between(0.1, min(speed, 0.6))
    turn = 0.0 if draw.has("straight_only", 0.12) else draw.between(0.4, 2.0)
    accel, decel = ([draw.between(0.5, 3.0), 0.0, draw.between(1.0, 5.0)] for _ in range(2))
    if draw.has("default_ramps", 0.3):
        accel = decel = [2.5, 0.0, 3.2]
    return {
        "smoothing_frequency": 10.0 if draw.has("slow_smoother", 0.15) else 20.0,
        "feedback": "OPEN_LOOP",
        "scale_velocities": draw.has("scale_velocities", 0.2),
        "max_velocity": [speed, 0.0, turn],
        "min_velocity": [reverse, 0.0, 0.0 - turn],
        "max_accel": list(accel),
        "max_decel": [0.0 - each for each in decel],
    }


def _footprint(draw):
    front, left = draw.between(0.22, 0.5), draw.between(0.19, 0.33)
    shape = draw.one_of(rectangle=4, lopsided=3, round=3)
    if shape == "round":
        return _pairs((left + 0.06) * np.exp(2j * np.pi * np.arange(24) / 24))
    if shape == "rectangle":
        return [[front, left], [-front, left], [-front, -left], [front, -left]]
    rear, right, nose = draw.between(0.2, 0.6), draw.between(0.19, 0.36), draw.between(0.19, left)
    return [[front, nose], [-rear, left], [-rear, -right], [front, -right]]


def _world(draw, smoother):
    (speed, _, turn), reverse = smoother["max_velocity"], -smoother["min_velocity"][0]
    shares = (0.6, 1.0) if draw.has("base_clips", 0.12) else draw.choice([(1.0, 1.0), (1.0, 1.3)])
    speed, turn, reverse = (round(top * draw.uniform(*shares), 3) + 0.0 for top in (speed, turn, reverse))
    robot = {
        "drive": "differential",
        "mass": 20.0,
        "wheel_mass": 0.3,
        "wheel_radius": 0.05,
        "wheelbase": 0.2,
        "track": draw.between(0.28, 0.35),
        "com_height": 0.02,
        "wheel_load": 0.8,
        "max_speed": speed,
        "max_turn_rate": turn or 1.0,
        "max_reverse_speed": reverse or 0.3,
        "max_acceleration": draw.between(0.5, 2.0),
        "footprint": _footprint(draw),
    }
    brake = {"latency": draw.between(0.03, 0.25), "deceleration": draw.between(0.5, 2.5)}
    if draw.has("turn_deceleration", 0.35):
        brake["turn_deceleration"] = draw.between(1.5, 6.0)
    return {"robot": robot, "brake": brake, "floor": {"friction": 1.0}, "lidars": _lidars(draw, robot)}


def _lidars(draw, robot):
    layout = draw.one_of(all_round_lidar=55, two_lidars=33, front_lidar=12)
    corners, lidars = places_of(robot["footprint"]), []
    far_out = draw.has("lidar_near_the_rim", 0.1)  # where it may be blind to a post beside the body
    for topic, end in [("scan", 1), ("scan_rear", -1)][: 1 + (layout == "two_lidars")]:
        ahead = draw.uniform(0.6, 0.9) if far_out else draw.uniform(0.05, 0.5)
        place = complex(end * ahead * (end * corners.real).max(), draw.uniform(-0.06, 0.06))
        depth = 1.0 if far_out else -distance_to_polygon(corners[:, None], place)[0]
        views = {"all_round_lidar": [360], "two_lidars": [240, 270, 270, 360], "front_lidar": [180, 220, 270]}
        lidar = {
            "topic": topic,
            "position": _pairs([place])[0],
            "heading": round(90.0 - 90 * end + draw.choice([0, 0, draw.uniform(-20, 20)]), 1),
            "beams": draw.choice([360, 720, 1080, 1440]),
            "field_of_view": float(draw.choice(views[layout])),
            "range": [draw.between(0.05, min(max(float(depth), 0.05), 0.2)), 12.0],
            "rate": draw.between(5, 20),
            "delay": draw.between(0, 0.1),
            "range_noise": 0.0,
        }
        lidars.append(
            lidar | ({"range_bias": draw.between(-0.02, 0.03)} if draw.has("range_bias", 0.2) else {})
        )
    return lidars


def _pairs(places):
    return [[round(float(each.real), 3) + 0.0, round(float(each.imag), 3) + 0.0] for each in places]


def _cut(corners, normal, offset):
    """Return the part of a convex polygon that lies no farther than `offset` along a normal."""
    kept = []
    for start, end in pairwise([*corners, corners[0]]):
        before, after = ((each * normal.conjugate()).real - offset for each in (start, end))
        kept += [start] * int(before <= 0)
        if before * after < 0:
            kept.append(start + (end - start) * before / (before - after))
    return kept


class Zones:
    """Draws a monitor. What it draws never depends on `room`."""

    def __init__(self, draw, world, smoother, room):
        self._draw, self._world, self._room = draw, world, room
        self._body, lidars = places_of(world["robot"]["footprint"]), world["lidars"]
        self._low, self._high = smoother["min_velocity"][::2], smoother["max_velocity"][::2]
        self._shifts = not draw.has("no_base_shift", 0.35)
        self._trigger = draw.randint(2, 3) if draw.has("trigger_consecutive_points", 0.08) else 1
        age = 0 if self._shifts else max(1 / lidar["rate"] + lidar["delay"] for lidar in lidars)
        self._delay = world["brake"]["latency"] + self._trigger / smoother["smoothing_frequency"] + age
        self._generosity = draw.triangular(0.6, 1.25, 0.85)
        # More points than beams can hit the post at the zone's far end are a fault, so that is rare.
        spacing = max(math.radians(lidar["field_of_view"]) / lidar["beams"] for lidar in lidars)
        spacing *= abs(self._sweep(self._low, self._high)).max()
        most = 4 if draw.random() < 0.15 else min(max(int(2 * POST_RADIUS / spacing) - 1, 1), 4)
        self._min_points = draw.randint(1, most)
        bias = max(0, *(lidar.get("range_bias", 0) for lidar in lidars))
        self._padding = bias + spacing * self._min_points / 2 + draw.uniform(0.0, 0.05)

    def monitor(self):
        draw, sources = self._draw, [lidar["topic"] for lidar in self._world["lidars"]]
        kind = draw.one_of(polygon=25, circle=10, velocity_polygon=48, approach=17)
        main = getattr(self, f"_{kind}")()
        zones = {"Main": main}
        if len(sources) > 1 and draw.has("sources_names", 0.5):
            main["sources_names"] = sources[:1]
            if not draw.has("source_left_out", 0.15):
                zones["Rear"] = json.loads(json.dumps(main)) | {"sources_names": sources[1:]}
        if kind != "approach":
            wide = {"type": "polygon", "min_points": draw.randint(1, 4)}
            reach = self._reach(self._low, self._high)
            if draw.has("slowdown", 0.18):
                zones["Slow"] = wide | {"action_type": "slowdown", "slowdown_ratio": draw.between(0.2, 0.8)}
                zones["Slow"]["points"] = self._points(reach * draw.uniform(1.1, 2.0))
            if draw.has("limit", 0.15):
                limits = {"linear_limit": draw.between(0.1, 0.5), "angular_limit": draw.between(0.2, 1.0)}
                zones["Limit"] = wide | {"action_type": "limit"} | limits
                zones["Limit"]["points"] = self._points(reach * draw.uniform(1.1, 2.0))
            if draw.has("approach_beside_stop", 0.06):
                zones["Approach"] = self._approach()
        return {
            "base_frame_id": "base_link",
            "odom_frame_id": "odom",
            "cmd_vel_in_topic": "cmd_vel_smoothed",
            "cmd_vel_out_topic": "cmd_vel",
            "source_timeout": 1.0,
            "base_shift_correction": self._shifts,
            "polygons": draw.sample(list(zones), len(zones)),
            **zones,
            "observation_sources": sources,
            **{name: {"type": "scan", "topic": name} for name in sources},
        }

    def _stop(self, kind, **keys):
        trigger = {"trigger_consecutive_points": self._trigger} if self._trigger > 1 else {}
        return {"type": kind, "action_type": "stop", "min_points": self._min_points, **trigger, **keys}

    def _polygon(self):
        reach, draw = self._reach(self._low, self._high), self._draw
        if draw.has("notched", 0.3):
            return self._stop("polygon", points=self._points(reach * draw.uniform(1.0, 1.3), notched=True))
        return self._stop("polygon", points=self._points(reach, chamfered=draw.random() < 0.4))

    def _circle(self):
        body = abs(self._body).max()
        reach = (abs(self._sweep(self._low, self._high)).max() - body + self._padding) * self._generosity
        return self._stop("circle", radius=round(float(body + self._room * reach), 3))

    def _approach(self):
        draw = self._draw
        needed = self._delay + self._high[0] / self._world["brake"]["deceleration"]
        reach = self._reach(self._low, self._high) * draw.uniform(0.0, 0.5) + self._padding
        return {
            "type": "polygon",
            "action_type": "approach",
            "min_points": self._min_points,
            "points": self._points(reach, chamfered=draw.random() < 0.4),
            "time_before_collision": round(min(max(needed * draw.uniform(0.6, 1.6), 0.6), 2.5), 1),
            "simulation_time_step": 0.1,
        }

    def _velocity_polygon(self):
        draw, (back, _), (top, turn) = self._draw, self._low, self._high
        split = round(turn * draw.uniform(0.1, 0.5), 3)
        turns = (
            draw.choice([[-turn, turn], [-turn, 0.0, turn], [-turn, -split, split, turn]])
            if turn
            else [-1.0, 1.0]
        )
        count = draw.randint(1 if back or len(turns) > 2 else 2, 4 - bool(back))
        speeds = [round(top * (index + draw.uniform(-0.3, 0.3)) / count, 3) for index in range(1, count)]
        boxes = list(product(pairwise([back] * bool(back) + [0.0, *speeds, top]), pairwise(turns)))
        if draw.random() < 0.3:
            draw.shuffle(boxes)
        if draw.has("gap", 0.22):
            index = draw.randrange(len(boxes))
            (slow, fast), turning = boxes.pop(index)
            if len(boxes) < 2 or draw.random() < 0.6:
                boxes.insert(
                    index, ((slow, round(slow + (fast - slow) * draw.uniform(0.6, 0.95), 3)), turning)
                )
        bare = draw.randrange(len(boxes)) if draw.has("body_uncovered", 0.18) else None
        # The robot lags behind its command, so a zone may have to allow for twists outside its band.
        lag, chamfered, bands = draw.choice([0.0, draw.random(), draw.random()]), draw.random() < 0.4, {}
        for index, ((slow, fast), (right, left)) in enumerate(boxes):
            low, high = np.clip([[slow, right], [fast, left]], self._low, self._high)
            reach = self._reach(low + lag * (self._low - low), high + lag * (self._high - high))
            if index == bare:  # it begins somewhere between the tail and just beyond the nose
                nose, tail, side = self._body.real.max(), -self._body.real.min(), 4 * (fast > 0)
                reach[side] = -draw.uniform(0.0, nose + tail + reach[4 - side] / 2)
            bands[f"band_{index}"] = {
                "points": self._points(reach, chamfered=chamfered and index != bare),
                "linear_min": slow,
                "linear_max": fast,
                "theta_min": right,
                "theta_max": left,
            }
        return self._stop("velocity_polygon", holonomic=False, velocity_polygons=list(bands), **bands)

    def _sweep(self, low, high):
        """Return places that the body's corners pass, in stops from the twists between two."""
        robot, brake = self._world["robot"], self._world["brake"]
        grid = np.array(list(product(np.linspace(low[0], high[0], 3), np.linspace(low[1], high[1], 5)))).T
        twists = np.clip(grid, *twist_limits(robot))
        if "turn_deceleration" in brake:
            ramps = abs(twists) / [[brake["deceleration"]], [brake["turn_deceleration"]]]
        else:
            ramps = (abs(twists[0]) + abs(twists[1]) * robot["track"] / 2) / brake["deceleration"]
        step, place, heading, places = (self._delay + ramps.max()) / 30, 0j, 0.0, [self._body]
        for time in (np.arange(30) + 0.5) * step:
            shares = np.clip(1 - (time - self._delay) / (ramps + 1e-9), 0, 1)
            place, heading = moved(place, heading, *(twists * shares * step))
            places.append((place + self._body[:, None] * np.exp(1j * heading)).ravel())
        return np.concatenate(places)

    def _reach(self, low, high):
        """Return how far beyond the body to put each of the `SIDES`, for the twists between two."""
        needed = _extent(self._sweep(low, high)) - _extent(self._body) + self._padding
        return needed * self._generosity * [self._draw.uniform(0.96, 1.08) for _ in SIDES]

    def _points(self, reach, chamfered=False, notched=False):
        reach = np.where(reach > 0, reach * self._room, reach)
        offsets = _extent(self._body) + reach
        front, left, rear, right = offsets[::2]
        corners = [complex(front, left), complex(-rear, left), complex(-rear, -right), complex(front, -right)]
        if notched:
            side, middle = self._draw.randrange(4), self._draw.uniform(0.25, 0.75)
            start, end = corners[side - 1], corners[side]
            notch = start + (end - start) * (middle + self._draw.uniform(0.05, 0.2) * np.array([-1, 0, 1]))
            notch[1] -= SIDES[2 * side] * reach[2 * side] * self._draw.uniform(0.2, 0.8)
            corners[side:side] = notch
        for side in range(1, 8, 2) if chamfered else ():
            corners = _cut(corners, SIDES[side], offsets[side])
        pairs = _pairs(corners)
        return json.dumps([pair for before, pair in pairwise([pairs[-1], *pairs]) if pair != before])


def _extent(places):
    return (places[:, None] * SIDES.conj()).real.max(axis=0)
