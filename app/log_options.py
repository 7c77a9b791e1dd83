"""The options that say how to read a robot's logs."""

from pathlib import Path
from typing import Annotated, Any, TypedDict

from typer import Argument, Option

from brakelab import learning
from brakelab.app.options import in_panel

TABLES, BAGS = "Tables", "ROS bags"
Logs = Annotated[
    list[Path], Argument(metavar="LOG...", help="ROS 1 or ROS 2 bags, or tables: one a run, or one a topic.")
]


class LogReading(TypedDict):
    """Which columns or topics hold the signals."""

    time_column: Annotated[str | None, in_panel(TABLES, "NAME", "The column of times.")]
    command_column: Annotated[
        str | None, in_panel(TABLES, "NAME", "The column of commands, where zero means stop.")
    ]
    speed_column: Annotated[str | None, in_panel(TABLES, "NAME", "The wheels' speed.")]
    pose_column: Annotated[
        list[str] | None,
        in_panel(TABLES, "NAME", "A position that is independent of the wheels. Repeatable."),
    ]
    heading_column: Annotated[str | None, in_panel(TABLES, "NAME", "The pose's heading, for turns.")]
    time_unit: Annotated[str | None, in_panel(TABLES, "UNIT", "s, ms, us or ns.")]
    speed_unit: Annotated[str | None, in_panel(TABLES, "UNIT", "Such as m/s, km/h or mm/s.")]
    pose_unit: Annotated[str | None, in_panel(TABLES, "UNIT", "Such as m or mm.")]
    heading_unit: Annotated[str | None, in_panel(TABLES, "UNIT", "rad or deg.")]
    wheel_radius: Annotated[
        float | None, in_panel(TABLES, "M", "In m. Needed for a wheel speed in rad/s or rpm.")
    ]
    command_topic: Annotated[str | None, in_panel(BAGS, "TOPIC", "The command. Default: /cmd_vel.")]
    speed_topic: Annotated[str | None, in_panel(BAGS, "TOPIC", "The wheels' speed. Default: /odom.")]
    pose_topic: Annotated[str | None, in_panel(BAGS, "TOPIC", "A pose independent of the wheels, or /tf.")]
    trigger_topic: Annotated[
        str | None,
        in_panel(BAGS, "TOPIC", "A Bool that starts a stop when it turns true, such as an emergency stop."),
    ]
    no_pose: Annotated[
        bool, Option("--no-pose", help="Measure by wheel odometry alone, which misses a skid.")
    ]


def arguments(given: LogReading) -> dict[str, Any]:
    """Return the options as the library's arguments."""
    names = (
        given["time_column"],
        given["command_column"],
        given["speed_column"],
        tuple(given["pose_column"] or ()),
    )
    units = given["time_unit"], given["speed_unit"], given["pose_unit"], given["wheel_radius"]
    topics = given["command_topic"], given["speed_topic"], given["pose_topic"], given["trigger_topic"]
    return {
        "columns": learning.LogColumns(*names, *units, given["heading_column"], given["heading_unit"]),
        "topics": learning.Topics(*topics),
        "use_pose": not given["no_pose"],
    }
