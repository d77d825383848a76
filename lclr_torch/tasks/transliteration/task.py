"""The transliteration task: monotone letter alignment, sampled negatives and ranking."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from lclr_torch.data.rows import Pair, Row
from lclr_torch.errors import LCLRError
from lclr_torch.metrics import gold_rank, ranking_metrics
from lclr_torch.nn.examples import Batch, Example
from lclr_torch.spaces import monotone_alignment
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.tasks.pairs import PairTask, score_rows
from lclr_torch.tasks.task import Evaluation, Score
from lclr_torch.tasks.transliteration import templates
from lclr_torch.tasks.transliteration.lookup import Alphabet, FeatureTable
from lclr_torch.tasks.transliteration.negatives import mismatches
from lclr_torch.text.letters import spelling

MAX_LETTERS = 128
_MAX_MARKS_PER_LETTER = 8


class Transliteration(PairTask):
    """Is b a spelling of the name a in another script? A row with no label is a true pair.

    Args:
        negatives: how many mismatches are sampled for each true pair.
        hard_share: the share of them that are chosen for sounding like it.
    """

    global_features = templates.GLOBAL_FEATURES
    heuristic = templates.HEURISTIC
    dev_metric = "mrr"

    def __init__(self, *, negatives: int = 25, hard_share: float = 0.6) -> None:
        if negatives < 0:
            raise LCLRError(f"task.negatives must be at least 0, got {negatives}")
        if not 0 <= hard_share <= 1:
            raise LCLRError(f"task.hard_share must be from 0 to 1, got {hard_share}")
        self.negatives, self.hard_share = negatives, hard_share

    def tokens(self, text: str) -> list[str]:
        # The first test spares normalising a huge text only to refuse it.
        too_long = len(text.strip()) > MAX_LETTERS * _MAX_MARKS_PER_LETTER
        if too_long or len(letters := spelling(text)) > MAX_LETTERS:
            raise LCLRError(f"a name has at most {MAX_LETTERS} letters, got {text[:20]!r}…")
        if not letters:
            raise LCLRError("a name is empty")
        return list(letters)

    def example(self, x: Pair) -> Example:
        batch = self.encode([x])
        size, whole = batch.size.item(), batch.global_features[0]
        return Example(batch.spaces[0], batch.features, size=size, global_features=whole)

    def encode(self, xs: Sequence[Pair]) -> Batch:
        a, b = self._a.letters([x[0] for x in xs]), self._b.letters([x[1] for x in xs])
        width = b.length.max() + 1
        shapes, index = np.unique(a.length * width + b.length, return_inverse=True)
        spaces = [monotone_alignment(*divmod(shape, int(width))) for shape in shapes.tolist()]
        sides = {"match": (a, b), "delete_a": (a, b.blank()), "delete_b": (b, a.blank())}
        return Batch(
            SpaceBatch(spaces, index),
            {block: table.features(*sides[block]) for block, table in self._tables.items()},
            size=torch.from_numpy(templates.size(a.length, b.length)),
            global_features=torch.from_numpy(templates.global_features(a.length, b.length)),
        )

    def check_labels(self, rows: Sequence[Row]) -> None:
        if any(row.label is not None or row.withheld for row in rows):
            super().check_labels(rows)
        if not _true_pairs(rows):
            raise LCLRError(f"{rows[0].origin} onwards: no row is a true pair")

    def prepare(self, rows: Sequence[Row], rng: np.random.Generator) -> list[Row]:
        """Choose the features from the true pairs, and add sampled mismatches."""
        pairs = _true_pairs(rows)
        self._use(templates.entries_for(pairs))
        candidates, gold = _answer_key(pairs, (pair.b for pair in pairs))
        wrong = mismatches(
            pairs, candidates, gold, count=self.negatives, hard_share=self.hard_share, rng=rng
        )
        given = [replace(row, label=row.label is not False) for row in rows]
        return given + [Row(pair, False, origin="a sampled mismatch") for pair in wrong]

    def evaluate(self, rows: Sequence[Row], score: Score) -> Evaluation:
        """Each name with a true pair ranks all distinct candidates; any right spelling counts."""
        written = {spelling(row.x.b): row.x.b for row in rows}
        candidates, gold = _answer_key(_true_pairs(rows), written)
        ranked: dict[str, dict[str, Any]] = {}
        for name, scores in zip(gold, score_rows(list(gold), candidates, score), strict=True):
            rank, top = gold_rank(scores, gold[name]), written[candidates[scores.argmax()]]
            ranked[name] = {"correct": rank == 1, "rank": rank, "top_candidate": top}
        metrics = ranking_metrics(verdict["rank"] for verdict in ranked.values())
        if all(row.label is not False for row in rows):
            return Evaluation(metrics, [ranked[spelling(row.x.a)] for row in rows])
        decided = super().evaluate(rows, score)
        metrics |= {"pair_accuracy": decided.metrics["accuracy"], "f1": decided.metrics["f1"]}
        verdicts = [
            ranked[spelling(row.x.a)] if row.label else verdict
            for row, verdict in zip(rows, decided.verdicts, strict=True)
        ]
        return Evaluation(metrics, verdicts)

    def state(self) -> dict[str, Any]:
        return {
            "negatives": self.negatives,
            "hard_share": self.hard_share,
            "entries": self._entries,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.negatives, self.hard_share = state["negatives"], state["hard_share"]
        saved = state["entries"].items()
        self._use({block: [templates.Entry(*entry) for entry in rows] for block, rows in saved})

    def _use(self, entries: dict[str, list[templates.Entry]]) -> None:
        self._entries = entries
        match = entries["match"]
        self._a = a = Alphabet([(e.view_a, e.key_a) for e in match + entries["delete_a"]])
        self._b = b = Alphabet(
            [(e.view_b, e.key_b) for e in match]
            + [(e.view_a, e.key_a) for e in entries["delete_b"]]
        )
        sides = {"match": (a, b), "delete_a": (a, b), "delete_b": (b, a)}
        self._tables = {block: FeatureTable(entries[block], *sides[block]) for block in sides}
        self.features = {block: table.names for block, table in self._tables.items()}


def _true_pairs(rows: Sequence[Row]) -> list[Pair]:
    return [Pair(*map(spelling, row.x)) for row in rows if row.label is not False]


def _answer_key(
    pairs: Sequence[Pair], candidates: Iterable[str]
) -> tuple[list[str], dict[str, list[int]]]:
    """The distinct candidates, and for each name the numbers of its right ones."""
    number = {candidate: k for k, candidate in enumerate(dict.fromkeys(candidates))}
    gold: dict[str, list[int]] = {}
    for a, b in pairs:
        gold.setdefault(a, []).append(number[b])
    return list(number), gold
