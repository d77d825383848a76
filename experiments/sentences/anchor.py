"""One row of docs/anchor.md: LCLR against its two-stage start, over three seeds.

python -m experiments.sentences.anchor task=paraphrase [OVERRIDE ...]
"""

import sys

import numpy as np
import torch

from experiments.jobs import run_of, splits_of, spread
from lclr_torch.data.rows import Row, chunks
from lclr_torch.runs.run import Run

SEEDS, RESAMPLES = range(3), 10_000


@torch.no_grad()
def compare(run: Run, rows: list[Row], metric: str) -> tuple[list[float], float]:
    """LCLR's lead on each test item, and the share of pairs whose word links it has changed."""
    scores, changed = [], []
    for some in chunks(rows):
        batch = run.task.encode([row.x for row in some])
        own, start = run.model(batch), run.two_stage(batch)
        scores.append(np.stack([own.value, start.value]))
        changed += (own.h["match"] != start.h["match"]).flatten(1).any(dim=1).tolist()
    own, start = np.concatenate(scores, axis=1)
    items: dict[object, list[int]] = {}
    for k, row in enumerate(rows):  # for MAP an item is a question
        items.setdefault(row.x.a if metric == "map" else k, []).append(k)
    leads = []
    for members in items.values():
        some = [rows[k] for k in members]
        if metric == "map" and any(row.label for row in some):
            first, second = (run.task.metrics(some, s[members])[metric] for s in (own, start))
            leads.append(first - second)
        elif metric != "map":
            verdicts = (
                run.task.label_kind.verdict(s[members[0]], some[0].label) for s in (own, start)
            )
            leads.append(np.subtract(*(float(verdict["correct"]) for verdict in verdicts)))
    return leads, np.mean(changed)


def main(overrides: list[str]) -> None:
    runs = [run_of([*overrides, f"seed={seed}"]) for seed in SEEDS]
    metric, rows = runs[0].metrics["dev_metric"], splits_of(overrides, runs[0].task).test
    leads, changed = zip(*(compare(run, rows, metric) for run in runs), strict=True)
    lead = 100 * np.mean(leads, axis=0)
    means = np.random.default_rng(0).choice(lead, (RESAMPLES, len(lead))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5])
    for name in runs[0].metrics["test"]:
        print(
            name,
            *(spread([r.metrics[key][name] for r in runs]) for key in ("two_stage", "test")),
            sep=" | ",
        )
    print(f"λ {runs[0].spec.anchor:g}: {metric} {lead.mean():+.2f} ({low:+.1f} to {high:+.1f})")
    print(f"{100 * np.mean(changed):.0f}% of the alignments differ from the heuristic's")


if __name__ == "__main__":
    main(sys.argv[1:])
