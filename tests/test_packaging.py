"""Installed copies, run from an empty folder. Their dependencies come from this environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.samples import QUICK

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def call(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def wheel(source):
    call(
        sys.executable, "-m", "build", "--no-isolation", source
    )  # the wheel is built from the sdist
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.org"
    for command in (["init"], ["add", "."], ["commit", "--message", "Snapshot"]):
        call(*git, *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_copy_is_whole_and_runs(package, tmp_path):
    source, site, empty = tmp_path / "source", tmp_path / "site", tmp_path / "empty"
    for folder in ("lclr_torch", "conf"):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    pip = sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"
    call(*pip, "--target", site, package(source))

    for folder, installed in (("lclr_torch", "lclr_torch"), ("conf", "lclr_torch/conf")):
        for path in (source / folder).rglob("*.*"):
            assert (site / installed / path.relative_to(source / folder)).exists()
    empty.mkdir()
    options = {"cwd": empty, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = call(sys.executable, "-c", "import lclr_torch.conf as c; print(c.__file__)", **options)
    assert Path(where).is_relative_to(site)
    assert "transliteration" in call(site / "bin/lclr", "train", "--help", **options)
    if package is wheel:  # each copy would compile its kernels anew
        assert "two-stage" in call(site / "bin/lclr", "train", *QUICK, **options)
        shutil.copytree(ROOT / "examples", tmp_path / "mine")
        own = "--config-dir", tmp_path / "mine", "task=digits", "data.train_size=99", QUICK[0]
        assert "f1" in call(site / "bin/lclr", "train", *own, **options)
