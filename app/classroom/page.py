"""Assembles the classroom page: one HTML file that needs no network."""

import gzip
import hashlib
import json
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import quote

from brakelab.agent.lesson_robot import record_robot
from brakelab.app.classroom.rolls import LIMITS, ROLES, Rolls, Y
from brakelab.learning.lesson import STOP_DATA
from brakelab.worlds import World, WorldLike, load_world

SOURCES = Path(__file__).parent
# npm's plotly.js-gl3d-dist-min, unchanged. The Python package would add 70 MB to every install.
PLOTLY = SOURCES / "third_party/plotly-gl3d-4.1.1.min.js.gz"
STYLES = ("theme.css", "layout.css", "screens.css", "grid.css", "pictures.css")
DELIVERIES = tomllib.loads((SOURCES / "deliveries.toml").read_text(encoding="utf-8"))
EXAMPLE_ROLLS = Rolls(
    ("Books", "Distance (cm)"),
    [(1, 34), (1, 41), (2, 72), (2, 63), (3, 95), (3, 106), (4, 137), (4, 126), (5, 158), (5, 169)],
)


def lesson_page(world: WorldLike = "lesson", rolls: Rolls | None = None, seed: int = 0) -> str:
    """Return the page, with the robot of `world`. Given the class's `rolls`, it opens on them."""
    return assemble(page_data(world, rolls, seed))


def page_data(world: WorldLike = "lesson", rolls: Rolls | None = None, seed: int = 0) -> dict[str, Any]:
    """Return all that the page knows: its data sets and the recorded robot."""
    world = load_world(world)
    robot = record_robot(world, seed)
    stops = robot.pop("points")
    own = rolls or EXAMPLE_ROLLS
    datasets = {
        "lesson": _stops(
            "The lesson's 13 stops", "Each point is one stop, as the sensor read it.", STOP_DATA
        ),
        "world": _stops("This world's stops", "Simulated in PyBullet, as the sensor read them.", stops),
        "deliveries": DELIVERIES,
        "ramp": {
            "name": "Your own data" if rolls else "Your ramp rolls",
            "source": f"{len(own.points)} points from your file." if rolls else "10 made-up rolls.",
            "labels": own.labels,
            "points": own.points,
            "start": {"w": 0, "b": 0},
            "rate": 0.01,
            "rates": [0.01, 0.05, 0.1],
        },
    }
    # The 13 stops describe the lesson's robot, so any other robot is taught from its own.
    robot["data"] = "lesson" if world == load_world("lesson") else "world"
    return {
        "datasets": datasets,
        "opening": "ramp" if rolls else robot["data"],
        "robot": robot,
        "rolls": {"limits": LIMITS, "headings": ROLES, "lengths": Y.units},
        "world": fingerprint(world, rolls, seed),
    }


def assemble(data: dict[str, Any]) -> str:
    """Put the styles, the data and the scripts into the HTML."""
    styles = "".join(_source(f"styles/{name}") for name in STYLES)
    # An import map of data URLs lets the modules import each other inside one file, with no bundler.
    modules = {
        f"lesson/{name}": "data:text/javascript;charset=utf-8," + quote(_source(name), safe=" (){}[]=,;:./")
        for name in sorted(file.relative_to(SOURCES).as_posix() for file in SOURCES.rglob("*.js"))
    }
    # With no "<" in the data, a user's label cannot end the script that holds it.
    safe_data = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")
    scripts = [
        f'<script type="application/json" id="page-data">{safe_data}</script>',
        f'<script type="importmap">{json.dumps({"imports": modules}, indent=0)}</script>',
        f'<script type="text/plain" id="plotly">{gzip.decompress(PLOTLY.read_bytes()).decode()}</script>',
        '<script type="module">import "lesson/main.js";</script>',
    ]
    page = _source("page.html").replace("<!-- styles -->", f"<style>\n{styles}</style>")
    return page.replace("<!-- scripts -->", "\n".join(scripts))


def fingerprint(world: World, rolls: Rolls | None, seed: int) -> str:
    """Return a short name for what a page was built from, by which it knows its own codes.

    Defaults are left out, so that a code outlives a release that adds a key to worlds. So are lidars,
    unless there is a scene for them to see.
    """
    unused = {"description"} if world.scene else {"description", "lidars"}
    settings = world.model_dump(mode="json", exclude_defaults=True, exclude=unused)
    text = json.dumps([settings, rolls and rolls.points, seed], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:6]


def _stops(name: str, source: str, points: list[tuple[float, float]]) -> dict[str, Any]:
    return {
        "name": name,
        "source": source,
        "labels": ["Speed (m/s)", "Distance (m)"],
        "points": points,
        "start": {"w": 0, "b": 0},
        "rate": 0.1,
        "rates": [0.01, 0.1, 0.3, 0.5],
        "robot": True,
    }


def _source(name: str) -> str:
    return (SOURCES / name).read_text(encoding="utf-8")
