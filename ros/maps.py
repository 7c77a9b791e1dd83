"""Maps as Nav2's map server reads them: a YAML file that names an image."""

import os
import warnings
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from brakelab.common.arrays import Mask

MAX_YAML_BYTES, MAX_CELLS = 100_000, 50_000_000
SHRINK = "Crop it to the route, or save it at a coarser resolution"
FORMATS = ("PPM", "PNG", "BMP", "JPEG", "GIF", "TIFF")  # PPM takes in PGM


class _Description(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    image: str = Field(min_length=1)
    resolution: float
    origin: Annotated[list[float], Field(min_length=3, max_length=3)]
    occupied_thresh: float = Field(default=0.65, ge=0, le=1)
    free_thresh: float = 0.0
    negate: bool = False
    mode: Literal["trinary", "scale", "raw"] = "trinary"


def read_occupied_cells(path: Path) -> tuple[Mask, float, list[float]]:
    """Return a map's occupied cells, lowest row first, their size (m), and its origin (x, y, yaw in rad)."""
    description = _describe(path)
    grey, opaque = _read_image(_find_image(path.parent, description.image))
    cells = _occupied_shades(description)[grey] & (opaque | (description.mode == "raw"))
    if not cells.any():
        raise ValueError(
            f"it has no occupied cell, so no wall, with occupied_thresh {description.occupied_thresh:g}, "
            f"negate {description.negate:d} and mode {description.mode}. Check those keys, and the image"
        )
    return cells[::-1], description.resolution, description.origin


def check_size(columns: int, rows: int) -> None:
    """Refuse a map of too many cells."""
    if columns * rows > MAX_CELLS:
        raise ValueError(f"it has {columns:,} × {rows:,} cells, over the limit of {MAX_CELLS:,}. {SHRINK}")


def _describe(path: Path) -> _Description:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    wanted = "Name the YAML file that map_saver wrote beside the image"
    if not path.is_file():
        raise ValueError(f"there is no such file. {wanted}")
    if path.stat().st_size > MAX_YAML_BYTES:
        raise ValueError(f"it is over the limit of {MAX_YAML_BYTES:,} bytes. {wanted}")
    try:
        keys = YAML(typ="base").load(path.read_bytes())  # all as text, so that 5e-2 is a number too
    except (YAMLError, OSError, RecursionError) as error:
        raise ValueError(f"it is not YAML ({' '.join(str(error).split()):.200}). {wanted}") from None
    if not isinstance(keys, dict):
        raise ValueError(f"it holds no keys. {wanted}")
    if isinstance(keys.get("mode"), str):
        keys["mode"] = keys["mode"].lower()
    try:
        return _Description.model_validate(keys)
    except ValidationError as error:
        fault = error.errors()[0]
        key, given = fault["loc"][0], fault["input"]
        if fault["type"] == "missing":
            raise ValueError(f"it has no key '{key}'. {wanted}") from None
        quoted = f" is '{given:.80}', but" if isinstance(given, str) else ""
        raise ValueError(f"its '{key}'{quoted} {fault['msg'].partition(' ')[2]}") from None


def _find_image(folder: Path, name: str) -> Path:
    """Find the image where it is named, or else beside the YAML file, as after a copy from the robot."""
    named = folder / os.path.expanduser(name)  # noqa: PTH111
    for path in (named, folder / PureWindowsPath(name).name):
        if path.is_file():
            return path
    raise ValueError(f"its image '{named}' is missing. Copy it beside the YAML file")


def _read_image(path: Path) -> tuple[NDArray[np.uint8], Mask | bool]:
    """Return each pixel's grey, from 0 to 255, and whether it is fully opaque."""
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            check_size(*image.size)
            if image.format == "PPM" and _ends_header_with_crlf(path, image.tile[0][2]):
                raise ValueError("its lines end in CR LF, which shifts its pixels")
            if image.mode.startswith("I"):  # 16 bits
                return (np.asarray(image).clip(0, 65_535) // 257).astype(np.uint8), True
            if image.has_transparency_data:
                pixels = np.asarray(image.convert("RGBA").convert("LA"))
                return pixels[..., 0], pixels[..., 1] == 255
            return np.asarray(image.convert("L")), True
    except Image.DecompressionBombError:
        raise ValueError(f"it is far over the limit of {MAX_CELLS:,} cells. {SHRINK}") from None
    except (OSError, SyntaxError, ValueError) as error:
        if SHRINK in str(error):
            raise
        raise ValueError(f"its image '{path}' cannot be read ({error}). Save it as PGM or PNG") from None


def _ends_header_with_crlf(path: Path, length: int) -> bool:
    """One byte ends the header of a binary PGM, so the LF would be read as its first pixel."""
    with path.open("rb") as file:
        head = file.read(length + 1)
    return head.startswith((b"P4", b"P5", b"P6")) and head.endswith(b"\r\n")


def _occupied_shades(description: _Description) -> Mask:
    """Return which of the 256 greys are occupied, in the map server's single precision."""
    grey = np.arange(256, dtype=np.float32)
    if description.mode == "raw":  # a grey is a percentage, and any above 100 is unknown
        return (grey > 0) & (grey / 100 >= description.occupied_thresh) & (grey <= 100)
    occupancy = grey / 255 if description.negate else 1 - grey / 255
    return (occupancy >= description.occupied_thresh) & (occupancy > description.free_thresh)
