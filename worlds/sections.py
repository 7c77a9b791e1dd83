"""What the tables of a world are made of."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator

from brakelab.worlds.distributions import Distribution, parse_quantity, plain_quantity

Quantity = Annotated[float | Distribution, PlainSerializer(plain_quantity)]
OptionalQuantity = Annotated[float | Distribution | None, PlainSerializer(plain_quantity)]
Point = Annotated[list[Annotated[float, Field(ge=-20, le=20)]], Field(min_length=2, max_length=2)]


def drawn(low: float, high: float) -> PlainValidator:
    """Mark a key that takes a number or a distribution, within its physical range."""
    return PlainValidator(lambda raw: parse_quantity(raw, low, high))


class Section(BaseModel):
    """A TOML table that refuses unknown keys, NaN, and text where a number belongs."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)


def leaves(section: Section, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield every value in a section with its dotted name."""
    for name, value in section:
        if isinstance(value, Section):
            yield from leaves(value, f"{prefix}{name}.")
        elif isinstance(value, list) and value and isinstance(value[0], Section):
            for index, entry in enumerate(value):
                yield from leaves(entry, f"{prefix}{name}.{index}.")
        else:
            yield prefix + name, value
