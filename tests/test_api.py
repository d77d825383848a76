import subprocess
import sys

import pytest

import lclr_torch as lclr
from tests.surface import recorded, surface


@pytest.mark.slow
def test_the_public_api_is_as_recorded():
    now = surface()
    kept = now | {line.replace(", optional", "") for line in now}
    assert recorded() - kept == set(), "programs written against a release may use these"
    assert now - recorded() == set(), "if these are meant to be public, see tests/surface.py"


def test_every_public_name_loads():
    assert all(getattr(lclr, name).__doc__ for name in lclr.__all__)
    assert not hasattr(lclr, "Transliteration")


def test_importing_the_package_imports_nothing_heavy():
    code = "import sys, lclr_torch.app.cli; print({'torch', 'numpy', 'hydra'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
