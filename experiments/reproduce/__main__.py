"""Run the sweeps, or go on with them, and fill in the reports that page.md asks for.

python -m experiments.reproduce [FOLDER [PAGE]]
"""

import re
import subprocess
import sys
from pathlib import Path

from lclr_torch.reporting.sweeps.jobs import find_jobs

LCLR = [sys.executable, "-m", "lclr_torch"]
SENTENCES = "experiment=paper_tasks task=paraphrase,rte loss=squared_hinge trainer.C=0.1,1"
PAPER = "trainer=two_stage,subgradient model.anchor=0"
EDINBURGH = "task=paraphrase alignments=edinburgh trainer.gold_weight=0"
RTE2 = "task=rte task.contrasts=false data=rte2 alignments=msr_rte2 trainer.gold_weight=0"
SWEEPS = {
    "names/learners": "experiment=paper_learners",
    "names/sum": "experiment=paper_hebrew model=sum trainer.C=0.1,1,10 seed=0,1,2,3,4",
    "sentences/two_stage": f"{SENTENCES} trainer=two_stage",
    "sentences/paper": f"{SENTENCES} trainer=subgradient,alternating",
    "sentences/anchored": f"{SENTENCES} trainer=subgradient,alternating model.anchor=100",
    "noisy/paper": f"experiment=noisy_msrp {PAPER}",
    "edinburgh": "experiment=gold_edinburgh",
    "edinburgh_no_gold/paper": f"{EDINBURGH} {PAPER}",
    "edinburgh_no_gold/anchored": f"{EDINBURGH} model.anchor=100",
    "rte2": "experiment=gold_rte2",
    "rte2_no_gold/paper": f"{RTE2} {PAPER}",
    "rte2_no_gold/anchored": f"{RTE2} model.anchor=100",
}


def main(folder: str = "outputs/reproduce", page: str = "docs/results/paper.md") -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, overrides in SWEEPS.items():
        launch = ["-m", "hydra/launcher=parallel", "resume=auto", f"hydra.sweep.dir={name}"]
        subprocess.run([*LCLR, "train", *launch, *overrides.split()], cwd=folder, check=True)

    def report(*words: str | Path) -> str:
        command = [*LCLR, "report", *words, "--format", "markdown"]
        return subprocess.check_output(command, cwd=folder, encoding="utf-8").strip()

    # Objectives compare only at one C and on the same rows.
    alike = [
        job.folder.resolve()
        for job in find_jobs([Path(folder, "names/learners")])
        if job.values(["trainer.C"]) == ("1",) and job.seeds[0] == "0"
        if job.settings["trainer"] != "two_stage"
    ]
    report(*alike, "--curves", Path(page).resolve().with_name("curves.png"))
    template = Path(__file__).with_name("page.md").read_text("utf-8")
    filled = re.sub(r"(?m)^\$ lclr report (.*)$", lambda line: report(*line[1].split()), template)
    Path(page).write_text(filled, "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
