"""Installed copies, run from an empty folder. Their dependencies come from this environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs import pages
from tests.samples import QUICK

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def call(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def wheel(source):
    call(sys.executable, "-m", "build", "--no-isolation", source)  # which builds it from the sdist
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.org"
    for command in (["init"], ["add", "."], ["commit", "--message", "Snapshot"]):
        call(*git, *command, cwd=source)
    return f"git+{source.as_uri()}"


def installed(package, folder):
    """The folder into which the package was installed. Its source lies beside it."""
    source, site = folder / "source", folder / "site"
    for name in ("lclr_torch", "conf"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    pip = sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"
    call(*pip, "--target", site, package(source))
    return site


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    """It gets the machine code that the checkout has compiled so far from the same sources."""
    site = installed(wheel, tmp_path_factory.mktemp("wheel"))
    for code in ROOT.glob("lclr_torch/**/*.nbc"):
        shutil.copy(code, site / code.relative_to(ROOT))
    return site


@pytest.fixture
def from_git(tmp_path_factory):
    return installed(git_url, tmp_path_factory.mktemp("git"))


def using(site):
    return os.environ | {"PYTHONPATH": str(site)}


@pytest.mark.parametrize("copy", ["from_wheel", "from_git"])
def test_an_installed_copy_is_whole(copy, request, scratch):
    site = request.getfixturevalue(copy)
    source = site.with_name("source")
    for folder, inside in (("lclr_torch", "lclr_torch"), ("conf", "lclr_torch/conf")):
        for path in (source / folder).rglob("*.*"):
            assert (site / inside / path.relative_to(source / folder)).exists()
    code = "import lclr_torch.conf as c; print(c.__file__)"
    assert Path(call(sys.executable, "-c", code, env=using(site))).is_relative_to(site)
    assert "transliteration" in call(site / "bin/lclr", "train", "--help", env=using(site))


def test_a_wheel_trains_a_built_in_task_and_an_example(from_wheel, scratch):
    train, env = (from_wheel / "bin/lclr", "train"), using(from_wheel)
    assert "two-stage" in call(*train, *QUICK, env=env)
    shutil.copytree(ROOT / "examples", "mine")
    own = "--config-dir", "mine", "task=digits", "data.train_size=99", QUICK[0]
    assert "f1" in call(*train, *own, env=env)


@pytest.mark.parametrize("page", pages.TUTORIALS, ids=pages.name_of)
def test_a_tutorial_runs_from_a_wheel_as_it_is_written(page, from_wheel, tmp_path):
    pages.run(page, tmp_path, site=from_wheel)
