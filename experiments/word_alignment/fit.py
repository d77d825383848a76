"""Fits the untrained aligner's weights to the dev pairs of both corpora, by logistic regression.

python -m experiments.word_alignment.fit
"""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from experiments.word_alignment.corpora import DEV, corpus
from lclr_torch.data.rows import chunks
from lclr_torch.pairs.words.spaced import DEFAULT_ENCODER
from lclr_torch.pairs.words.untrained import PieceAlignment

# In another language the odds will be off, so leaving plain thresholding takes more than even odds.
SURE_TO_ADD, SURE_TO_DROP = 0.55, 0.6
# The many links that are weaker than this, and that thresholding rejects, are not fitted.
WEAKEST = 0.2
LINK, PASSES, STRENGTH = "any link", "thresholding finds it", "root of mutual preference"


def dev_links(task: PieceAlignment, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The features of the links in question, and whether each is gold."""
    rows, names, gold = corpus(name)[: DEV[name]], task.features["match"], []
    for row in rows:
        gold.append(np.zeros([len(text.words) for text in row.x], bool))
        for link in row.gold.sure:
            gold[-1][link] = True
    batches = (task.encode([row.x for row in some]) for some in chunks(rows))
    x = np.concatenate([batch.features["match"] for batch in batches])
    in_question = (x[:, names.index(PASSES)] > 0) | (x[:, names.index(STRENGTH)] > WEAKEST)
    return x[in_question], np.concatenate(gold, axis=None)[in_question]


def main() -> None:
    task = PieceAlignment(DEFAULT_ENCODER)
    xs, ys = zip(*(dev_links(task, name) for name in DEV), strict=True)
    equal_shares = np.concatenate([np.full(len(y), 1 / len(y)) for y in ys])
    model = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-8, max_iter=1000)
    model.fit(np.concatenate(xs), np.concatenate(ys), equal_shares)
    weights = dict(zip(task.features["match"], model.coef_[0], strict=True))
    weights[LINK] -= logit(SURE_TO_ADD)
    weights[PASSES] += logit(SURE_TO_ADD) + logit(SURE_TO_DROP)
    for name, weight in weights.items():
        print(f"{weight:5.1f} {name}")


if __name__ == "__main__":
    main()
