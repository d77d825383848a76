import os

import pytest
from hypothesis import HealthCheck, settings

import lclr_torch as lclr

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """The default job, cut short. Tests must not change it."""
    folder = tmp_path_factory.mktemp("run")
    return lclr.train(["trainer.epochs=3", "loss=logistic", f"hydra.run.dir={folder}"])


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


def pytest_runtest_setup(item):
    if item.get_closest_marker("corpora") and "LCLR_DATA" not in os.environ:
        pytest.skip("set LCLR_DATA to the folder of the public corpora")
