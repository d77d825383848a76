"""The transliteration task: monotone letter alignment, sampled negatives and ranking."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from lclr_torch.data.rows import Pair, Row
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.learning.examples import Batch, Example, only_example
from lclr_torch.learning.score import Score
from lclr_torch.learning.task import Evaluation
from lclr_torch.pairs.matches import SegmentMatches, TokenMatches
from lclr_torch.pairs.names import segments, templates
from lclr_torch.pairs.names.decomposition import Decomposition
from lclr_torch.pairs.names.full_names import FullNames
from lclr_torch.pairs.names.lengths import GLOBAL_FEATURES, TrainedLengths
from lclr_torch.pairs.names.lookup import Alphabet, FeatureTable
from lclr_torch.pairs.names.negatives import hardest, mismatches
from lclr_torch.pairs.names.orders import (
    Against,
    best_of_readings,
    without_titles,
    word_orders,
)
from lclr_torch.pairs.names.ranking import Ranker
from lclr_torch.pairs.task import PairTask
from lclr_torch.pairs.text.folding import Folding, folded
from lclr_torch.pairs.text.letters import spelling
from lclr_torch.pairs.text.parses import Tokenised
from lclr_torch.reporting.metrics import gold_rank, ranking_metrics
from lclr_torch.spaces import monotone_alignment, segment_alignment
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space

log = logging.getLogger(__name__)

MAX_LETTERS = 128
_MAX_MARKS_PER_LETTER = 8
_FOLDINGS: dict[int, Folding] = {1: spelling, 2: folded, 3: folded}  # by revision


class Transliteration(PairTask):
    """Is b a spelling of the name a in another script? A row with no label is a true pair.

    With classes or grades, the rows are trained on and scored as they are given.

    Args:
        negatives: how many mismatches are sampled for each true pair.
        hard_share: the share of them that are chosen for sounding like it.
        mined: how many of them give way, before each epoch, to those that the model scores highest.
            By default it is two fifths of them where letters match in segments, and else none.
        any_order: whether words are matched to words, in any order. False aligns names as written.
        sounds: False uses no romanisation: not in the features, the negatives or the heuristic.
        longest: the most letters of a and of b in one match. By default it follows the lengths of
            the training names, and is (1, 1) where the two sides are about as long.
    """

    global_features = GLOBAL_FEATURES
    heuristic = templates.HEURISTIC
    dev_metric = "mrr"
    check_is_complete = True
    _unlabelled_is_true = True
    _sounds = True
    _longest: segments.Lengths = segments.LETTERS
    _asked_mined: int | None = 0
    _asked_longest: segments.Lengths | None = None
    _revision = max(_FOLDINGS)

    def __init__(
        self,
        *,
        negatives: int = 25,
        hard_share: float = 0.6,
        mined: int | None = None,
        any_order: bool = True,
        sounds: bool = True,
        longest: Sequence[int] | None = None,
    ) -> None:
        if negatives < 0:
            raise LCLRError(f"task.negatives must be at least 0, got {negatives}")
        if not 0 <= hard_share <= 1:
            raise LCLRError(f"task.hard_share must be from 0 to 1, got {hard_share}")
        if not 0 <= (mined or 0) <= negatives:
            raise LCLRError(f"task.mined must be from 0 to task.negatives, got {mined}")
        self.negatives, self.hard_share, self.any_order = negatives, hard_share, any_order
        self.mined, self._asked_mined = mined or 0, mined
        self._asked_longest = None if longest is None else segments.checked_lengths(longest)
        self._use_settings(sounds, self._asked_longest or segments.LETTERS)

    @property
    def mines(self) -> bool:  # type: ignore[override]
        return self.mined > 0

    def check_label_kind(self) -> None:
        if self.mines and not self.label_kind.is_yes_no:
            raise UnsupportedError("task.mined needs yes/no labels")

    def tokens(self, text: str) -> list[str]:
        # The first test spares normalising a huge text only to refuse it.
        too_long = len(text.strip()) > MAX_LETTERS * _MAX_MARKS_PER_LETTER
        if too_long or len(letters := self._fold(text)) > MAX_LETTERS:
            raise LCLRError(f"a name has at most {MAX_LETTERS} letters, got {text[:20]!r}…")
        if not letters:
            raise LCLRError("a name is empty")
        return list(letters)

    def identity(self, text: str) -> str:
        if not self.any_order:
            return self._fold(text)
        return " ".join(sorted(word_orders(text, self._fold)[0].split()))

    def readings(self, x: Pair) -> Sequence[Pair]:
        return [Pair(a, b) for a in self._readings(x[0]) for b in self._readings(x[1])]

    def _decompositions(self, xs: Sequence[Pair], score: Score) -> Sequence[Decomposition | None]:
        if not self._matches_words:
            return super()._decompositions(xs, score)
        pairs = [Pair(self._fold(x[0]), self._fold(x[1])) for x in xs]
        return self._full_names.decompositions(pairs, score.as_written)

    def example(self, x: Pair) -> Example:
        return only_example(self.encode([x]))

    def encode(self, xs: Sequence[Pair]) -> Batch:
        a, b = self._a.letters([x[0] for x in xs]), self._b.letters([x[1] for x in xs])
        width = b.length.max() + 1
        shapes, index = np.unique(a.length * width + b.length, return_inverse=True)
        spaces = [self._space(*divmod(shape, int(width))) for shape in shapes.tolist()]
        deletions = {"delete_a": (a.single(), b.blank()), "delete_b": (b.single(), a.blank())}
        sides = {"match": (a, b)} | deletions
        return Batch(
            SpaceBatch(spaces, index),
            {block: table.features(*sides[block]) for block, table in self._tables.items()},
            size=torch.from_numpy(self._lengths.size(a.length, b.length)),
            global_features=torch.from_numpy(self._lengths.features(a.length, b.length)),
        )

    def check_labels(self, rows: Sequence[Row]) -> None:
        super().check_labels(rows)
        if not self._true_pairs(rows):
            raise LCLRError(f"{rows[0].origin} onwards: no row is a true pair")

    def check_fit(self, rows: Sequence[Row]) -> None:
        self._check_sides([row.x.a for row in rows], [row.x.b for row in rows], rows, "the columns")

    def check_sides(self, a: Sequence[Row], b: Sequence[Row]) -> None:
        self._check_sides([r.x for r in a], [r.x for r in b], a, "the queries and the candidates")

    def prepare(self, rows: Sequence[Row], rng: np.random.Generator) -> list[Row]:
        """Choose the features from the true pairs, and add sampled mismatches."""
        pairs = self._true_pairs(rows)
        usual = segments.lengths_for(pairs) if self._revision >= 3 else segments.LETTERS
        self._use_settings(self._sounds, self._asked_longest or usual)
        if self._longest != segments.LETTERS:
            log.info("letters match in segments: task.longest=[%d,%d]", *self._longest)
        self._use(templates.entries_for(pairs, self._longest, sounds=self._sounds))
        self._full_names = FullNames.of(pairs, sounds=self._sounds)
        self._a.capacity = self._b.capacity = self._a.capacity + len(rows)  # every epoch has them
        given_pairs = [Pair(*map(self._fold, row.x)) for row in rows]
        if not self.label_kind.is_yes_no:
            log.info("task.negatives and task.hard_share are unused: the labels are not yes/no")
            self._lengths = TrainedLengths.of(given_pairs)
            return list(rows)
        if self._asked_mined is None:
            self.mined = 0 if self._longest == segments.LETTERS else 2 * self.negatives // 5
        candidates, gold = _answer_key(pairs, (pair.b for pair in pairs))
        options: Any = {"hard_share": self.hard_share, "sounds": self._sounds}
        wrong = list(mismatches(pairs, candidates, gold, count=self.negatives, rng=rng, **options))
        self._lengths = TrainedLengths.of(given_pairs + wrong)
        given = [replace(row, label=row.label is not False) for row in rows]
        groups = {self._fold(row.x.a): row.group for row in rows if row.group}
        sampled = partial(Row, label=False, origin="a sampled mismatch", sampled=True)
        return given + [sampled(pair, group=groups.get(pair.a, "")) for pair in wrong]

    def mine(self, rows: Sequence[Row], score: Score, rng: np.random.Generator) -> list[Row]:
        pairs, mined = self._true_pairs(rows), list(rows)
        candidates, gold = _answer_key(pairs, (pair.b for pair in pairs))
        places: dict[str, list[int]] = {name: [] for name in gold}
        for place, row in enumerate(rows):
            if row.sampled:
                places[row.x.a].append(place)
        rank = partial(self.score_rows, score=score)
        for name, wrong in hardest(candidates, gold, rank, count=self.mined, rng=rng):
            for place, candidate in zip(places[name], wrong, strict=False):
                mined[place] = replace(
                    rows[place], x=Pair(name, candidate), origin="a mined mismatch"
                )
        return mined

    def score_rows(
        self, queries: Iterable[str], candidates: Sequence[str], score: Score
    ) -> Iterator[np.ndarray]:
        is_linear = isinstance(score, Score) and score.linear_scorers  # it may be any function
        if not (is_linear and (layer := score.model.layer).solver.kernels):
            return super().score_rows(queries, candidates, score)
        against: Against = Ranker(
            score.linear_scorers, layer, self._a, self._b, self._tables, self._lengths
        ).against
        if self._matches_words:
            against = partial(
                self._full_names.against, words_against=against, score=score.as_written
            )

        def readings(name: str) -> list[str]:
            return list(map(self._fold if self._matches_words else str, self._readings(name)))

        return best_of_readings(map(readings, queries), list(map(readings, candidates)), against)

    def evaluate(self, rows: Sequence[Row], score: Score) -> Evaluation:
        """Each name with a true pair ranks all distinct candidates; any right spelling counts."""
        if not self.label_kind.is_yes_no:
            return super().evaluate(rows, score)
        written = {self._fold(row.x.b): row.x.b for row in rows}
        candidates, gold = _answer_key(self._true_pairs(rows), written)
        ranked: dict[str, dict[str, Any]] = {}
        for name, scores in zip(gold, self.score_rows(gold, candidates, score), strict=True):
            rank, top = gold_rank(scores, gold[name]), written[candidates[scores.argmax()]]
            ranked[name] = {"correct": rank == 1, "rank": rank, "top_candidate": top}
        metrics = ranking_metrics(verdict["rank"] for verdict in ranked.values())
        if all(row.label is not False for row in rows):
            return Evaluation(metrics, [ranked[self._fold(row.x.a)] for row in rows])
        decided = super().evaluate(rows, score)
        metrics |= {"pair_accuracy": decided.metrics["accuracy"], "f1": decided.metrics["f1"]}
        verdicts = [
            ranked[self._fold(row.x.a)] if row.label else verdict
            for row, verdict in zip(rows, decided.verdicts, strict=True)
        ]
        return Evaluation(metrics, verdicts)

    def _finish(self, score: Score) -> None:
        self._full_names = self._full_names.without_sample(
            score.as_written if self._matches_words else None
        )

    def state(self) -> dict[str, Any]:
        return {
            "negatives": self.negatives,
            "hard_share": self.hard_share,
            "any_order": self.any_order,
            "sounds": self._sounds,
            "longest": self._longest,
            "lengths": self._lengths._asdict(),
            "full_names": asdict(self._full_names),
            "entries": self._entries,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.negatives, self.hard_share = state["negatives"], state["hard_share"]
        self._use_settings(state["sounds"], tuple(state["longest"]))
        self._lengths = TrainedLengths(**state["lengths"])
        self._full_names = FullNames(**state["full_names"])
        self.any_order, saved = state["any_order"], state["entries"].items()
        self._use({block: [templates.Entry(*entry) for entry in rows] for block, rows in saved})

    @property
    def _fold(self) -> Folding:
        return _FOLDINGS[self._revision]

    def _use_settings(self, sounds: bool, longest: segments.Lengths) -> None:
        usual = templates.heuristic_for(self._longest, sounds=self._sounds)
        self._sounds, self._longest = sounds, longest
        if self.heuristic == usual:  # a subclass may have its own
            self.heuristic = templates.heuristic_for(longest, sounds=sounds)

    def _word_numbers(self, text: Tokenised) -> Sequence[int]:
        numbers = []
        for number, word in enumerate(map(self._fold, text.words)):
            numbers += [number] * (len(word) + 1 if word else 0)  # with the space after it
        return numbers

    def _space(self, n: int, m: int) -> Space:
        if self._longest == segments.LETTERS:
            return monotone_alignment(n, m)
        return segment_alignment(n, m, *self._longest)

    @property
    def _matches(self) -> TokenMatches:
        return (
            TokenMatches() if self._longest == segments.LETTERS else SegmentMatches(self._longest)
        )

    def _true_pairs(self, rows: Sequence[Row]) -> list[Pair]:
        return [Pair(*map(self._fold, row.x)) for row in rows if row.label is not False]

    @property
    def _matches_words(self) -> bool:
        """Earlier revisions try every order of the words, as do labels that are not yes/no."""
        return self.any_order and self._revision >= 3 and self.label_kind.is_yes_no

    def _readings(self, name: str) -> Sequence[str]:
        if self._matches_words:
            return without_titles(name, self._fold)
        return word_orders(name, self._fold) if self.any_order else (name,)

    def _check_sides(self, a: list[str], b: list[str], rows: Sequence[Row], what: str) -> None:
        """Whether most letters belong to the other side's script, as training saw it."""
        as_given, swapped = (
            self._a.familiarity(first) + self._b.familiarity(second)
            for first, second in ((a, b), (b, a))
        )
        if a and swapped > as_given + 1:
            raise LCLRError(
                f"{rows[0].origin} onwards: {what} look swapped. The model was trained with "
                f"names written like {b[0]!r} first, and like {a[0]!r} second"
            )

    def _use(self, entries: dict[str, list[templates.Entry]]) -> None:
        self._entries = entries
        match = entries["match"]
        of_a = [(e.view_a, e.key_a) for e in match + entries["delete_a"]]
        of_b = [(e.view_b, e.key_b) for e in match]
        of_b += [(e.view_a, e.key_a) for e in entries["delete_b"]]
        a, b = map(Alphabet, (of_a, of_b), (self._fold, self._fold), self._longest)
        self._a, self._b = a, b
        sides = {"match": (a, b), "delete_a": (a, b), "delete_b": (b, a)}
        value = 1 if self._sounds else templates.LETTER_VALUE_WITHOUT_SOUNDS
        self._tables = {own: FeatureTable(entries[own], *sides[own], value) for own in sides}
        self.features = {block: table.names for block, table in self._tables.items()}


def _answer_key(
    pairs: Sequence[Pair], candidates: Iterable[str]
) -> tuple[list[str], dict[str, list[int]]]:
    """The distinct candidates, and for each name the numbers of its right ones."""
    number = {candidate: k for k, candidate in enumerate(dict.fromkeys(candidates))}
    gold: dict[str, list[int]] = {}
    for a, b in pairs:
        gold.setdefault(a, []).append(number[b])
    return list(number), gold
