"""The error raised for bad input."""


class InputError(ValueError):
    """Data, a model or an argument that cannot be used. The message names the cause and the way out."""


def check_version(version: object, newest: int, subject: str) -> None:
    """Refuse a file whose format version this release cannot read."""
    if type(version) is not int or version < 1:
        raise InputError(
            f"{subject} has format version {version!r:.40}, which is not 1, 2, 3 or so on. Restore it."
        )
    if version > newest:
        raise InputError(
            f"{subject} has format version {version!r:.40}, and this brakelab reads "
            f"up to version {newest}. Upgrade brakelab to open it."
        )
