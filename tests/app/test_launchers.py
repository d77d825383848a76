"""Many processes, all on this machine."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.learning.distributed import ProcessGroup
from tests.app.test_resume import killed
from tests.forked import forked
from tests.samples import GPU, LOOPBACK, QUICK, lclr_in_new_python, sentence_rows, write_pairs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
EXAMPLES = Path(__file__).parents[2] / "examples"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def two_ranks(*overrides, folders=(".", ".")):
    """What they print, when each is started as torchrun would start it."""
    address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    ranks = []
    for rank, folder in zip("01", folders, strict=True):
        env = LOOPBACK | address | {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": "2"}
        ranks.append(forked("lclr_torch", "train", *overrides, cwd=folder, env=env))
    results = [result() for result in ranks]
    assert not any(each.returncode for each in results), [each.stderr for each in results]
    return "".join(each.stdout for each in results)


def assert_one_run_like(scratch, alone, tolerance):
    [together] = (lclr.load(folder, task=alone.task) for folder in scratch.glob("outputs/*/*"))
    weights = together.model.state_dict(), alone.model.cpu().state_dict()
    torch.testing.assert_close(*weights, rtol=0, atol=tolerance)
    assert together.metrics["objective"] == pytest.approx(alone.metrics["objective"], rel=1e-4)


@pytest.mark.parametrize("batch_size", [2, 7])
def test_two_ranks_give_the_weights_of_one(batch_size, scratch):
    """Of 33 rows, one batch has a single row at the first size, and some are odd at the second."""
    sizes = ["data.train_size=11", "task.negatives=2", f"trainer.batch_size={batch_size}"]
    job = [*QUICK, *sizes, "trainer.epochs=2", "trainer/optimizer=sgd", "loss=squared_hinge"]
    job.append("trainer.optimizer.lr=0.01")
    assert two_ranks(*job).count("test set") == 1
    assert_one_run_like(scratch, lclr.train([*job, "hydra.run.dir=alone"]), 1e-5)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=GPU)])
def test_two_ranks_train_the_heads_of_a_network_as_one_does(scratch, encoder, device):
    rows = write_pairs(scratch / "rows.tsv", sentence_rows(31))
    job = ["task=paraphrase", "task.graph=chain", "data=files", f"data.train={rows}"]
    job += ["model=transformer", f"model.encoder={encoder}", "model.frozen=true"]
    job.append(f"device={device}")
    job += ["trainer/optimizer=sgd", "trainer.optimizer.lr=0.001", "trainer.batch_size=5"]
    two_ranks(*job)
    assert_one_run_like(scratch, lclr.train([*job, "hydra.run.dir=alone"]), 1e-4)


@pytest.mark.parametrize("with_gold", [False, True])
def test_two_ranks_train_a_network_of_ones_own_as_one_does(with_gold, scratch):
    job = ["task=strips", "data.train_size=41", "data.dev_size=9", "data.test_size=9"]
    if with_gold:
        known = {"label": True}, {"label": False}, {"gold": {"first": [[1]]}}
        known += (known[0] | known[2],)
        rows = [{"x": [k % 16] * 256} | known[k % 4] for k in range(60)]
        (scratch / "rows.json").write_text(json.dumps(rows))
        job += ["data=files", "data.train=rows.json"]
    job += ["trainer.epochs=2", "trainer/optimizer=sgd", "trainer.optimizer.lr=0.01"]
    two_ranks("--config-dir", EXAMPLES, *job)
    alone = lclr.train([*job, "hydra.run.dir=alone"], config_dir=EXAMPLES)
    assert_one_run_like(scratch, alone, 1e-5)


def test_ranks_resume_without_a_shared_disk(scratch):
    job = [*QUICK, "trainer.epochs=2", "task.negatives=2", "trainer/optimizer=sgd"]
    job.append("trainer.optimizer.lr=0.01")
    killed([*job, "hydra.run.dir=rank0/run"], 1)
    (scratch / "rank1").mkdir()
    two_ranks("resume=run", folders=("rank0", "rank1"))
    weights = (run.model.state_dict() for run in (lclr.load("rank0/run"), lclr.train(job)))
    torch.testing.assert_close(*weights, rtol=0, atol=1e-5)
    assert not list((scratch / "rank1").iterdir())


THREADS_LEFT = """
import gc
from pathlib import Path
from lclr_torch.app.cli import main

