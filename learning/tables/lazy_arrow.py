"""Stands for `pyarrow`, which loads on first use: `speed` and the environments read no table."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # tools ask every module for `__path__` and the like
        raise AttributeError(name)
    if name in ("compute", "csv", "parquet"):
        return import_module(f"pyarrow.{name}")
    return getattr(import_module("pyarrow"), name)
