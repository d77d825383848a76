"""The order of defaults, and what a job that an earlier release began keeps."""

import json
import shutil
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
import yaml

import lclr_torch as lclr
from tests.app.test_resume import assert_same, killed
from tests.app.test_trust import edit
from tests.samples import TiedPeaks, TwoPeaks, Windows, two_peaks_rows, window_rows
from tests.saved.jobs import JOBS

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
SAVED = Path(__file__).parents[1] / "saved"
ROWS = two_peaks_rows(30)
MY_TASK = """# @package _global_
task:
  _target_: tests.samples.TiedPeaks
tuned: {epochs: 2, anchor: 5, lr: %s}
"""


def config_of(run):
    return yaml.safe_load((run.folder / "config.yaml").read_bytes())


def write_task(scratch, lr):
    (scratch / "task").mkdir(exist_ok=True)
    (scratch / "task/mine.yaml").write_text(MY_TASK % lr)


@pytest.mark.parametrize(
    ("in_yaml", "typed", "lr"),
    [
        ("null", "", 0.1),
        (0.2, "", 0.2),
        (0.2, "tuned.lr=0.3", 0.3),
        (0.2, "tuned.lr=0.3 trainer.optimizer.lr=0.4", 0.4),
    ],
)
def test_an_override_wins_over_a_file_and_a_file_over_a_class(scratch, in_yaml, typed, lr):
    write_task(scratch, in_yaml)
    run = lclr.train(["task=mine", *typed.split()], data=ROWS, config_dir=scratch)
    assert config_of(run)["trainer"]["optimizer"]["lr"] == lr


@pytest.mark.parametrize(("typed", "anchor"), [("", 0), ("tuned.anchor=2", 2)])
def test_a_trainers_file_wins_over_a_tasks_and_yields_to_an_override(scratch, typed, anchor):
    write_task(scratch, "null")
    job = ["task=mine", "trainer=indirect", "trainer.epochs=1", *typed.split()]
    assert config_of(lclr.train(job, data=ROWS, config_dir=scratch))["model"]["anchor"] == anchor


def test_a_resumed_job_keeps_the_defaults_of_its_files_and_classes(scratch, monkeypatch):
    write_task(scratch, "null")
    options = {"data": ROWS, "config_dir": scratch}
    whole = lclr.train(["task=mine"], **options)
    killed(["task=mine", "checkpoint_seconds=0", "hydra.run.dir=run"], 3, **options)
    write_task(scratch, 0.7)
    monkeypatch.setattr(type(TiedPeaks.label_kind), "default_loss", "logistic")
    killed(["resume=run"], 3, **options)
    assert_same(lclr.train(["resume=run"], **options), whole)


@pytest.mark.parametrize("change", ["trainer.two_stage_ties=rule", "solver=highs"])
def test_an_old_job_refuses_todays_options_each_time_that_it_resumes(change):
    job = JOBS["unfinished_indirect"]
    shutil.copytree(SAVED / "format_1/unfinished_indirect", "run")
    for _ in range(2):
        with pytest.raises(lclr.LCLRError, match=f"started with {change.partition('=')[0]}="):
            job.train("resume=run", change)
        config = config_of(job.train("resume=run"))
        assert config["solver"]["name"] == "kernels"
        assert config["trainer"]["two_stage_ties"] == "solver"


def test_an_old_job_that_named_a_schedule_by_its_path_resumes(scratch):
    job = JOBS["unfinished_own_task"]
    folder = shutil.copytree(SAVED / "format_1/unfinished_own_task", scratch / "run")
    old = "trainer.schedule._target_=lclr_torch.training.fine_tuning.warm_up"
    edit(folder / "overrides.json", lambda lines: lines.append(old))
    with pytest.raises(lclr.LCLRError, match=r"add them again: trainer.schedule._target_=warm_up$"):
        job.train("resume=run")
    run = job.train("resume=run", "trainer.schedule._target_=warm_up")
    expected = json.loads((folder / "expected.json").read_bytes())
    assert run.metrics["objective"] == pytest.approx(expected["objective"], rel=1e-4)


class Long(TwoPeaks):
    def example(self, x):
        return super().example(x[:5])


def test_an_old_hash_of_large_arrays_still_tells_the_same_rows_from_others(scratch):
    rows = [(np.resize(x, 300), bool(label)) for x, label in ROWS]
    data = dict.fromkeys(("train", "dev", "test"), rows)
    lclr.train(["trainer.epochs=1", "hydra.run.dir=run"], task=Long(), data=data)
    text = json.dumps([(x.tolist(), label) for x, label in rows])
    old = {"rows": len(rows), "sha256": sha256(text.encode()).hexdigest()}
    edit(scratch / "run/provenance.json", lambda saved: saved.update(data=dict.fromkeys(data, old)))
    lclr.train(["resume=run"], task=Long(), data=data)
    rows[0][0][-1] += 1
    with pytest.raises(lclr.LCLRError, match="the data has changed"):
        lclr.train(["resume=run"], task=Long(), data=data)


def test_a_task_with_a_network_takes_that_models_rate():
    config = config_of(lclr.train(["trainer.epochs=1"], task=Windows(), data=window_rows(20)))
    assert (config["model"]["name"], config["trainer"]["optimizer"]["lr"]) == ("network", 0.001)