gc.disable()  # the group may not wait for a collection that happens to come
assert not main()
names = [file.read_text() for file in Path("/proc/self/task").glob("*/comm")]
assert not any("gloo" in name for name in names), names
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the threads' names in /proc")
def test_no_thread_of_the_group_outlives_the_job(scratch):
    """One that does can abort its rank as Python exits, and torchrun then kills rank 0."""
    (scratch / "threads_left.py").write_text(THREADS_LEFT)
    where = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={free_port()}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *where]
    command = [*torchrun, "threads_left.py", "train", *QUICK]
    assert "test set" in subprocess.check_output(command, env=os.environ | LOOPBACK, text=True)


@pytest.mark.parametrize(("gpus", "taken"), [(4, 3), (2, 1), (1, 0)])
def test_a_rank_makes_its_gpu_the_current_one(monkeypatch, gpus, taken):
    current = []
    monkeypatch.setenv("LOCAL_RANK", "3")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "set_device", current.append)
    assert (
        [ProcessGroup(7, 8).own_device(torch.device("cuda"))]
        == current
        == [torch.device("cuda", taken)]
    )


@pytest.mark.drawn
def test_joblib_gives_the_serial_results_and_leaves_no_process(scratch):
    job = [*QUICK, "task.negatives=3", "solver=highs", "solver.workers=64"]
    launcher = ["hydra/launcher=parallel", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=sweep"]
    result = lclr_in_new_python("train", "-m", "seed=0,1", *launcher, *job)
    assert result.returncode == 0, result.stderr
    assert list((scratch / "sweep/1/seed=1").glob("events.*"))
    parallel = lclr.load("sweep/1")
    assert parallel.metrics == lclr.train([*job, "seed=1", "solver.workers=1"]).metrics
    assert parallel.model.layer.solver.workers <= max(os.cpu_count() // 2, 1)
    here = [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(scratch)]
    assert [process.pid for process in here] == [os.getpid()]


def test_a_pre_empted_submitit_job_resumes(scratch):
    job = [*QUICK, "trainer.epochs=40"]
    sweep = ["-m", "hydra/launcher=submitit_local", "hydra.sweep.dir=sweep"]
    with subprocess.Popen([sys.executable, "-m", "lclr_torch", "train", *sweep, *job]) as launcher:
        while launcher.poll() is None and not (scratch / "sweep/0/checkpoint.safetensors").exists():
            time.sleep(0.01)
        children = psutil.Process(launcher.pid).children(recursive=True)
        [worker] = (each for each in children if "submitit.core._submit" in each.cmdline())
        worker.send_signal(signal.SIGUSR2)  # how Slurm warns submitit
    assert launcher.returncode == 0
    log = (scratch / "sweep/0/train.log").read_text()
    assert (log.count("test rows"), log.count("epoch  0")) == (2, 1)
    assert torch.equal(lclr.load("sweep/0").model.scorer.u, lclr.train(job).model.scorer.u)


def test_the_slurm_config_requeues(command):
    shown = command("train", "hydra/launcher=slurm", "--cfg=hydra", "--package=hydra.launcher")
    assert "SlurmLauncher" in shown.stdout
    assert "max_num_timeout: 20" in shown.stdout


def test_a_sweep_resumes_without_touching_its_finished_jobs(scratch, command):
    assert command("train", "-m", "seed=0", *QUICK, "hydra.sweep.dir=sweep").returncode == 0
    written = (scratch / "sweep/0/model.json").stat().st_mtime_ns
    assert command("train", "-m", "seed=0,1", *QUICK, "resume=sweep").returncode == 0
    assert (scratch / "sweep/0/model.json").stat().st_mtime_ns == written
    assert (scratch / "sweep/1/model.json").exists()
