"""Every experiment config, in a short form."""

import json
from pathlib import Path

import pytest
import yaml

pytestmark = [pytest.mark.slow, pytest.mark.corpora, pytest.mark.resources]
EXPERIMENTS = sorted(Path(__file__).parents[2].glob("conf/experiment/*.yaml"))
SHORT = ["data.train_size=24", "data.dev_size=6", "data.test_size=6", "trainer.epochs=1", "seed=0"]


@pytest.mark.parametrize("path", EXPERIMENTS, ids=lambda path: path.stem)
def test_an_experiment_runs_and_is_reported(path, scratch, command, encoder):
    text, short = path.read_text(), [*SHORT, "trainer.C=1"]
    swept = yaml.safe_load(text).get("hydra", {}).get("sweeper", {}).get("params", {})
    if "loss" in swept:
        short.append("loss=squared_hinge")
    if "word_alignment" in text:
        short += [f"task.encoder={encoder}"]
    elif "/task" in text:  # each job would load them anew, and paper_tasks covers them
        short += ["task.wordnet=null", "task.encoder=null"]
    if "/alignments" in text:
        gold = 40 if "word_alignment" in text else 3  # whose texts are then the data too
        short += [
            f"alignments.train_size={gold}",
            "alignments.dev_size=3",
            "alignments.test_size=3",
        ]
    result = command("train", "-m", f"experiment={path.stem}", *short, "hydra.sweep.dir=out")
    assert result.returncode == 0, result.stderr
    jobs = [json.loads(each.read_bytes()) for each in scratch.glob("out/*/metrics.json")]
    assert jobs
    assert all(job["solves"]["unproven"] == 0 for job in jobs)
    assert all(("alignment_f1" in job["test"]) == ("/alignments" in text) for job in jobs)
    assert "accuracy" in command("report", "out").stdout
