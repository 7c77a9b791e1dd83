"""Results for a person to look at. HTML and SVG are built as a tree, in which text never becomes markup."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring


def tag(name: str, /, *children: Element | str | None, **attributes: str) -> Element:
    """Return an element. In an attribute's name, `_` stands for `-`, and is dropped from the end."""
    element = Element(name, {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()})
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def percent(share: float) -> str:
    """Write a rate so that a small one does not round to zero."""
    return f"{100 * share:.3g}%"


class Overview(NamedTuple):
    """A short table with a title, and sentences to go below it."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def table(self) -> Element:
        """Return the header and the rows as HTML."""
        rows = (
            tag("tr", tag("th", name), *(tag("td", cell) for cell in cells)) for name, *cells in self.rows
        )
        header = tag("tr", *(tag("th", each) for each in self.header))
        return tag("table", tag("thead", header), tag("tbody", *rows))


class Displayed:
    """Shows its `overview` at a prompt and in a notebook, in place of all its fields."""

    def overview(self) -> Overview:
        """Return what a person wants to see first."""
        raise NotImplementedError

    def __repr__(self) -> str:
        title, header, rows, notes = self.overview()
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))
        return "\n".join([title, *lines, *notes])

    def _repr_html_(self) -> str:
        shown = self.overview()
        parts = tag("p", tag("b", shown.title)), shown.table(), *(tag("p", each) for each in shown.notes)
        return tostring(tag("div", *parts), "unicode", method="html")
