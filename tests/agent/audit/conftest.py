import pytest
from nav2_files import write_file

from brakelab.agent.audit import audit, commissioning, search, workability


@pytest.fixture
def quick(monkeypatch):
    """Leave out the figures that cannot fail a file."""
    monkeypatch.setattr(workability.Workability, "of", lambda *_: None)


@pytest.fixture
def check(tmp_path, monkeypatch, quick):
    """Audit a file with a short search."""
    monkeypatch.setattr(commissioning, "RUNS", 12)
    monkeypatch.setattr(search, "POPULATION", 200)

    def check(world, zones, monitor=(), smoother=(), **options):
        return audit(world, write_file(tmp_path / "params.yaml", zones, monitor, smoother), **options)

    return check
