from queue import SimpleQueue
from threading import current_thread, main_thread

import pytest
import torch

import lclr_torch as lclr
from lclr_torch.solvers import notices, workers
from lclr_torch.spaces import graph_matching, matching

pytestmark = pytest.mark.slow


def tree(n, children):
    return [((k - 1) // children, k) for k in range(1, n)]


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_a_slow_solve_says_so_once_and_names_its_bound(solver, caplog, monkeypatch):
    space = graph_matching(100, 100, tree(100, 2), tree(100, 3))
    monkeypatch.setattr(notices, "_SLOW", 0.01)
    scores = {"match": torch.ones(1, 100, 100), "edge_match": torch.ones(1, 99, 99)}
    lclr.ILPLayer(solver, time_limit=1)(scores, space)
    [notice] = [message for message in caplog.messages if not message.startswith("compiling")]
    assert notice.startswith("still solving")
    assert "time_limit" in notice


def test_a_quick_solve_is_silent(caplog):
    lclr.ILPLayer("highs")({"match": torch.ones(1, 3, 3)}, matching(3, 3))
    assert not caplog.text


def test_the_caller_never_waits_without_a_timeout(monkeypatch):
    """On Windows such a wait is deaf to Ctrl-C."""
    timeouts = []

    class Queue(SimpleQueue):
        def get(self, block=True, timeout=None):
            if current_thread() is main_thread():
                timeouts.append(timeout)
            return super().get(block, timeout)

    monkeypatch.setattr(workers, "SimpleQueue", Queue)
    workers.run_jobs(lambda job, cancelled: None, [1, 2], 2)
    assert timeouts
    assert None not in timeouts
