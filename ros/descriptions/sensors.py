"""The lidars, depth cameras and range sensors that a description declares for Gazebo, gz or classic."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from brakelab.ros.descriptions.description import Description
from brakelab.ros.descriptions.frames import Frame
from brakelab.ros.descriptions.links import Link

RAY_TYPES = ("gpu_lidar", "lidar", "gpu_ray", "ray")
DEPTH_TYPES = ("depth", "depth_camera", "rgbd", "rgbd_camera")
SLOWEST = 5.0  # Hz, taken where no rate is given: about the least at which navigation lidars turn
# What a classic plugin publishes, by a word in its `output_type` or, in ROS 1, in its file's name.
OUTPUTS = {
    "cloud": "depth_cameras",
    "block_laser": "depth_cameras",
    "velodyne": "depth_cameras",
    "ray_sensor": "depth_cameras",
    "laser": "lidars",
    "range": "range_sensors",
    "sonar": "range_sensors",
}


class DeclaredSensor(NamedTuple):
    """A sensor as a table in one of a world's lists. A number that is missing or unreadable is NaN."""

    name: str
    listed_in: str
    keys: dict[str, Any]
    frame: Frame  # from whose x axis its angles count


def read_sensors(description: Description, links: list[Link], floor: float) -> Iterator[DeclaredSensor]:
    """Yield the sensors on the links. `floor` is the floor's height (m) in the root link's frame."""
    frames = {link.name: link.frame for link in links}
    for gazebo in description.xml.iterfind("gazebo"):
        for sensor in gazebo.iterfind("sensor") if gazebo.get("reference") in frames else ():
            if sensor.get("type") not in RAY_TYPES + DEPTH_TYPES:
                continue
            frame = frames[gazebo.attrib["reference"]].at_pose_of(sensor)
            x, y, z = frame.position.round(6).tolist()
            rate = _number(sensor, "update_rate", 0.0) or SLOWEST
            common = {"position": [x, y], "height": round(z - floor, 6), "rate": rate}
            for listed_in, keys in (_rays if sensor.get("type") in RAY_TYPES else _camera)(sensor, frame):
                yield DeclaredSensor(sensor.get("name", ""), listed_in, common | keys, frame)


