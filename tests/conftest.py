import gc
import os
from contextlib import nullcontext
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

import lclr_torch as lclr
from tests.undrawn import undrawn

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


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    from tests.samples import tiny_encoder  # late, so that xdist's controller needs no torch

    return tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def seeded():
    import torch

    torch.manual_seed(0)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LCLR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_wait_for_the_disk():
    """No test cuts the power, and the jobs write thousands of files."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield


@pytest.fixture(autouse=True)
def _pictures_on_request(request):
    with nullcontext() if request.node.get_closest_marker("drawn") else undrawn():
        yield


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks the million objects that the imports made


def pytest_runtest_setup(item):
    if item.get_closest_marker("corpora") and "LCLR_DATA" not in os.environ:
        pytest.skip("set LCLR_DATA to the folder of the public corpora")
    required = os.environ.get("LCLR_TEST_RESOURCES") == "required"
    if item.get_closest_marker("resources") and not (required or find_spec("en_core_web_sm")):
        pytest.skip("run `make resources` for the English parser and WordNet")
