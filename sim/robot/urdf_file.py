"""Finds, checks and loads a URDF file. PyBullet's own complaints are vague, or a crash."""

from pathlib import Path
from xml.etree import ElementTree

from brakelab.sim.bullet import pybullet, silenced
from brakelab.worlds import WorldError
from brakelab.worlds.toml_files import BUNDLED_URDF

MAX_BYTES = 20_000_000
MAX_LINKS = 500


class UrdfError(WorldError):
    """A URDF that cannot be used. It takes the file's name, and the rest of the sentence."""

    def __str__(self) -> str:
        return "robot.urdf '{}' {}".format(*self.args)


def urdf_path(urdf: str) -> Path:
    """Return the file that `robot.urdf` names."""
    if urdf.startswith(BUNDLED_URDF):
        import pybullet_data

        return Path(pybullet_data.getDataPath(), urdf.removeprefix(BUNDLED_URDF))
    return Path(urdf).absolute()


def load_urdf(urdf: str, client: int) -> tuple[int, ElementTree.Element]:
    """Load a URDF, and return its body id and its XML."""
    path = urdf_path(urdf)
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise UrdfError(urdf, f"is not a file of at most {MAX_BYTES:,} bytes.")
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UrdfError(urdf, f"is not XML: {error}.") from None
    if any("xacro}" in element.tag for element in root.iter()):
        raise UrdfError(urdf, "holds xacro macros. Expand it with xacro first.")
    names = [link.get("name") for link in root.iterfind("link")]
    children = [child.get("link") for child in root.iterfind("joint/child")]
    if len(set(children)) != len(children) or len(set(names) - set(children)) != 1 or len(names) > MAX_LINKS:
        raise UrdfError(urdf, f"must have links that form one tree, of at most {MAX_LINKS}.")
    for name in (mesh.get("filename", "") for mesh in root.iterfind("link/*/geometry/mesh")):
        relative = name.removeprefix("package://").removeprefix("model://").removeprefix("file://")
        if not any((folder / relative).is_file() for folder in path.parents):
            raise UrdfError(
                urdf, f"lacks its mesh '{relative}'. Put it in the file's folder, or in one above."
            )
    flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_USE_IMPLICIT_CYLINDER
    try:
        with silenced():
            return pybullet.loadURDF(str(path), flags=flags, physicsClientId=client), root
    except UnicodeEncodeError:
        raise UrdfError(
            urdf, "has a path that is not UTF-8, which PyBullet cannot open. Rename it."
        ) from None
    except pybullet.error:
        raise UrdfError(urdf, "does not load in PyBullet. Check its joints and meshes.") from None
