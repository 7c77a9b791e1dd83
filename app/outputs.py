"""The outputs of the running command, which no other run may write until it ends."""

from contextlib import ExitStack
from pathlib import Path

claims = ExitStack()  # `cli.main` closes it


def claim_outputs(*paths: Path | None, force: bool) -> None:
    """Refuse outputs that exist, cannot be written or are another run's. Call it before the work."""
    from brakelab.learning.saving.whole_files import claimed

    claims.enter_context(claimed(*paths, force=force))
