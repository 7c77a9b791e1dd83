"""Finds the ROS packages that a description names, without ROS."""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree import ElementTree

MANIFEST = "package.xml"
IGNORE_MARKS = {"AMENT_IGNORE", "CATKIN_IGNORE", "COLCON_IGNORE"}
MAX_FOLDERS = 2000  # in one search, since a description may lie in a home folder
REPOSITORY_MARKS = (".git", "LICENSE", "README.md")  # a downloaded archive has only the last two
SHARE = r"(?:.*\bshare/[^/]+|\$\{CATKIN_PACKAGE_SHARE_DESTINATION\})/?(.*)"  # and the path within it
HOW_TO_ADD = "Put a missing package in the same src folder, or source the workspace that holds it."


def find_packages(file: Path) -> dict[str, Path]:
    """Return each package's folder by name: the file's own, then those near it, then those sourced."""
    own = next((folder for folder in file.parents if (folder / MANIFEST).is_file()), None)
    shares = [prefix / "share" for prefix in _folders_in("AMENT_PREFIX_PATH")]
    # An installed package takes its neighbours in the workspace's order, in which an overlay comes first.
    near = [root for root in _roots(own or file) if root not in shares]
    searches = [*filter(None, [own]), *near, *shares, *_folders_in("ROS_PACKAGE_PATH")]
    if own and all(folder.name != "src" for folder in own.parents):  # repositories may lie side by side
        searches += [own.parent.parent] * any((own.parent / mark).exists() for mark in REPOSITORY_MARKS)
    packages: dict[str, Path] = {}
    for root in searches:
        for folder in _packages_under(root):
            packages.setdefault(_name(folder), folder)
    return packages


def install_layout(packages: Mapping[str, Path]) -> list[tuple[str, str]]:
    """Return where each file or folder would be if CMake installed a package in place, and where it is."""
    layout = []
    for folder in (each for each in packages.values() if os.access(each / "CMakeLists.txt", os.R_OK)):
        text = (folder / "CMakeLists.txt").read_text(encoding="utf-8", errors="replace")
        text = re.sub(r'#.*|"|\$\{\w+_(?:SOURCE|LIST)_DIR\}/', "", text)
        rules = re.findall(
            r"(?i:install)\s*\(\s*(?:DIRECTORY|FILES)\s([^)]*?)\sDESTINATION\s+([^\s)]+)", text
        )
        rules += [(names, "share/it") for names in re.findall(r"INSTALL_TO_SHARE\s([^)]*)", text)]
        for names, destination in rules:
            if within := re.fullmatch(SHARE, destination):
                # A folder that ends in a slash stands for its contents, so its own name is dropped.
                layout += [
                    (str(folder / within[1] / name.rpartition("/")[2]), str(folder / name))
                    for name in names.split()
                ]
    return layout


def _folders_in(variable: str) -> list[Path]:
    return [Path(entry).absolute() for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _roots(start: Path) -> list[Path]:
    """Return the folder that holds `start`, its repository and its workspace's src, nearest first."""
    repository = next((folder for folder in start.parents if (folder / ".git").exists()), None)
    source = next((folder for folder in start.parents if folder.name == "src"), None)
    return [folder for folder in start.parents if folder in (start.parent, repository, source)]


def _packages_under(root: Path) -> Iterator[Path]:
    """Yield the packages at or below `root`, shallowest first."""
    waiting = deque([root])
    for _ in range(MAX_FOLDERS):
        if not waiting:
            return
        folder = waiting.popleft()
        _, inner, files = next(os.walk(folder), ("", [], []))  # empty if it cannot be read
        if MANIFEST in files and (folder == root or IGNORE_MARKS.isdisjoint(files)):
            yield folder
        elif IGNORE_MARKS.isdisjoint(files):
            waiting.extend(folder / name for name in sorted(inner) if not name.startswith("."))


def _name(package: Path) -> str:
    try:
        return ElementTree.parse(package / MANIFEST).findtext("name", package.name).strip()
    except (ElementTree.ParseError, OSError, ValueError, LookupError):
        return package.name
