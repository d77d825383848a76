"""A child can solve, whatever another thread of its parent was doing at the fork."""

import multiprocessing
import threading
import time
from dataclasses import dataclass, field

import cvxpy as cp
import numba
import pytest
import torch
from numba.core.compiler_lock import global_compiler_lock

import lclr_torch as lclr

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
    pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork"),
]


@dataclass(frozen=True)
class TwoOfThree(lclr.extend.Structure):
    meanwhile: object = field(default=lambda: None)

    @property
    def blocks(self):
        return {"x": (3,)}

    def constraints(self, h):
        self.meanwhile()
        return [cp.sum(h["x"]) == 2]


def solve(structure):
    assert lclr.ILPLayer()(torch.arange(3.0), structure.space()).value == 3


def exit_code_of_child(in_child, in_thread):
    """`in_thread` gets a function to call at the moment for the fork."""
    ready = threading.Event()
    thread = threading.Thread(target=in_thread, args=(ready.set,), daemon=True)
    thread.start()
    assert ready.wait(60)
    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join(30)
    code = child.exitcode
    child.kill()
    return code


def test_a_fork_while_constraints_are_compiled():
    solve(TwoOfThree())
    done = threading.Event()

    def stall(ready):
        solve(TwoOfThree(lambda: (ready(), done.wait())))

    try:
        assert exit_code_of_child(lambda: solve(TwoOfThree()), stall) == 0
    finally:
        done.set()


def test_a_fork_while_numba_compiles():
    def stall(ready):
        with global_compiler_lock:
            ready()
            time.sleep(0.3)

    assert exit_code_of_child(lambda: numba.njit(lambda: 1)(), stall) == 0
