"""Reads mesh files with trimesh, which is imported only for a robot that has one."""

from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import numpy as np

if TYPE_CHECKING:
    from trimesh import Trimesh

_FOR_SHOW = {
    "bind_material",
    "instance_camera",
    "instance_light",
    *(f"library_{kind}" for kind in ("animations", "cameras", "effects", "images", "lights", "materials")),
}


def read_mesh(file: Path, *, whole: bool) -> "list[Trimesh]":
    """Return a file's parts in metres, or raise `ValueError`. `whole` lets no broken part be left out.

    Collada's unit applies. Its up axis turns nothing, as in RViz and PyBullet, where URDFs are checked.
    """
    import trimesh

    try:
        if whole and file.suffix.lower() == ".dae":
            scene = trimesh.load_scene(_bare_collada(file), "dae", ignore_broken=False)
        else:
            scene = trimesh.load_scene(file, skip_materials=whole)
        parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh) and len(part.faces)]
        for part in parts:
            if part.units:
                part.convert_units("meters")
    except Exception as error:  # each format's reader fails in its own way
        raise ValueError(str(error) or type(error).__name__) from error
    if not parts or not all(np.isfinite(part.vertices).all() for part in parts):
        raise ValueError("it holds no triangles")
    return parts


def _bare_collada(file: Path) -> BytesIO:
    """Return just the geometry, so that a fault in a material does not count."""
    root = ElementTree.parse(file).getroot()
    for parent in root.iter():
        parent[:] = [child for child in parent if child.tag.rpartition("}")[2] not in _FOR_SHOW]
    return BytesIO(ElementTree.tostring(root))
