"""The error raised for bad input."""


class InputError(ValueError):
    """Data, a model or an argument that cannot be used. The message names the cause and the way out."""
