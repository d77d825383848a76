"""A pretrained entailment model beside a run of ours, on samples of the same test sets.

python -m experiments.claims.pretrained RTE_RUN FEVER_RUN
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import lclr_torch as lclr
from experiments.claims.pairs import test_sets
from experiments.claims.score import by_row
from experiments.jobs import mean_with_interval
from lclr_torch.data.rows import Row, chunks
from lclr_torch.pairs.corpora.fever import fever
from lclr_torch.pairs.corpora.sentences import rte
from lclr_torch.pairs.pair import Pair

NAME, SAMPLE, FEW = "facebook/bart-large-mnli", 200, 60
_WINDOW = 600  # words, which stay within the model's 1,024 pieces


class Pretrained:
    """A long text is read in windows, of which the best decides."""

    def __init__(self) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(NAME)
        self._model = AutoModelForSequenceClassification.from_pretrained(NAME).eval()

    def __call__(self, x: Pair, against: Sequence[str] = ("neutral", "contradiction")) -> float:
        """The log-odds of entailment against these classes."""
        windows = (" ".join(words) for words in chunks(x.a.split(), _WINDOW))
        return max(self._odds(text, x.b, against) for text in windows)

    def evidence(self, x: Pair) -> int:
        """The sentence that is least neutral to the claim."""
        return int(np.argmin([self._log_p(text, x.b)["neutral"] for text in x.a.sentences]))

    def _odds(self, text: str, claim: str, against: Sequence[str]) -> float:
        log_p = self._log_p(text, claim)
        return log_p["entailment"] - np.logaddexp.reduce([log_p[name] for name in against])

    @torch.no_grad()
    def _log_p(self, text: str, claim: str) -> dict[str, float]:
        inputs = self._tokenizer(text, claim, truncation="only_first", return_tensors="pt")
        log_p = self._model(**inputs).logits[0].log_softmax(dim=0).tolist()
        return {name: log_p[k] for name, k in self._model.config.label2id.items()}


def compare(name: str, theirs: Callable, ours: Callable, rows: list) -> None:
    peer, own = np.array(list(map(theirs, rows)), float), np.array(ours(rows), float)
    cells = f"{100 * own.mean():.1f} | {100 * peer.mean():.1f} | {mean_with_interval(peer - own)}"
    print(f"| {name} | {len(rows)} | {cells} |", flush=True)


def main(rte_folder: str, fever_folder: str) -> None:
    peer, rng, claims = Pretrained(), np.random.default_rng(0), test_sets()

    def sample(rows: Sequence) -> list:
        return [rows[k] for k in rng.permutation(len(rows))[:SAMPLE]]

    def ours(folder: str, metric: str) -> Callable:
        return lambda rows: by_row(lclr.load(folder), rows)[metric]

    def is_right(row: Row, **options: Any) -> bool:
        return (peer(row.x, **options) > 0) == row.label

    def finds_evidence(row: Row) -> bool:
        return [peer.evidence(row.x)] in row.gold["evidence"]

    sets = {
        "RTE-3": sample(rte(3).test),
        "claims": claims["claims"],
        "buried": claims["buried"][:FEW],
    }
    for name, rows in sets.items():
        compare(name, is_right, ours(rte_folder, "accuracy"), rows)
    rows = sample(fever().test)  # each claim is supported or refuted, so none is neutral
    compare(
        "FEVER", partial(is_right, against=["contradiction"]), ours(fever_folder, "accuracy"), rows
    )
    compare("evidence found", finds_evidence, ours(fever_folder, "evidence found"), rows[:FEW])


if __name__ == "__main__":
    main(*sys.argv[1:])
