"""The manual's pages, and running one in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

from tests.docs import blocks
from tests.docs.blocks import ROOT
from tests.forked import forked
from tests.samples import LOOPBACK

README = ROOT / "README.md"
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def run(page, folder, *, site=None):
    """As it is written. `site` is the folder of an installed copy, to be used for the checkout."""
    env = environment(site / "bin") | {"PYTHONPATH": str(site)} if site else environment()
    command = [sys.executable, blocks.__file__, page]
    options = {"cwd": folder, "env": os.environ | env, "encoding": "utf-8"}
    return printed(subprocess.run(command, capture_output=True, check=False, **options))


def run_small(page, folder):
    return printed(forked(blocks.__name__, page, "--small", cwd=folder, env=environment())())


def environment(*programs):
    path = *programs, Path(sys.executable).parent, os.environ["PATH"]
    return LOOPBACK | {"PATH": os.pathsep.join(map(str, path)), "MPLBACKEND": "agg"}


def printed(result):
    assert result.returncode == 0, result.stderr
    return result.stdout
