import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest
import torch

import lclr_torch as lclr
from lclr_torch.runs.checkpoints import Checkpoints
from tests.samples import (
    GPU,
    NAMES,
    TwoPeaks,
    lclr_in_new_python,
    sentence_rows,
    two_peaks_rows,
    write_pairs,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
SMALL = ["data.train_size=30", "data.dev_size=10", "data.test_size=10", "trainer.epochs=3"]
EAGER = ["checkpoint_seconds=0", "hydra.run.dir=run"]


class Killed(BaseException):
    """Nothing handles it, so nothing more is saved."""


def die_after(writes, patch):
    write, done = Checkpoints.write, []

    def counted(self, state):
        write(self, state)
        done.append(1)
        if len(done) == writes:
            raise Killed

    patch.setattr(Checkpoints, "write", counted)


def killed(overrides, writes, **options):
    with pytest.MonkeyPatch.context() as patch:
        die_after(writes, patch)
        with pytest.raises(Killed):
            lclr.train(overrides, **options)


def assert_same(run, whole):
    torch.testing.assert_close(run.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)
    assert run.metrics | {"solves": 0} == whole.metrics | {"solves": 0}
    epochs = [
        list(map(json.loads, (r.folder / "history.jsonl").read_text().splitlines()))
        for r in (run, whole)
    ]
    assert [line["objective"] for line in epochs[0]] == [line["objective"] for line in epochs[1]]


@pytest.mark.parametrize(
    ("overrides", "writes"),
    [
        ("trainer=subgradient", 15),
        ("trainer/optimizer=sgd trainer/schedule=exponential", 21),
        ("task.mined=5", 15),
        ("model=sum", 15),
        ("trainer=alternating trainer.min_drop=1e-9", 1),
        ("trainer=shortcut", 1),
        ("trainer=indirect alignments=files alignments.train=gold.tsv trainer.min_drop=1e-9", 1),
    ],
)
def test_each_learner_resumes_to_the_weights_of_an_unbroken_run(overrides, writes, scratch):
    (scratch / "gold.tsv").write_text("l o d\tל ו ד\t0-0 2-1 4-2\n", "utf-8")
    job = [*SMALL, *overrides.split()]
    killed([*job, *EAGER], writes)
    killed(["resume=run"], writes)
    assert_same(lclr.train(["resume=run"]), lclr.train(job))
    assert not list(scratch.rglob("checkpoint*"))


@pytest.mark.drawn
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=GPU)])
def test_a_network_resumes_with_the_same_dropout(encoder, device):
    job = ["task=paraphrase", "task.graph=chain", "model=transformer", f"model.encoder={encoder}"]
    job, rows = [*job, f"device={device}"], sentence_rows(40)
    killed([*job, *EAGER], 9, data=rows)
    resumed, whole = lclr.train(["resume=run"], data=rows), lclr.train(job, data=rows)
    if device == "cpu":
        assert_same(resumed, whole)
    assert resumed.metrics["objective"] == pytest.approx(whole.metrics["objective"], rel=1e-4)


