"""Find the robot in a tree of frames: map to odom, and odom to its base."""

import re
from collections.abc import Collection

from brakelab.common.errors import InputError

Link = tuple[str, str]  # a parent frame and its child

# A message that names none of these frames moves only joints, so it need not be decoded.
LOCATING = re.compile(rb"odom|map|world|mocap|vicon|optitrack")
BASE = re.compile(r"(^|[/_])base(_link|_footprint)?$")


def locating_links(links: Collection[Link], base: str | None) -> tuple[Link | None, Link | None]:
    """Return the link that carries the base, and the one that corrects it, each if there is one.

    `base` is the frame that the odometry says it moves. The tree may carry a sibling, such as its footprint.
    """
    prefix = base.rpartition("/")[0] if base else ""
    moving = [link for link in links if not BASE.search(link[0])]
    carrying = [link for link in moving if link[1] == base] or [
        link for link in moving if BASE.search(link[1]) and link[1].startswith(prefix)
    ]
    if len(carrying) > 1:
        raise InputError(
            f"The robot could be {' or '.join(map(link_name, carrying))} in the tree of frames. "
            "Name its odometry with `topics.speed`, or its pose with `topics.pose`."
        )
    correcting = [
        link for link in links if (link[1] == carrying[0][0] if carrying else link[1].endswith("odom"))
    ]
    return next(iter(carrying), None), correcting[0] if len(correcting) == 1 else None


def link_name(link: Link) -> str:
    """Return a link as people write it."""
    return " to ".join(link)
