"""The frame of every offline page: a banner with the answer, and sections below it."""

from collections.abc import Iterable
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from brakelab.app.wording import for_command_line
from brakelab.common.display import tag


def page(title: str, banner: Element, sections: Iterable[Element], style: str = "") -> str:
    """Return a page that loads nothing. `style` adds to the shared style sheet."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", files("brakelab.app.pages").joinpath("frame.css").read_text(encoding="utf-8"), style),
    )
    body = tag("body", banner, tag("main", *sections))
    return "<!DOCTYPE html>\n" + tostring(tag("html", head, body, lang="en"), "unicode", method="html") + "\n"


def bullets(sentences: Iterable[str]) -> Element:
    """Return a list of the library's sentences."""
    return tag("ul", *(tag("li", for_command_line(sentence)) for sentence in sentences))