def started(*overrides):
    """A job, once it has written a checkpoint of its own."""
    since = time.time_ns()
    process = subprocess.Popen(
        [sys.executable, "-m", "lclr_torch", "train", *overrides],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not written_since("run/checkpoint.safetensors", since):
        time.sleep(0.01)
    return process


def written_since(path, since):
    try:
        return os.stat(path).st_mtime_ns > since  # noqa: PTH116
    except FileNotFoundError:
        return False


def test_signals_at_random_moments_change_nothing(command):
    job, rng = [*SMALL, "trainer.epochs=16"], random.Random(0)
    overrides = [*job, "hydra.run.dir=run"]
    for stop, code in ((signal.SIGTERM, 143), (signal.SIGKILL, -9), (signal.SIGINT, 130)):
        with started(*overrides) as process:
            time.sleep(rng.uniform(0, 0.1))
            process.send_signal(stop)
            assert ("resume=run" in process.stderr.read()) == (stop != signal.SIGKILL)
        assert process.returncode == code
        overrides = ["resume=run"]
    assert command("train", "resume=run").returncode == 0
    assert_same(lclr.load("run"), lclr.train(job))


def test_a_damaged_checkpoint_falls_back_on_the_one_before(scratch, caplog):
    killed([*SMALL, *EAGER], 5)
    latest = scratch / "run/checkpoint.safetensors"
    content = bytearray(latest.read_bytes())
    content[len(content) // 2] ^= 1
    latest.write_bytes(content)
    assert_same(lclr.train(["resume=run"]), lclr.train(SMALL))
    assert "checkpoint.safetensors is damaged" in caplog.text


def test_with_every_checkpoint_damaged_the_message_names_them(scratch):
    killed([*SMALL, *EAGER], 5)
    for path in scratch.glob("run/checkpoint*"):
        path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(lclr.LCLRError, match=r"checkpoint\.previous\.safetensors: damaged"):
        lclr.train(["resume=run"])


def test_a_full_disk_leaves_the_last_good_state(monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    killed([*SMALL, *EAGER], 5)
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "is_due", lambda _: not patch.setattr(os, "fsync", full))
        with pytest.raises(lclr.LCLRError, match=r"checkpoint.*No space left"):
            lclr.train(["resume=run"])
    assert_same(lclr.train(["resume=run"]), lclr.train(SMALL))


def test_unfinished_work_is_neither_lost_nor_mixed_with_other_work(scratch):
    job = ["data=files", f"data.train={write_pairs(scratch / 'names.tsv')}", *EAGER]
    killed(job, 2)
    for overrides, message in [
        (job, "holds an unfinished run"),
        (["resume=run", "trainer.C=7"], "started with trainer.C=1, and cannot go on with 7"),
        (["resume=run", "hydra.run.dir=other"], "its own folder"),
        (["resume=nur"], "no run to resume in nur"),
    ]:
        with pytest.raises(lclr.LCLRError, match=message):
            lclr.train(overrides)
    write_pairs(scratch / "names.tsv", NAMES[1:])
    with pytest.raises(lclr.LCLRError, match="the data has changed"):
        lclr.train(["resume=run"])
    write_pairs(scratch / "names.tsv")
    run = lclr.train(["resume=run", "solver.workers=2"])
    written = (run.folder / "model.json").stat().st_mtime_ns
    assert lclr.train(["resume=run"]).metrics == run.metrics
    assert (run.folder / "model.json").stat().st_mtime_ns == written


@pytest.mark.parametrize("again", ["resume=run", "resume=auto"])
@pytest.mark.parametrize("change", ["row", "group"])
def test_a_run_is_not_finished_already_once_its_data_has_changed(scratch, again, change):
    def write(rows, first_group):
        grouped = [(*row, k or first_group) for k, row in enumerate(rows)]
        write_pairs(scratch / "names.tsv", [("a", "b", "group"), *grouped])

    files = [f"data.{split}=names.tsv" for split in ("train", "dev", "test")]
    job = ["data=files", *files, "trainer.epochs=1", "hydra.run.dir=run"]
    write(NAMES, "x")
    metrics = lclr.train(job).metrics
    assert lclr.train([*job, again]).metrics == metrics
    write(*((NAMES[1:], "x") if change == "row" else (NAMES, "1")))
    with pytest.raises(lclr.LCLRError, match="the data has changed"):
        lclr.train([*job, again])
    assert lclr.load("run").metrics == metrics
    assert not (scratch / "run/status.json").exists()


def train_peaks(*overrides, killed_in=None):
    """`killed_in` is the member of the task whose first use kills the job."""

    def kill(_):
        raise Killed

    task = TwoPeaks()
    with pytest.MonkeyPatch.context() as patch:
        if killed_in:
            patch.setattr(TwoPeaks, killed_in, property(kill), raising=False)
        return lclr.train(["trainer.epochs=2", *overrides], task=task, data=two_peaks_rows(30))


@pytest.mark.parametrize("moment", ["label_kind", "check", "prepare"])
@pytest.mark.parametrize("again", [["resume=run"], [*EAGER, "seed=3", "resume=auto"]])
def test_a_job_that_is_killed_as_it_overwrites_resumes_as_itself(moment, again):
    train_peaks(*EAGER)
    with pytest.raises(Killed):
        train_peaks(*EAGER, "overwrite=true", "seed=3", killed_in=moment)
    assert_same(train_peaks(*again), train_peaks("seed=3"))


def test_a_kill_before_torch_is_imported_resumes_likewise(scratch):
    lclr.train([*SMALL, *EAGER])
    (scratch / "torch.py").write_text("import os; os._exit(9)")  # `python -m` looks here first
    assert lclr_in_new_python("train", *SMALL, *EAGER, "overwrite=true", "seed=3").returncode == 9
    (scratch / "torch.py").unlink()
    assert_same(lclr.train(["resume=run"]), lclr.train([*SMALL, "seed=3"]))


def test_a_refused_job_does_not_overwrite_now_or_on_a_resume():
    first = lclr.train([*SMALL, *EAGER])
    with pytest.raises(lclr.LCLRError, match="no language"):
        lclr.train([*SMALL, *EAGER, "overwrite=true", "data.language=xx"])
    assert_same(lclr.train(["resume=run"]), first)


def test_a_job_takes_over_the_folder_of_one_that_failed(scratch):
    (scratch / "run").mkdir()
    (scratch / "run/overrides.json").write_text('["data.language=xx"]')
    with pytest.raises(Killed):
        train_peaks(*EAGER, "seed=3", killed_in="check")
    assert_same(train_peaks("resume=run"), train_peaks("seed=3"))
