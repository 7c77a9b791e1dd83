"""How a user tells `extract` which topics to read."""

from brakelab.learning.recordings.topic_roles import Topics

__all__ = ["Topics"]
