"""Maps as ROS's map_server saves them: a YAML file that names an image."""

import os
import warnings
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from brakelab.common.arrays import Floats
from brakelab.worlds.occupancy import MAX_CELLS, SHRINK, Cells, check_size, pack

MAX_YAML_BYTES = 100_000
FORMATS = ("PPM", "PNG", "BMP", "JPEG", "GIF", "TIFF")  # PPM takes in PGM


class _Description(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    image: str = Field(min_length=1)
    resolution: float
    origin: Annotated[list[float], Field(min_length=3, max_length=3)]
    occupied_thresh: float = Field(default=0.65, ge=0, lt=1)
    negate: bool = False
    mode: Literal["trinary", "scale", "raw"] = "trinary"


def read_map(path: Path) -> dict[str, Any]:
    """Return the keys of the `OccupancyMap` that a YAML file describes."""
    description = _describe(path)
    cells = _occupied(_find_image(path.parent, description.image), description)[::-1]
    placing = {"resolution": description.resolution, "origin": description.origin}
    return {**placing, "size": list(cells.shape[::-1]), "cells": pack(cells)}


def _describe(path: Path) -> _Description:
    import yaml

    wanted = "Name the YAML file that map_saver wrote beside the image"
    if not path.is_file():
        raise ValueError(f"there is no such file. {wanted}")
    if path.stat().st_size > MAX_YAML_BYTES:
        raise ValueError(f"it is over the limit of {MAX_YAML_BYTES:,} bytes. {wanted}")
    try:
        keys = yaml.load(path.read_bytes(), yaml.BaseLoader)  # all as text, so that 5e-2 is a number too
    except (yaml.YAMLError, OSError, RecursionError) as error:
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


def _occupied(path: Path, description: _Description) -> Cells:
    """Return the pixels that map_server takes for occupied."""
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            check_size(*image.size)
            totals, white, opaque = _brightness(image)
    except Image.DecompressionBombError:
        raise ValueError(f"it is far over the limit of {MAX_CELLS:,} cells. {SHRINK}") from None
    except (OSError, SyntaxError, ValueError) as error:
        if SHRINK in str(error):
            raise
        raise ValueError(f"its image '{path}' cannot be read ({error}). Save it as PGM or PNG") from None
    cells: Cells = _is_wall(np.arange(white + 1) / white, description)[totals]
    return cells & opaque if description.mode == "scale" else cells


def _brightness(image: Any) -> tuple[Any, int, Any]:
    """Return each pixel's sum over its colours, that of white, and which pixels are opaque."""
    if image.mode.startswith("I"):
        return np.asarray(image).clip(0, 65_535), 65_535, True
    if image.mode in ("1", "L") and not image.has_transparency_data:
        return np.asarray(image.convert("L")), 255, True
    pixels = np.asarray(image.convert("RGBA"))
    return pixels[..., :3].sum(axis=2, dtype=np.uint16), 3 * 255, pixels[..., 3] == 255


def _is_wall(shades: Floats, description: _Description) -> Cells:
    if description.mode == "raw":  # a shade is a percentage, and any above 100 is unknown
        percent = np.rint(shades * 255)
        return np.asarray((percent > 100 * description.occupied_thresh) & (percent <= 100))
    return (shades if description.negate else 1 - shades) > description.occupied_thresh
