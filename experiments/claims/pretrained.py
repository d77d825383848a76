"""A pretrained entailment model beside a run of ours, on samples of the same test sets.

python -m experiments.claims.pretrained RTE_RUN FEVER_RUN
"""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import lclr_torch as lclr
from experiments.claims.pairs import test_sets
from experiments.jobs import mean_with_interval
from lclr_torch.data.rows import chunks
from lclr_torch.pairs.corpora.fever import fever
from lclr_torch.pairs.corpora.sentences import rte
from lclr_torch.pairs.pair import Pair

NAME, SAMPLE = "facebook/bart-large-mnli", 200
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
    start = time.perf_counter()
    peer = np.array(list(map(theirs, rows)), float)
    seconds, own = (time.perf_counter() - start) / len(rows), np.array(ours(rows), float)
    print(
        f"| {name} | {len(rows)} | {100 * own.mean():.1f} | {100 * peer.mean():.1f} | "
        f"{mean_with_interval(peer - own)} | {seconds:.2f} s |",
        flush=True,
    )


def main(rte_folder: str, fever_folder: str) -> None:
    peer, on_rte, on_fever = Pretrained(), lclr.load(rte_folder), lclr.load(fever_folder)
    rng, claims = np.random.default_rng(0), test_sets()

    def sample(rows: Sequence) -> list:
        return [rows[k] for k in rng.permutation(len(rows))[:SAMPLE]]

    def right(run: lclr.Run, rows: list) -> list[bool]:
        return [record["prediction"] == record["gold"] for record in run.predictor.predict(rows)]

    sets = {
        "RTE-3": sample(rte(3).test),
        "claims": claims["claims"],
        "buried": claims["buried"][:60],
    }
    for name, rows in sets.items():
        compare(name, lambda row: (peer(row.x) > 0) == row.label, partial(right, on_rte), rows)
    rows = sample(fever().test)  # each claim is supported or refuted, so none is neutral
    compare(
        "FEVER",
        lambda r: (peer(r.x, ["contradiction"]) > 0) == r.label,
        partial(right, on_fever),
        rows,
    )

    def found(rows: list) -> list[bool]:
        said = (record["parts"]["evidence"] for record in on_fever.predictor.predict(rows))
        return [
            any(k in row.gold["evidence"] for k in ks) for ks, row in zip(said, rows, strict=True)
        ]

    compare(
        "evidence found", lambda r: [peer.evidence(r.x)] in r.gold["evidence"], found, rows[:60]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
