"""Choose C for each loss and learner on Wikidata's Hebrew dev file. No test row is scored.

python -m experiments.transliteration.tune
"""

import numpy as np

from experiments.jobs import run_of
from lclr_torch.data.splits import Sizes, split
from lclr_torch.pairs.corpora.splits import clustering_of
from lclr_torch.pairs.corpora.wikidata import wikidata
from lclr_torch.pairs.names.task import Transliteration

SAMPLES = range(100, 106)
GRID = {
    "two_stage": {
        "hinge": [0.3, 1, 3],
        "squared_hinge": [0.1, 0.3, 1, 3],
        "logistic": [3, 10, 30, 100],
    },
    "subgradient": {"hinge": [1, 3, 10], "squared_hinge": [1, 3, 10], "logistic": [10, 30, 100]},
}


def dev_figures(overrides, samples):
    figures = []
    for sample in samples:
        train, dev = ([row.x for row in rows] for rows in (sample.train, sample.dev))
        # With one name to choose the epoch by, the last epoch is kept and the dev figure is fair.
        data = {"train": train, "dev": train[:1], "test": dev}
        scored = run_of(overrides, data).metrics["test"]
        figures.append([scored["accuracy"], scored["mrr"]])
    return 100 * np.mean(figures, axis=0)


def main():
    corpus, clustering = wikidata("he"), clustering_of(Transliteration())
    samples = [split(corpus, seed, Sizes(train=250, dev=300), clustering) for seed in SAMPLES]
    for trainer, losses in GRID.items():
        for loss, values in losses.items():
            for C in values:
                overrides = [f"trainer={trainer}", f"loss={loss}", f"trainer.C={C}"]
                accuracy, mrr = dev_figures(overrides, samples)
                print(f"{trainer:12} {loss:14} C={C:<5} {accuracy:.2f} / {mrr:.2f}", flush=True)


if __name__ == "__main__":
    main()
