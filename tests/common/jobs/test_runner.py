"""Ctrl-C may come at any moment, and must never leave the workers' threads stuck."""

import itertools
import sys
import threading

from brakelab.common.jobs import runner


class IdleWorker:
    def __init__(self, *, alone):
        pass

    def run(self, packed, item):
        return item

    dismiss = close = lambda self: None


def interrupt_at(moment, results):
    """Run three pieces, with Ctrl-C at that call or return, and note what came of it."""
    moments = itertools.count()

    def profile(frame, event, argument):
        if event in ("call", "c_return") and next(moments) == moment:
            raise KeyboardInterrupt

    pool = runner.LocalPool(2)
    try:
        sys.setprofile(profile)
        found = [pool.result(reply) for reply in [pool.submit(b"", item) for item in range(3)]]
        sys.setprofile(None)
    except KeyboardInterrupt:
        found = None
    pool.close()
    results.append(found)


def test_the_pool_closes_wherever_ctrl_c_falls(monkeypatch):
    monkeypatch.setattr(runner, "Worker", IdleWorker)
    results = []
    while not any(results):
        thread = threading.Thread(target=interrupt_at, args=(len(results), results), daemon=True)
        thread.start()
        thread.join(20)
        assert not thread.is_alive(), f"stuck after moment {len(results)}"
    assert len(results) > 10 and results[-1] == [0, 1, 2]
