"""Compiled functions on disk, tried in fresh processes on a small package of our own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lclr_torch
from tests.samples import unprivileged

pytestmark = pytest.mark.slow
KERNEL = """
from lclr_torch.helper import step
from lclr_torch.support.jit import announced

@announced("the test's kernel")
def answer():
    return step()
"""
HELPER = "from lclr_torch.support.jit import lean\n\n@lean\ndef step():\n    return {}\n"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "lclr_torch/support").mkdir(parents=True)
    modules = "files", "jit", "jit_cache", "jit_results"
    for name in ("errors.py", *(f"support/{module}.py" for module in modules)):
        shutil.copy(Path(lclr_torch.__file__).parent / name, tmp_path / "lclr_torch" / name)
    for name, source in {"__init__": "", "kernel": KERNEL, "helper": HELPER.format(1)}.items():
        (tmp_path / f"lclr_torch/{name}.py").write_text(source)
    return tmp_path / "lclr_torch"


def answer(package):
    """What the kernel returns, and what was said on stderr."""
    command = [sys.executable, "-Bc", "from lclr_torch.kernel import answer; print(answer())"]
    home = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(package)) | {"NUMBA_CACHE_DIR": ""}
    options = {"cwd": package.parent, "env": os.environ | home, "preexec_fn": unprivileged}
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return int(result.stdout), result.stderr


def test_only_the_first_compile_is_announced(package):
    assert "compiling the test's kernel" in answer(package)[1]
    assert answer(package) == (1, "")


def test_a_change_in_another_file_is_compiled(package):
    answer(package)
    (package / "helper.py").write_text(HELPER.format(2))
    assert answer(package)[0] == 2


def test_a_truncated_cache_is_replaced(package):
    answer(package)
    cached = list(package.glob("__pycache__/*.nb?"))
    assert cached
    for path in cached:
        path.write_bytes(path.read_bytes()[:100])
    assert answer(package)[0] == 1
    assert answer(package) == (1, "")


def test_a_read_only_install_runs_and_names_the_option(package):
    package.chmod(0o555)
    value, said = answer(package)
    assert value == 1
    assert "NUMBA_CACHE_DIR" in said


INTERRUPTED = """
import signal, sys, threading
from typing import NamedTuple
import numpy as np
from lclr_torch.support.jit import compiled

class Found(NamedTuple):
    total: float
    parts: np.ndarray

@compiled
def slow(steps):
    total, parts = 1.0, np.arange(3)
    for _ in range(steps):
        total = total * 0.999 + 1
    parts[0] = total
    return parts, Found(total, parts[1:]), (parts[2:], total)

def holds(steps):
    parts, found, (last, total) = slow(steps)
    return type(found) is Found and found.total == total and list(found.parts) == [1, last[0]]

assert holds(1)
references = sys.getrefcount(Found)
assert all(map(holds, range(100))) and sys.getrefcount(Found) == references

entered = []
sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code.co_name))
slow(1)
sys.setprofile(None)
assert entered == ["slow"], entered  # which numba reports by itself

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    while True:
        slow(10**8)
except KeyboardInterrupt:
    print("stopped")
"""


def test_ctrl_c_in_machine_code_stops_it_as_usual_whatever_it_returns(tmp_path):
    (tmp_path / "interrupted.py").write_text(INTERRUPTED)
    command = [sys.executable, "-c", "import interrupted"]
    for _ in ("compiled", "read from the cache"):
        said = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=120)
        assert said == "stopped\n"
