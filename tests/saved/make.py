"""Save a small run of each kind under the current format version, for later releases to open.

python -m tests.saved.make
"""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import lclr_torch as lclr
from lclr_torch.runs.storage import FORMAT_VERSION
from tests.app.test_resume import killed
from tests.samples import NAMES, TwoPeaks, sentence_rows, tiny_encoder, two_peaks_rows

NAME_PAIRS, SENTENCES, PEAKS = NAMES[:12], sentence_rows(12), two_peaks_rows(12)
CHAIN = "task=paraphrase task.graph=chain"
KINDS = {
    "linear": ("loss=logistic", NAME_PAIRS),
    "two_stage": ("trainer=two_stage", NAME_PAIRS),
    "sum": ("model=sum", NAME_PAIRS),
    "soft_rule": (f"{CHAIN} task.constraints=[{{rule:roots_match,penalty:learned}}]", SENTENCES),
    "transformer": (f"{CHAIN} model=transformer model.encoder=tiny", SENTENCES),
    "classifier": (f"{CHAIN} model=classifier model.encoder=tiny", SENTENCES),
    "own_task": ("", PEAKS),
}


def keep(name: str, run, inputs: list, target: Path) -> None:
    expected = {"inputs": inputs, "predictions": run.predict(inputs)}
    shutil.copytree(name, target / name, ignore=shutil.ignore_patterns("events.*"))
    (target / name / "expected.json").write_text(json.dumps(expected) + "\n")


def main(target: Path) -> None:
    tiny_encoder("tiny")
    for name, (overrides, rows) in KINDS.items():
        task = TwoPeaks() if rows is PEAKS else None
        job = [*overrides.split(), "trainer.epochs=2", f"hydra.run.dir={name}"]
        run = lclr.train(job, task=task, data=rows)
        if name == "linear":
            run.calibrate(NAMES, 0.5)
        keep(name, run, [row[0].tolist() if task else row[:2] for row in rows[:4]], target)
    for trainer in ("subgradient", "alternating"):
        job = [f"trainer={trainer}", "trainer.epochs=3"]
        killed([*job, f"hydra.run.dir=unfinished_{trainer}"], 1, data=NAME_PAIRS)
        keep(f"unfinished_{trainer}", lclr.train(job, data=NAME_PAIRS), NAME_PAIRS[:4], target)


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(here / f"format_{FORMAT_VERSION}")
