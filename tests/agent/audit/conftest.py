import pytest
from nav2_files import top_speeds, write_file

from brakelab.agent.audit import audit, auditor, workability
from brakelab.agent.audit.search import evolution


@pytest.fixture
def quick(monkeypatch):
    """Leave out the figures that cannot fail a file."""
    monkeypatch.setattr(workability.Workability, "of", lambda *_: None)


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setattr(auditor, "RUNS", 12)
    monkeypatch.setattr(auditor, "QUICK_RUNS", 6)
    monkeypatch.setattr(evolution, "POPULATION", 200)


@pytest.fixture
def check(tmp_path, short_search, quick):
    """Audit a file with a short search, up to the world's own top speeds."""

    def check(world, zones, monitor=(), smoother=(), **options):
        path = write_file(tmp_path / "params.yaml", zones, monitor, smoother)
        return audit(world, path, **{"settings": top_speeds(world)} | options)

    return check
