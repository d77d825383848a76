"""A function gives the same bits as plain Python and as machine code."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest

from lclr_torch.spaces.declaring import normal_form
from lclr_torch.support import interpreter
from lclr_torch.support.interpreter import interpreted
from tests.random_programs import draw_program

KERNELS = """
import numpy as np
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import compiled, lean

@lean
def step(values):
    values[0] += 1

@interpreted_at_first
@compiled
def count(values, times, divisor):
    for _ in range(times):
        step(values)
    return values[0], 1 / divisor
"""


@pytest.fixture
def fresh(tmp_path):
    """Gives `count` as a new process would have it."""
    (tmp_path / "kernels.py").write_text(KERNELS)
    return lambda: run_path(str(tmp_path / "kernels.py"))["count"]


def test_a_toy_is_not_compiled_unless_its_code_is_on_disk(fresh):
    count = fresh()
    result = count(np.zeros(2, np.uint32), 3, 2)
    assert repr(result) == "(3, 0.5)"
    assert not count.signatures
    assert count(np.zeros(1000, np.uint32), 3, 2) == result
    assert count.signatures
    again = fresh()
    assert again(np.zeros(2, np.uint32), 3, 2) == result
    assert again.signatures


@pytest.mark.parametrize(("times", "divisor", "ratio"), [(10**9, 1, 1), (3, 0, np.inf)])
def test_a_call_that_python_cannot_finish_is_undone(fresh, monkeypatch, times, divisor, ratio):
    monkeypatch.setattr(interpreter, "_ALLOWANCE", 0.02)
    assert fresh()(np.zeros(2, np.int64), times, divisor) == (times, ratio)


def test_a_worker_compiles(fresh):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(count := fresh(), np.zeros(2), 3, 2).result() == (3, 0.5)
    assert count.signatures


def test_rows_are_normalised_alike(monkeypatch):
    calls = []

    def both_ways(function):
        def run(program):
            copy = type(program)(*map(np.copy, program))
            plain = interpreted(function, copy)
            function.compile(tuple(map(function.typeof_pyval, [program])))
            result = function(program)
            assert np.array_equal(plain, result)
            assert [array.tobytes() for array in copy] == [array.tobytes() for array in program]
            calls.append(function)
            return result

        return run

    for name in ("rescale", "_fix_columns"):
        monkeypatch.setattr(normal_form, name, both_ways(getattr(normal_form, name)))
    for seed in range(100):
        draw_program(np.random.default_rng(seed), most_parts=6)
    assert len(set(calls)) == 2


@pytest.mark.slow
def test_the_readme_waits_for_no_compiler(tmp_path):
    root = Path(__file__).parents[2]
    program, *_ = re.findall(r"```python\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)
    patient = "from lclr_torch.support import interpreter; interpreter._ALLOWANCE = 600\n"
    command = sys.executable, "-c", patient + program
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(command, cwd=root, env=environment, capture_output=True, check=True)
    assert b"compiling" not in result.stderr
