"""The manual's pages, and running one in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

from tests.docs import blocks
from tests.docs.blocks import ROOT

README = ROOT / "README.md"
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def run(page, folder, *flags, site=None):
    """`site` is the folder of an installed copy, to be used in place of the checkout."""
    programs = [*([site / "bin"] if site else []), Path(sys.executable).parent, os.environ["PATH"]]
    env = {"PATH": os.pathsep.join(map(str, programs)), "MPLBACKEND": "agg"}
    env["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
    result = subprocess.run(
        [sys.executable, blocks.__file__, page, *flags],
        cwd=folder,
        env=os.environ | env | ({"PYTHONPATH": str(site)} if site else {}),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
