"""Options of the commands that read a table of stops."""

from typing import Annotated

from typer import Option

PANEL = "Reading the table"

SpeedColumn = Annotated[
    str | None, Option(metavar="NAME", help="The column of speeds, by name or number.", rich_help_panel=PANEL)
]
DistanceColumn = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The column of stopping distances, by name or number.", rich_help_panel=PANEL
    ),
]
SpeedUnit = Annotated[
    str | None,
    Option(metavar="UNIT", help="m/s, km/h, mph... Default: the header's, else m/s.", rich_help_panel=PANEL),
]
DistanceUnit = Annotated[
    str | None,
    Option(metavar="UNIT", help="m, cm, mm, ft... Default: the header's, else m.", rich_help_panel=PANEL),
]
