import subprocess
import sys

import lclr_torch as lclr


def test_every_public_name_loads():
    assert all(getattr(lclr, name).__doc__ for name in lclr.__all__)
    assert not hasattr(lclr, "Transliteration")


def test_importing_the_package_imports_nothing_heavy():
    code = "import sys, lclr_torch.app.cli; print({'torch', 'numpy', 'hydra'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