def _rays(sensor: Element, frame: Frame) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield a table for each message that a ray sensor publishes."""
    ray = next((each for each in sensor if each.tag in ("lidar", "ray")), Element("ray"))
    beams, span, middle = _fan(ray, "scan/horizontal", 640)
    rows, tall, elevation = _fan(ray, "scan/vertical", 1)
    if beams > 1 and span * beams / (beams - 1) > math.tau - 1e-4:  # the last gap is no wider than the rest
        beams, span, middle = math.floor(math.tau * (beams - 1) / span + 0.01), math.tau, 0.0
    tilt = _degrees(np.arccos(min(abs(frame.rotation[2, 2]), 1.0)))
    keys = {
        "heading": frame.heading(middle),
        "field_of_view": max(_degrees(span), 0.1),
        "range": [_number(ray, "range/min"), _number(ray, "range/max")],
        "quantisation": _number(ray, "range/resolution", 0.0),
        "tilt": tilt,
        **_noise(ray),
    }
    # A scan holds only the middle one of several layers.
    layer = elevation + (tall * (rows // 2 / (rows - 1) - 0.5) if rows > 1 else 0.0)
    pitch = -_degrees(elevation * np.sign(frame.rotation[2, 2]))
    own = {
        "lidars": {"beams": beams, "tilt": min(tilt + _degrees(abs(layer)), 90.0)},
        "depth_cameras": {"columns": beams, "rows": rows, "vertical_view": _degrees(tall), "pitch": pitch},
        "range_sensors": {},
    }
    own["depth_cameras"]["pinhole"] = False
    if (plugin := _ros_plugin(sensor)) is not None:
        output = (_text(plugin, "output_type") or plugin.get("filename", "")).lower()
        topic = _text(plugin, "topicName") or f"{plugin.get('name')}/out"
        listed_in = next((kind for word, kind in OUTPUTS.items() if word in output), "depth_cameras")
        topics = {listed_in: _remapped(plugin, topic, "~/out")}
    else:
        topic = _text(sensor, "topic")
        topics = {"lidars": topic} | ({"depth_cameras": topic and f"{topic}/points"} if rows > 1 else {})
    for listed_in, topic in topics.items():
        yield listed_in, keys | own[listed_in] | {"topic": topic}


def _camera(sensor: Element, frame: Frame) -> Iterator[tuple[str, dict[str, Any]]]:
    view = _number(sensor, "camera/horizontal_fov", 1.047)
    columns, rows = _count(sensor, "camera/image/width", 320), _count(sensor, "camera/image/height", 240)
    tall = 2 * math.atan(math.tan(view / 2) * rows / max(columns, 1))
    near, far = _number(sensor, "camera/clip/near", 0.1), _number(sensor, "camera/clip/far", 100.0)
    nears = [near, _number(sensor, "camera/depth_camera/clip/near", 0.0)]
    fars = [far, _number(sensor, "camera/depth_camera/clip/far", 1000.0)]
    topic = _text(sensor, "topic") and f"{_text(sensor, 'topic')}/points"
    if (plugin := _ros_plugin(sensor)) is not None:
        camera = _text(plugin, "camera_name") or _text(plugin, "cameraName") or sensor.get("name", "")
        topic = _remapped(plugin, _joined(camera, _text(plugin, "pointCloudTopicName") or "points"))
        nears.append(_number(plugin, "min_depth", _number(plugin, "pointCloudCutoff", 0.4)))
        fars.append(_number(plugin, "max_depth", _number(plugin, "pointCloudCutoffMax", 1000.0)))
    ahead, left, up = frame.rotation[2]  # how steeply each of the camera's axes rises
    if abs(left) > abs(up):  # it lies on its side
        columns, rows, view, tall, left = rows, columns, tall, view, up
    keys = {
        "topic": topic,
        "heading": frame.heading(0.0),
        "pitch": -_degrees(np.arcsin(np.clip(ahead, -1, 1))),
        "tilt": _degrees(np.arcsin(abs(left))),
        "field_of_view": _degrees(view),
        "vertical_view": _degrees(tall),
        "columns": columns,
        "rows": rows,
        "range": [float(np.max(nears)), float(np.min(fars))],
    }
    yield "depth_cameras", keys | _noise(next(sensor.iterfind("camera"), Element("camera")))


def _fan(ray: Element, path: str, default: int) -> tuple[int, float, float]:
    """Return the number of beams, and the width and the middle of their angles (rad)."""
    low, high = (_number(ray, f"{path}/{end}_angle", 0.0) for end in ("min", "max"))
    # A `resolution` above 1 adds readings but no beams, and one below 1 leaves some out.
    count = _count(ray, f"{path}/samples", default) * min(1.0, _number(ray, f"{path}/resolution", 1.0))
    span = abs(high - low) * (count >= 2)
    return (int(count) if span else 1), span, (low + high) / 2


def _noise(parent: Element) -> dict[str, float]:
    return {
        "range_noise": _number(parent, "noise/stddev", 0.0),
        "range_bias": _number(parent, "noise/mean", 0.0),
    }


def _ros_plugin(sensor: Element) -> Element | None:
    return next((each for each in sensor.iterfind("plugin") if "_ros" in each.get("filename", "")), None)


def _remapped(plugin: Element, topic: str, alias: str = "") -> str:
    """Return the name that a classic plugin's topic has after its remappings, in its namespace."""
    space = _text(plugin, "ros/namespace") or _text(plugin, "robotNamespace")
    names = (alias, topic.lstrip("/"), _joined(space, topic).lstrip("/"))
    for rule in (*plugin.iterfind("ros/remapping"), *plugin.iterfind("ros/argument")):
        old, _, new = (rule.text or "").strip().partition(":=")
        if new and old.lstrip("/") in names:
            return _joined(space, new)
    return _joined(space, topic)


def _joined(space: str, name: str) -> str:
    return name if name.startswith("/") or not space else f"{space.rstrip('/')}/{name}"


def _degrees(angle: float) -> float:
    return round(math.degrees(angle), 3) + 0.0


def _text(parent: Element, path: str) -> str:
    return parent.findtext(path, "").strip()


def _number(parent: Element, path: str, default: float = math.nan) -> float:
    try:
        value = float(_text(parent, path) or default)
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def _count(parent: Element, path: str, default: int) -> int:
    """Return a count, or 0 if it is unreadable. Xacro's arithmetic often leaves it a fraction."""
    return int(np.nan_to_num(_number(parent, path, default)))
