"""What earlier releases saved still opens. These folders are never made again."""

import json
import shutil
from pathlib import Path

import pytest

import lclr_torch as lclr
from lclr_torch.runs.migrations import FORMAT_VERSION
from tests.app.test_resume import killed
from tests.samples import NAMES
from tests.saved.jobs import JOBS

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent


def is_numeric(value):
    values = value.values() if isinstance(value, dict) else [value]
    return all(isinstance(each, float) for each in values)


@pytest.mark.parametrize(
    "folder", sorted(HERE.glob("format_*/*")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_a_saved_run_opens_and_predicts_the_same(folder, scratch, request):
    job = JOBS[folder.name]
    by_name = "task.encoder=tiny" in job.overrides or folder.name == "frozen_encoder"
    if by_name or (job.checkpoints and ("tiny" in job.overrides or "encoder" in folder.name)):
        shutil.copytree(request.getfixturevalue("encoder"), "tiny")
    if job.checkpoints:
        run = job.train(f"resume={shutil.copytree(folder, 'run')}")
    else:
        run = lclr.load(folder, allow=[job.task])
    expected = json.loads((folder / "expected.json").read_bytes())
    if "objective" in expected:
        assert run.metrics["objective"] == pytest.approx(expected["objective"], rel=1e-4)
    for record, saved in zip(run.predict(expected["inputs"]), expected["predictions"], strict=True):
        numbers = [key for key in saved if is_numeric(saved[key])]
        assert {key: record[key] for key in saved} == saved | {
            key: pytest.approx(saved[key], abs=1e-3) for key in numbers
        }
    assert (getattr(run, "calibration", None) is not None) == (folder / "calibration.json").exists()


def test_an_older_checkpoint_only_scores_its_gold(scratch):
    """Its objective is that of the release, as the test above checks."""
    folder = shutil.copytree(HERE / "format_2/unfinished_anchored", "run")
    run = JOBS["unfinished_anchored"].train(f"resume={folder}")
    assert "gold_weight: 0" in (run.folder / "config.yaml").read_text()
    assert "structure_f1" in run.metrics["test"]


def test_a_run_keeps_the_folding_that_it_began_with(scratch, run):
    typed = ("Kırık-Lo", "Кaло·ми")  # with a Latin a
    [record] = lclr.load(HERE / "format_1/linear").predict([typed])
    assert record["score"] == pytest.approx(-2.9334, abs=1e-3)  # as format 1 was released
    shutil.copytree(HERE / "format_1/unfinished_subgradient", "run")
    killed(["resume=run"], 1, data=NAMES[:12])
    lclr.train(["resume=run"], data=NAMES[:12])
    for folder, letters in (("run", "kırık-lo"), (run.folder, "kirik lo")):
        assert lclr.load(folder).task.tokens(typed[0]) == list(letters)


def test_the_current_format_has_its_folders():
    assert (HERE / f"format_{FORMAT_VERSION}").is_dir(), "run python -m tests.saved.make"


def test_a_two_stage_model_keeps_the_routes_that_it_was_trained_on(scratch):
    job = JOBS["tied_two_stage"]
    shutil.copytree(HERE / "format_1/unfinished_indirect", "resumed")
    job.train("resume=resumed")
    job.train("trainer=two_stage", "hydra.run.dir=new")
    for folder, diagrams in [(HERE / "format_1/tied_two_stage", 0), ("resumed", 0), ("new", 1)]:
        run = lclr.load(folder, allow=[job.task])
        run.two_stage(run.task.encode([job.rows[0][0]]))
        assert run.two_stage.layer.solves["diagram"] == diagrams
