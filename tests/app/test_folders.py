"""A job's folder, when another job has it or it cannot be written."""

import json
import subprocess
import sys
from itertools import product

import pytest

import lclr_torch as lclr
from tests.samples import (
    QUICK,
    TwoPeaks,
    lclr_command,
    lclr_in_new_python,
    two_peaks_rows,
    unprivileged,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]


class Interrupted(TwoPeaks):
    """Calls `meanwhile` once: before the job has made its folder, or else in training."""

    def __init__(self, meanwhile, *, early=False):
        super().__init__()
        self.waiting, self.early = [meanwhile], early

    def check(self, x):
        if self.early and self.waiting:
            self.waiting.pop()()

    def example(self, x):
        if self.waiting:
            self.waiting.pop()()
        return super().example(x)


def train(task, *overrides):
    job = ["trainer.epochs=1", "hydra.run.dir=run", *overrides]
    return lclr.train(job, task=task, data=two_peaks_rows(40))


def assert_refused(result, cause):
    assert result.returncode == 1
    assert cause in result.stderr.splitlines()[0]
    assert "Traceback" not in result.stderr


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!e]*")}  # events come late


@pytest.mark.parametrize("extra", ["seed=1", "overwrite=true", "resume=auto"])
def test_a_second_job_is_refused_and_writes_nothing(scratch, extra, command):
    def second_jobs():
        before = contents(scratch / "run")
        with pytest.raises(lclr.LCLRError, match="another job is running in run"):
            train(TwoPeaks(), extra)
        if extra == "seed=1":
            result = command("train", *QUICK, "hydra.run.dir=run")
            assert_refused(result, "another job is running in run")
        assert contents(scratch / "run") == before

    task = Interrupted(second_jobs)
    train(task)
    assert not task.waiting
    train(TwoPeaks(), "overwrite=true")  # the folder is free again


def test_a_job_that_starts_and_ends_meanwhile_is_not_overwritten(scratch):
    with pytest.raises(lclr.LCLRError, match="already holds a run"):
        train(Interrupted(lambda: train(TwoPeaks(), "seed=7"), early=True))
    assert "seed=7" in json.loads((scratch / "run/overrides.json").read_bytes())
    assert not (scratch / "run/status.json").exists()


OF_A_RUN = [
    "metrics.json",
    "model.safetensors",
    "model.json",
    "predictions.jsonl",
    "history.jsonl",
    "overrides.json",
    "status.json",
    "provenance.json",
    "calibration.json",
    "checkpoint.safetensors",
    "events.out.tfevents.1",
    "encoder/config.json",
]


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        *((name, "overwrite=true") for name in OF_A_RUN),
        *product(["config.yaml"], ["seed=1", "overwrite=true", "resume=auto", "trainer.C=-1"]),
        *product(["model.json", "checkpoint.safetensors"], ["seed=1", "resume=auto"]),
    ],
)
def test_a_users_own_file_is_never_replaced(scratch, name, extra):
    (file := scratch / "run" / name).parent.mkdir(parents=True)
    file.write_text('{"mine": 1}')
    with pytest.raises(lclr.LCLRError, match=f"holds {name.partition('/')[0]}, which no job wrote"):
        train(TwoPeaks(), extra)
    assert [path for path in scratch.rglob("*") if path.is_file()] == [file]
    assert file.read_text() == '{"mine": 1}'


@pytest.mark.parametrize(
    ("name", "job"),
    [
        ("config.yaml", "hydra.run.dir=. data=files data.train=mistyped.tsv"),
        ("multirun.yaml", "-m hydra.sweep.dir=. data.language=xx"),
    ],
)
def test_a_refused_command_leaves_a_users_folder_as_it_was(scratch, name, job):
    (scratch / name).write_text("mine: 1")
    assert_refused(lclr_command("train", *job.split()), "which no job wrote")
    assert contents(scratch) == {name: b"mine: 1"}


def test_every_file_that_a_job_writes_is_guarded_and_others_stay(scratch, run):
    for path in run.folder.iterdir():
        (folder := scratch / path.name.strip(".")).mkdir()
        (folder / path.name).write_text("mine")
        if path.name != ".lock":
            with pytest.raises(lclr.LCLRError, match="no job wrote"):
                train(TwoPeaks(), f"hydra.run.dir={folder}")
    (scratch / "run").mkdir()
    (scratch / "run/notes.txt").write_text("mine")
    train(TwoPeaks())
    train(TwoPeaks(), "overwrite=true")
    assert (scratch / "run/notes.txt").read_text() == "mine"


def test_a_failed_job_does_not_make_later_files_its_own(scratch):
    (scratch / "run").mkdir()
    with pytest.raises(lclr.LCLRError, match="must be positive"):
        train(TwoPeaks(), "trainer.C=-1")
    (scratch / "run/metrics.json").write_text("mine")
    with pytest.raises(lclr.LCLRError, match=r"holds metrics\.json, which"):
        train(TwoPeaks())


def test_a_job_that_fails_after_a_checkpoint_records_why(scratch):
    class Failing(TwoPeaks):
        def metrics(self, rows, scores):
            if (scratch / "run/checkpoint.safetensors").exists():
                raise lclr.LCLRError("no more")
            return super().metrics(rows, scores)

    with pytest.raises(lclr.LCLRError, match="no more"):
        train(Failing(), "trainer.epochs=2")
    status = json.loads((scratch / "run/status.json").read_bytes())
    assert status == {"status": "failed", "cause": "no more"}


def test_a_second_sweep_is_refused(command):
    sweep = ["train", "-m", "seed=0,1", "solver=highs", "hydra.sweep.dir=sweep"]
    program = [sys.executable, "-m", "lclr_torch", *sweep]
    with subprocess.Popen(program, stderr=subprocess.PIPE) as first:
        first.stderr.readline()
        second = command(*sweep, *QUICK)
        first.kill()
    assert_refused(second, "another job is running in sweep")


@pytest.mark.parametrize("folder", ["locked", "locked/inner"])
def test_a_read_only_folder_gives_no_traceback(scratch, folder):
    (scratch / "locked").mkdir(0o555)
    result = lclr_in_new_python("train", f"hydra.run.dir={folder}", preexec_fn=unprivileged)
    assert_refused(result, "Permission denied")


def test_a_folder_that_cannot_be_made_is_named_in_python(scratch):
    (scratch / "run").touch()
    with pytest.raises(lclr.LCLRError, match="cannot write in run"):
        train(TwoPeaks())
