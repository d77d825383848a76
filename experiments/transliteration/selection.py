"""How well a small dev set picks the setting and the epoch, by MRR and by smooth accuracy.

python -m experiments.transliteration.selection

Every name is from Wikidata's Hebrew dev file. Each figure is the MRR of the picked model on 500
other names, as a mean over draws of the dev set.
"""

from itertools import product

import numpy as np

from experiments.jobs import run_of
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.pairs.corpora.named import named_corpus
from lclr_torch.pairs.names.task import Transliteration
from lclr_torch.reporting.metrics import gold_rank, smooth_hit
from lclr_torch.runs.evaluation import SMOOTH_TIE

TRAIN, POOL, OTHERS, EPOCHS, DRAWS, SIZES = 211, 600, 500, 6, 40, (37, 250)
CANDIDATES = 250
SETTINGS = [
    (True, []),
    (True, ["loss=logistic"]),
    (True, ["trainer.C=0.03"]),
    (True, ["trainer.optimizer.lr=0.3"]),
    (False, []),
    (False, ["trainer.optimizer.lr=0.3"]),
]


def reciprocal_rank(scores, gold):
    return 1 / gold_rank(scores, gold)


def figure(of_name, scores, names, candidates=0):
    """Of these names, among their own spellings and enough of training's for `candidates`."""
    columns = [*names, *range(TRAIN)[: max(candidates - len(names), 0)]]
    return np.mean([of_name(row, [k]) for k, row in enumerate(scores[np.ix_(names, columns)])])


def scores_by_epoch(pairs, sounds, overrides):
    """Of every name with every spelling. The first pairs are trained on."""
    found, train = [], pairs[:TRAIN]

    class Recording(Transliteration):
        def evaluate(self, rows, score):
            found.append(np.array(list(score.score_rows(*zip(*pairs, strict=True)))))
            return super().evaluate(rows, score)

    data = {"train": train, "dev": train[:1], "test": train[:1]}
    run_of([*overrides, f"trainer.epochs={EPOCHS}"], data, task=Recording(sounds=sounds))
    return found[1 : EPOCHS + 1]


def picked(dev, tolerance):
    """The models that tie for best, after each job has kept its epoch as training does."""
    by_job = dev.reshape(-1, EPOCHS)
    ties = by_job >= by_job.max(axis=1, keepdims=True) - tolerance
    kept = np.arange(dev.size).reshape(ties.shape).max(axis=1, where=ties, initial=0)
    return kept[dev[kept] == dev[kept].max()]


def main():
    rng = np.random.default_rng(0)
    pairs = list({row.x.b: row.x for row in named_corpus("wikidata", YES_NO, "he").dev}.values())
    pairs = [pairs[k] for k in rng.permutation(len(pairs))[: TRAIN + POOL + OTHERS]]
    models = [s for each in SETTINGS for s in scores_by_epoch(pairs, *each)]
    others = range(TRAIN + POOL, len(pairs))
    truth = np.array([figure(reciprocal_rank, s, others) for s in models])
    print(f"the best model has {100 * truth.max():.1f}")
    for size in SIZES:
        draws = [TRAIN + rng.choice(POOL, size, replace=False) for _ in range(DRAWS)]
        for of_name, count in product((reciprocal_rank, smooth_hit), {size, CANDIDATES}):
            dev = np.array([[figure(of_name, s, names, count) for s in models] for names in draws])
            tolerance = SMOOTH_TIE / size if of_name is smooth_hit else 0
            mrr = np.mean([truth[picked(row, tolerance)].mean() for row in dev])
            print(f"{size} names among {count}, by {of_name.__name__}: {100 * mrr:.1f}")


if __name__ == "__main__":
    main()
