"""How a user tells `extract` which columns to read."""

from brakelab.learning.recordings.channels import LogColumns

__all__ = ["LogColumns"]
