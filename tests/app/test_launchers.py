"""Many processes, all on this machine."""

import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest
import torch

import lclr_torch as lclr
from tests.samples import QUICK, lclr_command, sentence_rows, write_pairs

pytestmark = pytest.mark.usefixtures("scratch")


def torchrun(*overrides):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    where = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *where]
    loopback = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    result = subprocess.run(
        [*command, "-m", "lclr_torch", "train", *overrides],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | loopback,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result


def assert_one_run_like(scratch, alone, tolerance):
    [together] = (lclr.load(folder) for folder in scratch.glob("outputs/*/*"))
    weights = together.model.state_dict(), alone.model.state_dict()
    torch.testing.assert_close(*weights, rtol=0, atol=tolerance)
    assert together.metrics["objective"] == pytest.approx(alone.metrics["objective"], rel=1e-4)


@pytest.mark.parametrize("batch_size", [2, 7])
def test_two_ranks_give_the_weights_of_one(batch_size, scratch):
    """Of 33 rows, one batch has a single row at the first size, and some are odd at the second."""
    sizes = ["data.train_size=11", "task.negatives=2", f"trainer.batch_size={batch_size}"]
    job = [*QUICK, *sizes, "trainer.epochs=2", "trainer/optimizer=sgd", "loss=squared_hinge"]
    job.append("trainer.optimizer.lr=0.01")
    assert torchrun(*job).stdout.count("test set") == 1
    assert_one_run_like(scratch, lclr.train([*job, "hydra.run.dir=alone"]), 1e-5)


def test_two_ranks_train_the_heads_of_a_network_as_one_does(scratch, encoder):
    rows = write_pairs(scratch / "rows.tsv", sentence_rows(31))
    job = ["task=paraphrase", "task.graph=chain", "data=files", f"data.train={rows}"]
    job += ["model=transformer", f"model.encoder={encoder}", "model.frozen=true"]
    job += ["trainer/optimizer=sgd", "trainer.optimizer.lr=0.001", "trainer.batch_size=5"]
    torchrun(*job)
    assert_one_run_like(scratch, lclr.train([*job, "hydra.run.dir=alone"]), 1e-4)


def test_joblib_gives_the_serial_results_and_leaves_no_process(scratch):
    job = [*QUICK, "task.negatives=3", "solver=highs", "solver.workers=64"]
    launcher = ["hydra/launcher=parallel", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=sweep"]
    result = lclr_command("train", "-m", "seed=0,1", *launcher, *job)
    assert result.returncode == 0, result.stderr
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


def test_the_slurm_config_requeues():
    shown = lclr_command("train", "hydra/launcher=slurm", "--cfg=hydra", "--package=hydra.launcher")
    assert "SlurmLauncher" in shown.stdout
    assert "max_num_timeout: 20" in shown.stdout


def test_a_sweep_resumes_without_touching_its_finished_jobs(scratch):
    assert lclr_command("train", "-m", "seed=0", *QUICK, "hydra.sweep.dir=sweep").returncode == 0
    written = (scratch / "sweep/0/model.json").stat().st_mtime_ns
    assert lclr_command("train", "-m", "seed=0,1", *QUICK, "resume=sweep").returncode == 0
    assert (scratch / "sweep/0/model.json").stat().st_mtime_ns == written
    assert (scratch / "sweep/1/model.json").exists()
