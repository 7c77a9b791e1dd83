"""Changes that make a user's file pass, from the least to the most, and the choice among them."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import shapely

from brakelab.agent.audit.argument import Argument
from brakelab.agent.audit.auditor import Auditor, Judgement
from brakelab.agent.audit.cells import limits_of
from brakelab.agent.audit.remedies.bands import following_zone
from brakelab.agent.audit.remedies.changes import changes
from brakelab.agent.audit.workability import aisle
from brakelab.learning.export.nav2 import POLYGON
from brakelab.learning.export.nav2_robot import TOPIC
from brakelab.learning.sweeps.rounding import round_down, round_up
from brakelab.learning.sweeps.swept_areas import polygon_beyond
from brakelab.ros.nav2.reachable import Commands
from brakelab.ros.nav2.settings import SourceSettings
from brakelab.ros.parameters.files import LayeredFiles

# An approach zone is grown to reach so much farther (m) around the body. Finer steps take a search each, and
# beyond the last, zones that follow the command leave the robot more room.
GROWTH = (0.0, 0.03, 0.06, 0.1, 0.15)
BLIND_SHARE = 0.9  # of the accepted speed that the limits allow, since the sweeps err a little fast
ROOMY = 0.5  # m by which an aisle may be wider than the robot before a larger change is worth trying


@dataclass(frozen=True)
class Draft:
    """Some `files` in which that of the monitor, number `own`, has been changed so far."""

    auditor: Auditor
    files: LayeredFiles
    own: int

    @classmethod
    def of(cls, auditor: Auditor, files: LayeredFiles) -> "Draft":
        """Take the last file that lists the monitor's zones for its own."""
        monitor = auditor.setups(files)[-1].nodes[0]
        listing = [at for at, each in enumerate(files.layers) if "polygons" in each.parameters(monitor)]
        return cls(auditor, files, listing[-1])

    @property
    def path(self) -> str:
        """The name of the monitor's file."""
        return str(self.files.paths[self.own])

    @property
    def text(self) -> str:
        """The monitor's file."""
        return self.files.layers[self.own].text

    def argument(self) -> Argument:
        """Return the argument under the newest release."""
        return self.auditor.argument(self.files, self.auditor.setups(self.files)[-1])

    @property
    def aisle(self) -> float:
        """The narrowest aisle (m) at top speed."""
        return aisle(argument := self.argument(), argument.limits.speeds[1])

    def overriding(self) -> str | None:
        """Return the name of a later file that sets the smoother, if any."""
        node, later = self.argument().setup.nodes[1], range(self.own + 1, len(self.files.layers))
        return next((str(self.files.paths[at]) for at in later if self.files.layers[at].names(node)), None)

    def changed(
        self, *, monitor: dict[str, Any] | None = None, smoother: dict[str, Any] | None = None
    ) -> "Draft":
        """Return it with some dotted parameters set. A smoother that no file shows may not be running."""
        setup, layers = self.auditor.setups(self.files)[-1], [*self.files.layers]
        for node, keys in zip(
            setup.nodes, (monitor, smoother if setup.smoother_given else None), strict=True
        ):
            layers[self.own] = layers[self.own].changed(node, keys) if keys else layers[self.own]
        return replace(self, files=LayeredFiles(layers, self.files.paths))


def mended(draft: Draft) -> tuple[Draft, list[Judgement]] | None:
    """Return the first change that passes. Only as a last resort does a blind side slow the robot ahead."""
    auditor, limited = draft.auditor, (_within_limits(draft, ahead_too=each) for each in (False, True))
    for start in {each.text: each for each in limited}.values():
        for candidate in _roomy_first(start):
            if not auditor.has_time:
                return None
            if (judged := auditor.judge(candidate.files, to_first=True))[-1].holds:
                return candidate, judged
    return None


def _roomy_first(draft: Draft) -> Iterator[Draft]:
    """Yield the changes that need no wide aisle, the least first, and then the rest by their aisle."""
    _, right, _, left = draft.argument().body.bounds
    roomy, wide = max(draft.aisle, left - right + ROOMY), []
    for candidate in _candidates(draft, draft.argument()):
        if candidate.aisle <= roomy:
            yield candidate
        else:
            wide.append(candidate)
    yield from sorted(wide, key=lambda each: each.aisle)


def _candidates(draft: Draft, argument: Argument) -> Iterator[Draft]:
    yield draft
    yield from _larger_approach_zones(draft, argument)
    if argument.guards:
        mending = changes(argument, [case for case in argument.cases if len(case.unnoticed)])
        yield draft.changed(monitor={key: value for each in mending for key, value in each.items()})
    for each in {each.text: each for each in (draft, _gentler(draft, argument))}.values():
        yield each.changed(monitor={POLYGON: None} | following_zone(each.argument()))


def _may_pass(draft: Draft) -> bool:
    return draft.auditor.judge(draft.files, quick=True, to_first=True)[-1].holds


