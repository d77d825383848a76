"""Save the jobs that the current format version lacks, for later releases to open.

python -m tests.saved.make
"""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from lclr_torch.runs.migrations import FORMAT_VERSION
from tests.app.test_resume import killed
from tests.samples import NAMES, tiny_encoder
from tests.saved.jobs import JOBS, Job

_NOT_KEPT = shutil.ignore_patterns("events.*", ".lock", "checkpoint.previous.*")


def _input_of(row):
    return row if isinstance(row, dict) else np.asarray(row[0]).tolist()


def save(name: str, job: Job, target: Path) -> None:
    overrides = [*job.overrides.split(), f"trainer.epochs={3 if job.checkpoints else 2}"]
    folder = f"hydra.run.dir={name}"
    if job.checkpoints:
        task = job.task and job.task()
        killed([*overrides, folder], job.checkpoints, task=task, data=job.rows)
    run = job.train(*overrides, *[folder] * (not job.checkpoints))
    if name == "linear":
        run.calibrate(NAMES, 0.5)
    inputs = [_input_of(row) if job.task else row[:2] for row in job.rows[:12]]
    expected = {
        "inputs": inputs,
        "predictions": run.predict(inputs),
        "objective": run.metrics["objective"],
    }
    shutil.copytree(name, target / name, ignore=_NOT_KEPT)
    (target / name / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name(f"format_{FORMAT_VERSION}")
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        tiny_encoder("tiny")
        for name, job in JOBS.items():
            if not (target / name).exists():
                save(name, job, target)
