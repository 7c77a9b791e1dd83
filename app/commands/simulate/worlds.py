"""`brakelab worlds`."""

from typing import Annotated

from typer import Argument

from brakelab.app import options
from brakelab.app.terminal import print_json, print_table, say


def worlds(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="The world to print, with every key.")
    ] = None,
    settings: options.Settings = None,
    json: options.Json = False,
) -> None:
    """List the bundled worlds, or print one as TOML to start from."""
    from brakelab.worlds import bundled_worlds, load_world, to_toml

    if name is not None:
        world = load_world(name, settings)
        print_json(world.to_dict()) if json else say(to_toml(world).rstrip())
        return
    listed = [(each, load_world(path).description) for each, path in bundled_worlds().items()]
    if json:
        print_json({"worlds": [{"name": each, "description": text} for each, text in listed]})
    else:
        print_table(("World", "What it is"), listed, text_columns=2)
        say("\nStart your own with: brakelab worlds lesson > my-world.toml")
