"""What a parameter file shows by itself, before any robot has moved."""

from typing import Literal, NamedTuple

Level = Literal["note", "caveat", "conditional", "fails"]


class Finding(NamedTuple):
    """A fact about a file. It `fails` the file, makes a pass `conditional`, or is only a `note`.

    A `caveat` is what a pass takes on trust, so the verdict repeats it.
    `subject` marks the two kinds that the export treats unlike the audit.
    """

    text: str
    level: Level = "note"
    subject: Literal["sideways", "substitution"] | None = None

    def __str__(self) -> str:
        return self.text + " This fails the file." * (self.level == "fails")