def _larger_approach_zones(draft: Draft, argument: Argument) -> Iterator[Draft]:
    """Yield the least growth that a quick search allows and a step more, since a search proves nothing."""
    zones = [zone for zone in argument.setup.monitor.zones if zone.settings.action_type == "approach"]

    @cache
    def grown(growth: float) -> Draft:
        keys: dict[str, Any] = {}
        for zone in zones:
            shape, body = zone.shapes[0], argument.body
            around = shape.outline.boundary.distance(body) * shape.outline.covers(body)
            corners = shapely.get_coordinates(
                [shape.outline, body.buffer(max(around, argument.blind.depth) + growth)]
            )
            if zone.min_points > 1:
                keys[f"{zone.name}.min_points"] = 1
            if not growth or len(zone.shapes) > 1:
                continue
            if argument.outline.padding or not shape.corners or argument.setup.release.lists_points:
                reach = round_up(max(math.hypot(*corner) for corner in corners))
                keys |= {f"{zone.name}.type": "circle", f"{zone.name}.radius": reach}
            else:
                keys[f"{zone.name}.points"] = polygon_beyond(corners, 0.0).tolist()
        return draft.changed(monitor=argument.setup.spelled(keys))

    if zones and _may_pass(grown(GROWTH[-1])):
        least = bisect_left(GROWTH[:-1], True, key=lambda growth: _may_pass(grown(growth)))
        for growth in GROWTH[min(least + bool(least), len(GROWTH) - 1) :]:
            yield grown(growth)


def _gentler(draft: Draft, argument: Argument) -> Draft:
    """Slow the command no faster than the brake slows the robot, which then trails it least."""
    base, (ahead, sideways, turn) = argument.response, argument.setup.smoother.max_decel
    shared = base.deceleration / 2, base.deceleration / 2 / base.lever  # by a wheel that slows for both
    most = (base.deceleration, base.turn_deceleration) if base.turn_deceleration else shared
    most = (base.deceleration / 3, base.deceleration / 3 / base.lever) if any(base.limits.sideways) else most
    ramps = [
        max(ahead, -round_down(most[0])),
        max(sideways, -round_down(most[0])),
        max(turn, -round_down(most[1])),
    ]
    return draft.changed(smoother={"max_decel": ramps})


def with_all_lidars(draft: Draft) -> Draft:
    """Let the monitor read a lidar that it leaves out: by a source that has none, or for a blind side."""
    argument = draft.argument()
    setup, lidars = argument.setup, (each.topic for each in draft.auditor.robot.world.lidars)
    unread = [topic for topic in lidars if topic not in setup.lidars.values() and TOPIC.fullmatch(topic)]
    idle = [
        name
        for name, each in setup.monitor.sources.items()
        if each.type == "scan" and name not in setup.lidars
    ]
    if not unread or len(idle) > 1 or not (idle or argument.blind):
        return draft
    names = setup.monitor.settings.observation_sources
    added = {
        f"brakelab_scan_{number}": SourceSettings(type="scan", topic=topic, enabled=True).written()
        for number, topic in enumerate(unread[len(idle) :], start=len(names) + 1)
    }
    moved = {f"{name}.topic": unread[0] for name in idle}
    return draft.changed(monitor={"observation_sources": [*names, *added]} | moved | added)


def _within_limits(draft: Draft, *, ahead_too: bool) -> Draft:
    """Lower the smoother's limits to the speeds of the real stops, and to what a blind side allows."""
    argument = draft.argument()
    blind, smoother = argument.blind, argument.setup.smoother
    (back, ahead), (right, left), aside = limits_of(argument.setup)
    if known := draft.auditor.robot.untested(argument.limits):
        back, ahead = max(back, known[0]), min(ahead, known[1])
        aside = max(aside[0], -known[1]), min(aside[1], known[1])
    (backing, _), turning, sideways = argument.limits
    fastest = partial(blind.fastest, too_near=ahead_too or not blind.speed)
    if blind.speed and fastest(argument.limits) > blind.speed:  # of which turning may take half
        swing = blind.swing(turning, too_near=ahead_too)
        left_over = BLIND_SHARE * blind.speed - min(swing, blind.speed / 2)
        if swing > blind.speed / 2:
            right, left = (each * blind.speed / 2 / swing for each in turning)
        if fastest(Commands((backing, 0.0), (0.0, 0.0))):
            back = max(back, -left_over)
        if fastest(Commands((0.0, 0.0), (0.0, 0.0), sideways)):
            aside = max(aside[0], -left_over / 2), min(aside[1], left_over / 2)
        ahead = min(ahead, left_over) if ahead_too else ahead
    elif not blind.speed and fastest(Commands((backing, 0.0), (0.0, 0.0))) > -backing / 2:
        back = 0.0  # but its turns stay, since a robot that cannot turn does not drive
    limits = {
        "max_velocity": (round_down(ahead), round_down(aside[1]), round_down(left)),
        "min_velocity": (round_up(back), round_up(aside[0]), round_up(right)),
    }
    changed = {
        key: list(each)
        for key, each in limits.items()
        if not np.allclose(each, getattr(smoother, key), atol=1e-3)
    }
    return draft.changed(smoother=changed)
