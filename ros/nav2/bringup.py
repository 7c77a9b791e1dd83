"""Where a file's nodes stand, and whether Nav2's bringup joins them so that the monitor protects the base."""

from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from brakelab.common.errors import InputError
from brakelab.ros.nav2.findings import Finding
from brakelab.ros.nav2.monitor import CollisionMonitor, Frames, in_humbles_spelling, is_base_frame
from brakelab.ros.nav2.reader import SUBSTITUTION, SettingsReader
from brakelab.ros.nav2.releases import Release
from brakelab.ros.nav2.settings import MONITOR, SMOOTHER, CostmapSettings, MonitorSettings, SmootherSettings
from brakelab.ros.parameters.files import ROOT, ParameterFile, matches

CONTROLLER = "controller_server"
PLACEHOLDER = "<robot_namespace>"
MISSPELT = 0.8  # likeness of two names: above that of collision_detector, and below that of three slips
TELLTALES = {MONITOR: {"polygons"}, SMOOTHER: {"smoothing_frequency", "max_velocity"}}  # of a renamed node
# The keys by which MPPI, DWB, TEB, pure pursuit and the graceful controller limit each speed.
AHEAD = ("vx_max", "max_vel_x", "desired_linear_vel", "max_linear_vel", "v_linear_max")
ASIDE = ("vy_max", "max_vel_y", "min_vel_y")
BACK = ("vx_min", "min_vel_x", "max_vel_x_backwards")
TURN, ALSO_TURNS = (
    ("wz_max", "max_vel_theta", "v_angular_max"),
    ("rotate_to_heading_angular_vel", "max_angular_vel"),
)
AT_ONCE = 1e4  # m/s² or rad/s²
IF_WIRED = "If the monitor runs after the smoother and last before the base, give `wired=True`."


