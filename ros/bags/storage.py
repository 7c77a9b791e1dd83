"""Open a bag with rosbags, whatever its format, its compression and its name."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from brakelab.common.errors import InputError
from brakelab.ros.bags.messages import STEERED, TREES

METADATA = "metadata.yaml"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
ACKERMANN = (  # which no release of ROS has at its core
    "float32 steering_angle\nfloat32 steering_angle_velocity\n"
    "float32 speed\nfloat32 acceleration\nfloat32 jerk",
    "std_msgs/Header header\nackermann_msgs/AckermannDrive drive",
)
Decoder = Callable[[bytes, str], Any]  # from a message's bytes and its type


def is_bag(path: Path) -> bool:
    """Say whether a path names a bag: its folder, its metadata or one of its storage files."""
    return path.is_dir() or path.name == METADATA or bool(re.search(r"\.(bag|db3|mcap)(\.zstd)?$", path.name))


@contextmanager
def open_storage(path: Path) -> Iterator[tuple[Any, Decoder]]:
    """Yield a reader of rosbags and a decoder. A failure to read with them is an `InputError`."""
    try:
        from rosbags.rosbag1 import Reader
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore
    except ImportError:
        raise InputError("Reading a bag needs the ros extra: pip install 'brakelab[ros]'") from None

    # Our types are the same in every release, so the bag's own definitions (Humble has none) go unread.
    ros1 = path.is_file() and path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    if ros1:  # whose store has no tf
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TREES[0]))
    for kind, text in zip(STEERED, ACKERMANN, strict=True):
        store.register(get_types_from_msg(text, kind))

    def decode_ros2(data: bytes, kind: str) -> Any:
        if data[:4] == ZSTD_MAGIC:
            raise InputError(f"Its messages are compressed. Put it in a folder with its {METADATA}.")
        return store.deserialize_cdr(data, kind)

    try:
        with Reader(path) if ros1 else _ros2_reader(_folder_or_file(path)) as reader:
            yield reader, store.deserialize_ros1 if ros1 else decode_ros2
    except InputError:
        raise
    except Exception as error:  # a damaged bag fails in rosbags, SQLite, zstd or YAML, each in its own way
        repair = "rosbag reindex" if ros1 else "ros2 bag reindex"
        raise InputError(f"Cannot read this bag ({error}). Try `{repair}` on it.") from error


def _folder_or_file(path: Path) -> Path:
    """Return what to open. Only a bag's folder says how its files are compressed."""
    metadata = (path if path.is_dir() else path.parent) / METADATA
    text = metadata.read_text(errors="replace") if metadata.is_file() else None
    if path.is_dir() and text is None:
        raise InputError(f"This folder is no ROS 2 bag, as it has no {METADATA}. Name the logs inside it.")
    if path == metadata or (text and path.name in text and re.search(r"compression_format:\W*zstd", text)):
        return metadata.parent
    if path.is_file() and path.suffix == ".zstd":
        raise InputError(f"It is compressed, and has no {METADATA} beside it. Unpack it with `zstd -d`.")
    return path


class _UriPath(type(Path())):  # type: ignore[misc]
    """rosbags formats a path into SQLite's URI as it is, though `#`, `?` and `%` have a meaning there."""

    def __format__(self, _: str) -> str:
        return quote(bytes(self), safe="/\\:")


def _ros2_reader(path: Path) -> Any:
    from rosbags.rosbag2 import Reader

    reader: Any = Reader(_UriPath(path) if path.suffix == ".db3" and path.is_file() else path)
    if plugins := getattr(reader.storage, "STORAGE_PLUGINS", None):  # a folder opens its files through these
        reader.storage.STORAGE_PLUGINS = plugins | {
            "sqlite3": lambda file: plugins["sqlite3"](_UriPath(file))
        }
    return reader
