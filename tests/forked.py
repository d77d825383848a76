"""Python in a process of its own, forked from a server that has only made the slow imports.

A new interpreter would spend five to ten seconds on those. Tests of what happens before or during
the imports, or as Python exits, need a real one.
"""

import multiprocessing
import os
import runpy
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

from tests.undrawn import undrawn

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(
    [
        "lclr_torch.app.job",
        "lclr_torch.app.commands",
        "cvxpy",
        "torch._dynamo",
        "spacy",
        "nltk.corpus",
        "transformers.models.bert.modeling_bert",
    ]
)
CLEAN_PATH = list(sys.path)  # jobs add their config dirs


def forked(module, *arguments, cwd=".", env=()):
    """Starts `python -m module arguments`, and returns a function that waits for the result."""
    output, arguments = TemporaryDirectory(), list(map(str, arguments))
    places = Path(cwd).resolve(), Path(output.name), CLEAN_PATH
    process = SERVER.Process(target=_run, args=(module, arguments, os.environ | dict(env), *places))
    process.start()

    def result():
        with output:
            process.join()
            said = (Path(output.name, name).read_text("utf-8") for name in ("1", "2"))
            return CompletedProcess(arguments, process.exitcode, *said)

    return result


def _run(module, arguments, env, cwd, output, path):
    for stream in (1, 2):
        os.dup2(os.open(output / str(stream), os.O_WRONLY | os.O_CREAT), stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:], sys.argv[1:] = [str(cwd), *path], arguments
    with undrawn():
        runpy.run_module(module, run_name="__main__", alter_sys=True)