class Bringup:
    """A file as one release starts it. `wired` is the user's word that the monitor stands before the base."""

    def __init__(self, file: ParameterFile, release: Release, *, wired: bool = False) -> None:
        self.file, self.release, self.wired = file, release, wired
        self.findings: list[Finding] = []
        self._readers: list[SettingsReader] = []
        monitor = self._placed(self._find(MONITOR))
        smoother = self._find(SMOOTHER, monitor and monitor.parent)
        home = (monitor or smoother or ROOT).parent
        self.has_monitor, self.has_smoother = monitor is not None, smoother is not None
        self.monitor, self.smoother = monitor or home / MONITOR, smoother or home / SMOOTHER
        self.namespace = PurePosixPath(*(part for part in home.parts if "*" not in part))

    @property
    def for_humble(self) -> bool:
        """Whether the monitor has Humble's spelling or, without one, the controller has."""
        if self.has_monitor:
            return in_humbles_spelling(self.file.parameters(self.monitor))
        return "progress_checker_plugin" in self._beside(CONTROLLER)

    @property
    def refusals(self) -> list[str]:
        """Why the nodes that were read would not start."""
        alias = f"{self.file.alias!r:.100} is one of two places that share a value by an alias. Write it out."
        return [alias] * bool(self.file.alias) + [why for each in self._readers for why in each.refusals]

    def reader(self, node: PurePosixPath) -> SettingsReader:
        """Return a reader of what a node is given."""
        given = self.file.parameters(node)
        marked = {
            key: value for key, value in given.items() if isinstance(value, str) and PLACEHOLDER in value
        }
        given |= {
            key: text.replace(PLACEHOLDER, str(self.namespace).rstrip("/")) for key, text in marked.items()
        }
        reader = SettingsReader(node.name, given, self.release)
        reader.findings = self.findings
        if marked and self.release.replaces_namespace:
            reader.find(f"The file has {PLACEHOLDER}, so launch it with a namespace and use_namespace:=true.")
        elif marked:
            reader.refuse(f"Its bringup does not replace the {PLACEHOLDER} in '{node.name}.{min(marked)}'.")
        self._readers.append(reader)
        return reader

    def read_smoother(self) -> SmootherSettings:
        """Return the smoother's settings, which are Nav2's defaults where the file gives none."""
        reader = self.reader(self.smoother)
        keys = reader.groups.get("", {})
        lists = [key for key, field in SmootherSettings.model_fields.items() if type(field.default) is tuple]
        if six := [key for key in lists if isinstance(keys.get(key), list) and len(keys[key]) == 6]:
            keys |= {key: [keys[key][axis] for axis in (0, 1, 5)] for key in six}  # x, y and yaw
            if not (self.release.smooths_six_axes and six == lists):
                reader.refuse(
                    f"'{SMOOTHER}.{six[0]}' has six numbers. That needs 1.5, and six in every list."
                )
        return reader.read(SmootherSettings)

    def outline(
        self, topic: str, stand_in: list[tuple[float, float]] | None
    ) -> list[tuple[float, float]] | None:
        """Return the corners (m) on a footprint topic, or `stand_in` if the file has no costmap."""
        full = self.namespace / topic
        costmap = self.monitor.parent / full.parent.name / full.parent.name  # it has a namespace of its own
        if full.name == "published_footprint" and full.parent.parent == self.namespace:
            if self.file.names(costmap):
                return _published(self.reader(costmap).read(CostmapSettings))
            if not any(name.name.endswith("costmap") for name in self.file.sections):
                instead = "the robot's outline stands in for" if stand_in else "nothing shows"
                text = f"The file has no costmap, so {instead} the footprint on {topic!r}. Add its section."
                self.findings.append(Finding(text, "conditional"))
                return stand_in
        text = f"No costmap beside the monitor publishes {str(full)!r}, so a zone with that shape never acts."
        self.findings.append(Finding(text, "fails"))
        return None

    def check(self, monitor: CollisionMonitor, smoother: SmootherSettings, frames: Frames) -> None:
        """Add the findings on how commands reach the base."""
        self._check_topics(monitor.settings)
        self._check_stamps()
        if cause := self.sideways(smoother, monitor):
            self.findings.append(Finding(f"{cause}.", "fails", "sideways"))
        if not is_base_frame(frame := monitor.settings.base_frame_id, frames):
            self.findings.append(Finding(f"The zones stand in the frame {frame!r}, not the base's.", "fails"))
        for node in self.release.bypasses:
            if self.file.names(self.monitor.parent / node):
                text = f"The commands of {node} bypass the monitor, unless you remap them to its input."
                self.findings.append(Finding(text))

    def sideways(self, smoother: SmootherSettings, monitor: CollisionMonitor | None = None) -> str | None:
        """Say what allows or expects sideways commands, if anything. A smoother has the last word."""
        if smoother.max_accel[1] and (smoother.max_velocity[1] or smoother.min_velocity[1]):
            return "The smoother allows sideways motion"
        if self.has_smoother:
            return None
        for name, value in self._beside(CONTROLLER).items():
            key = name.rpartition(".")[2]
            if (key == "motion_model" and str(value).lower() == "omni") or (key in ASIDE[1:] and value):
                return f"The controller's {name!r} asks for sideways motion"
        if monitor and any(zone.settings.holonomic for zone in monitor.zones):
            return "The holonomic bands expect sideways motion"
        return None

    def controller_limits(self) -> SmootherSettings | None:
        """Return a smoother that passes on at once all that the controller asks for, if it states its speeds.

        What a plugin leaves unsaid, and the behaviours, may reach the limits of Nav2's own smoother.
        """
        given, nav2 = self._beside(CONTROLLER), SmootherSettings()
        usual = np.array([nav2.max_velocity[0], -nav2.min_velocity[0], nav2.max_velocity[2]])
        stated: dict[str, dict[str, float]] = {name: {} for name in given.get("controller_plugins") or ()}
        for name, value in given.items():
            if "." in name and (key := name.rpartition(".")[2]) in AHEAD + BACK + TURN + ALSO_TURNS + ASIDE:
                if type(value) not in (int, float) or not abs(value) < 1e6:
                    raise InputError(f"'{CONTROLLER}.{name:.100}' is {value!r:.80}. Write a number.")
                speed = -value if key in ("vx_min", "min_vel_x", "min_vel_y") else value
                stated.setdefault(name.partition(".")[0], {})[key] = max(speed, 0.0)
        if not any(stated.values()):
            return None
        tops = [usual] * self.file.names(self.monitor.parent / "behavior_server")
        for keys in stated.values():
            ahead, back, turn = (
                max((keys[key] for key in axis if key in keys), default=None) for axis in (AHEAD, BACK, TURN)
            )
            ahead = usual[0] if ahead is None else ahead
            turn = max(usual[2] if turn is None else turn, *(keys.get(key, 0.0) for key in ALSO_TURNS))
            tops.append(np.array([ahead, max(ahead, usual[1]) if back is None else back, turn]))
        ahead, back, turn = np.max(tops, axis=0).tolist()
        sides = [keys[key] for keys in stated.values() for key in ASIDE if key in keys]
        aside = max(sides, default=0.0) or max(ahead, usual[0]) if self.sideways(nav2) else 0.0
        return SmootherSettings(
            max_velocity=(ahead, aside, turn),
            min_velocity=(-back, 0.0 - aside, -turn),
            max_accel=(AT_ONCE, AT_ONCE * bool(aside), AT_ONCE),
            max_decel=(-AT_ONCE, 0.0 - AT_ONCE * bool(aside), -AT_ONCE),
        )

    def _beside(self, node: str) -> dict[str, Any]:
        return self.file.parameters(self.monitor.parent / node)

    def _find(self, kind: str, home: PurePosixPath | None = None) -> PurePosixPath | None:
        """Return the full name of the node of this kind, if any. Of several, that in `home` is meant."""
        self.file.check_marker(kind)
        if home and self.file.names(home / kind):
            return home / kind
        sections = self.file.sections
        typos = [name for name in sections if _misspelt(name.name, kind)]
        if not (names := {name for name in sections if name.name == kind}):
            for typo in typos:
                text = f"Nav2 ignores the section {typo.name!r}, and uses its defaults. Name it {kind!r}."
                self.findings.append(Finding(text, "fails"))
            names = {
                name / kind if name.name == "**" else name.with_name(kind) if name.name == "*" else name
                for name, keys in sections.items()
                if TELLTALES[kind] & keys.keys() and name.name != "collision_detector"  # it stops nothing
            }.difference(typos if kind == SMOOTHER else ())  # a monitor has no defaults to try instead
            if home and TELLTALES[kind] & self.file.parameters(home / kind).keys():
                return home / kind
        distinct = {name for name in names if "*" not in str(name)} or names
        if len(distinct) > 1:
            listed = ", ".join(sorted(repr(str(name)) for name in distinct)[:5])
            raise InputError(
                f"it sets more than one {kind}: {listed}. Keep one robot's in a file of its own."
            )
        found = min(distinct, default=None)
        if found and found not in typos and found != (home or found.parent) / kind:
            self._unless_wired(
                f"{str(found)!r} is taken for the {kind}, though the bringup has no such node."
            )
        return found

    def _placed(self, monitor: PurePosixPath | None) -> PurePosixPath | None:
        """Put a monitor that is named by a wildcard in the namespace that the files give its neighbours."""
        if not monitor or "*" not in str(monitor):
            return monitor
        named = (
            name
            for name in self.file.sections
            if name.name in (SMOOTHER, CONTROLLER) and "*" not in str(name)
        )
        homes = sorted({name.parent for name in named if matches(monitor.parent, name.parent)})
        if len(homes) > 1:
            raise InputError(
                f"it sets robots in '{homes[0]}' and in '{homes[1]}'. Keep one robot's in a file of its own."
            )
        return homes[0] / monitor.name if homes else monitor

    def _check_topics(self, settings: MonitorSettings) -> None:
        topics = settings.cmd_vel_in_topic, settings.cmd_vel_out_topic
        if not self.release.starts_monitor and "cmd_vel_in_topic" not in settings.model_fields_set:
            topics = "cmd_vel_raw", topics[1]
        heard, sent = (self.namespace / topic for topic in topics)
        wiring = f"The monitor reads {topics[0]!r} and writes {topics[1]!r}"
        if heard == sent or heard.name == "cmd_vel_nav" or sent.name in ("cmd_vel_nav", "cmd_vel_smoothed"):
            self.findings.append(
                Finding(f"{wiring}, so it is not between the smoother and the base.", "fails")
            )
        elif not self.release.starts_monitor:
            self._unless_wired(f"{wiring}, but Humble's bringup neither starts it nor sends it commands.")
        elif (heard, sent) != (self.namespace / "cmd_vel_smoothed", self.namespace / "cmd_vel"):
            self._unless_wired(f"{wiring}, where the bringup has 'cmd_vel_smoothed' and 'cmd_vel'.")

    def _check_stamps(self) -> None:
        """A node that sends stamped twists is not heard by one that takes plain ones, nor the reverse."""
        key, controller = "enable_stamped_cmd_vel", self.monitor.parent / CONTROLLER
        nodes = [self.monitor, self.smoother, *[controller] * self.file.names(controller)]
        stamps = [self.file.parameters(node).get(key, self.release.stamps_twists) for node in nodes]
        others = [node for node, stamp in zip(nodes, stamps, strict=True) if stamp != stamps[0]]
        if others and self.release.reads(f".{key}"):
            # A substitution may yet agree, and so may a smoother that another file sets.
            unsure = SUBSTITUTION.search(str(stamps)) or (others == [self.smoother] and not self.has_smoother)
            text = f"The monitor and {others[-1].name} differ in {key}, so no command gets through. Set both."
            self.findings.append(Finding(text, "conditional" if unsure else "fails"))

    def _unless_wired(self, text: str) -> None:
        self.findings.append(Finding(text) if self.wired else Finding(f"{text} {IF_WIRED}", "conditional"))


def _misspelt(name: str, kind: str) -> bool:
    """A name that holds the right one whole, such as collision_monitor_rear, was chosen on purpose."""
    return kind not in name and SequenceMatcher(None, name.lower()[:100], kind).ratio() >= MISSPELT


def _published(costmap: CostmapSettings) -> list[tuple[float, float]]:
    """Return a costmap's padded outline. It has 16 corners if only a radius is given."""
    ring = costmap.robot_radius * np.exp(2j * np.pi * np.arange(16) / 16)
    corners = np.array(costmap.footprint) if len(costmap.footprint) > 2 else np.c_[ring.real, ring.imag]
    return [(x, y) for x, y in (corners + costmap.footprint_padding * np.sign(corners)).tolist()]
