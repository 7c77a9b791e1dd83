"""Format versions of saved files."""

from brakelab.learning.errors import InputError


def check_version(version: object, newest: int, subject: str) -> None:
    """Refuse a file whose format version this release cannot read."""
    if type(version) is not int or not 1 <= version <= newest:
        raise InputError(
            f"{subject} has format version {version!r:.40}, and this brakelab reads "
            f"up to version {newest}. Upgrade brakelab to open it."
        )
