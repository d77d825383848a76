"""The README's program in a new process with nothing compiled, against importing what it needs."""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.diagram_benchmark.timing import duration, race, ratio, table

_ROOT = Path(__file__).parents[2]
_IMPORTS = "import torch, cvxpy"


def first() -> None:
    program, *_ = re.findall(r"```python\n(.*?)```", (_ROOT / "README.md").read_text(), re.DOTALL)
    (imports, whole), _ = race(partial(_run, _IMPORTS), partial(_run, program), rounds=3)
    row = ["with an empty cache", duration(imports), duration(whole), ratio(whole / imports)]
    table(["a new process", f"`{_IMPORTS}`", "the README's program", "ratio"], [row])


def _run(program: str) -> None:
    with TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        command = sys.executable, "-c", program
        subprocess.run(command, cwd=_ROOT, env=environment, stdout=subprocess.DEVNULL, check=True)
