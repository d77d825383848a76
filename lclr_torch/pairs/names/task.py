"""The transliteration task: monotone letter alignment, sampled negatives and ranking."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch, Example, only_example
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.learning.task import Capabilities, Evaluation
from lclr_torch.pairs.matches import SegmentMatches, TokenMatches
from lclr_torch.pairs.names import segments, templates
from lclr_torch.pairs.names.full_names import FullNames
from lclr_torch.pairs.names.glossary import GLOSSARY
from lclr_torch.pairs.names.lengths import GLOBAL_FEATURES, TrainedLengths
from lclr_torch.pairs.names.lookup import Alphabet, FeatureTable
from lclr_torch.pairs.names.negatives import hardest, mismatches
from lclr_torch.pairs.names.orders import without_titles, word_orders
from lclr_torch.pairs.names.ranking import Ranker
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.task import PairScore, PairTask
from lclr_torch.pairs.text.folding import Folding, folded
from lclr_torch.pairs.text.letters import spelling
from lclr_torch.pairs.text.parses import Tokenised
from lclr_torch.reporting.metrics import gold_rank, ranking_metrics, smooth_hit
from lclr_torch.spaces import monotone_alignment, segment_alignment
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space

log = logging.getLogger(__name__)

MAX_LETTERS = 128
_MAX_MARKS_PER_LETTER = 8
_ENOUGH_NAMES = 250  # for MRR to pick well; see experiments/transliteration/selection.py
_FOLDINGS: dict[str, Folding] = {"full": folded, "spelling": spelling}


class Transliteration(PairTask):
    """Is b a spelling of the name a in another script? A row with no label is a true pair.

    With classes or grades, the rows are trained on and scored as they are given.

    Args:
        negatives: how many mismatches are sampled for each true pair.
        hard_share: the share of them that are chosen for sounding like it.
        mined: how many of them give way, before each epoch, to those that the model scores highest.
            By default it is two fifths of them where letters match in segments, and else none.
        any_order: whether the words of a name may be in any order. False aligns names as written.
        match_words: whether words are then matched to words. False tries every order instead.
        folding: "full", or "spelling", which only lower-cases, normalises and strips marks.
        sounds: False uses no romanisation: not in the features, the negatives or the heuristic.
        longest: the most letters of a and of b in one match. By default it follows the lengths of
            the training names, and is (1, 1) where the two sides are about as long.
    """

    global_features = GLOBAL_FEATURES
    glossary = GLOSSARY
    heuristic = _usual_heuristic = templates.HEURISTIC
    dev_metric = "mrr"
    check_is_complete = True
    unlabelled_is_true = True

    def __init__(
        self,
        *,
        negatives: int = 25,
        hard_share: float = 0.6,
        mined: int | None = None,
        any_order: bool = True,
        match_words: bool = True,
        folding: str = "full",
        sounds: bool = True,
        longest: Sequence[int] | None = None,
    ) -> None:
        if negatives < 0:
            raise LCLRError(f"task.negatives must be at least 0, got {negatives}")
        if not 0 <= hard_share <= 1:
            raise LCLRError(f"task.hard_share must be from 0 to 1, got {hard_share}")
        if not 0 <= (mined or 0) <= negatives:
            raise LCLRError(f"task.mined must be from 0 to task.negatives, got {mined}")
        if folding not in _FOLDINGS:
            raise LCLRError(f"task.folding must be {' or '.join(_FOLDINGS)}, got {folding!r}")
        self.negatives, self.hard_share = negatives, hard_share
        self.any_order, self.match_words, self.folding = any_order, match_words, folding
        self.mined, self._asked_mined = mined or 0, mined
        self._asked_longest = None if longest is None else segments.checked_lengths(longest)
        self._use_settings(sounds, self._asked_longest or segments.LETTERS)

    @property
    def capabilities(self) -> Capabilities:
        mines = self.mined > 0
        needs_yes_no = "task.mined" if mines else None
        return replace(super().capabilities, run="NameRun", mines=mines, needs_yes_no=needs_yes_no)

    @property
    def matches(self) -> TokenMatches:
        if self._longest == segments.LETTERS:
            return TokenMatches()
        return SegmentMatches(self._longest)

    @property
    def fold(self) -> Folding:
        return _FOLDINGS[self.folding]

    @property
    def matches_words(self) -> bool:
        """Labels that are not yes/no have no scale for that, and so try every order of words."""
        return self.any_order and self.match_words and self.label_kind.is_yes_no

    def tokens(self, text: str) -> list[str]:
        # The first test spares normalising a huge text only to refuse it.
        too_long = len(text.strip()) > MAX_LETTERS * _MAX_MARKS_PER_LETTER
        if too_long or len(letters := self.fold(text)) > MAX_LETTERS:
            raise LCLRError(f"a name has at most {MAX_LETTERS} letters, got {text[:20]!r}…")
        if not letters:
            raise LCLRError("a name is empty")
        return list(letters)

    def identity(self, text: str) -> str:
        if not self.any_order:
            return self.fold(text)
        return " ".join(sorted(word_orders(text, self.fold)[0].split()))

    def readings(self, name: str) -> Sequence[str]:
        """The ways to take a name. A prediction uses the best, and training the name as it is."""
        if self.matches_words:
            return without_titles(name, self.fold)
        return word_orders(name, self.fold) if self.any_order else (name,)

    def word_numbers(self, text: Tokenised) -> Sequence[int]:
        numbers = []
        for number, word in enumerate(map(self.fold, text.words)):
            if word:
                numbers += [number] * (len(word) + 1)  # with the space after it
        return numbers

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

    def check_sides(self, a: Sequence[str], b: Sequence[str], what: str) -> None:
        """Whether most letters belong to the other side's script, as training saw it."""
        as_given = self._a.familiarity(a) + self._b.familiarity(b)
        if self._a.familiarity(b) + self._b.familiarity(a) > as_given + 1:
            raise LCLRError(
                f"{what} look swapped. The model was trained with names written like {b[0]!r} "
                f"first, and like {a[0]!r} second"
            )

    def prepare(self, rows: Sequence[Row], rng: np.random.Generator) -> list[Row]:
        """Choose the features from the true pairs, and add sampled mismatches."""
        pairs = self._true_pairs(rows)
        self._use_settings(self._sounds, self._asked_longest or segments.lengths_for(pairs))
        if self._longest != segments.LETTERS:
            log.info("letters match in segments: task.longest=[%d,%d]", *self._longest)
        self._use(templates.entries_for(pairs, self._longest, sounds=self._sounds))
        self.full_names = FullNames.of(pairs, sounds=self._sounds)
        self._a.capacity = self._b.capacity = self._a.capacity + len(rows)  # every epoch has them
        given_pairs = [Pair(*map(self.fold, row.x)) for row in rows]
        if not self.label_kind.is_yes_no:
            log.info("task.negatives and task.hard_share are unused: the labels are not yes/no")
            self._lengths = TrainedLengths.of(given_pairs)
            return list(rows)
        if self._asked_mined is None:
            self.mined = 0 if self._longest == segments.LETTERS else 2 * self.negatives // 5
        candidates, gold = self._training_key = _answer_key(pairs, (pair.b for pair in pairs))
        options: Any = {"hard_share": self.hard_share, "sounds": self._sounds}
        wrong = list(mismatches(pairs, candidates, gold, count=self.negatives, rng=rng, **options))
        self._lengths = TrainedLengths.of(given_pairs + wrong)
        given = [replace(row, label=row.label is not False) for row in rows]
        groups = {self.fold(row.x.a): row.group for row in rows if row.group}
        sampled = partial(Row, label=False, origin="a sampled mismatch", sampled=True)
        return given + [sampled(pair, group=groups.get(pair.a, "")) for pair in wrong]

    def mine(self, rows: Sequence[Row], score: PairScore, rng: np.random.Generator) -> list[Row]:  # type: ignore[override]
        (candidates, gold), mined = self._training_key, list(rows)
        places: dict[str, list[int]] = {name: [] for name in gold}
        for place, row in enumerate(rows):
            if row.sampled:
                places[row.x.a].append(place)
        mismatch = partial(Row, label=False, origin="a mined mismatch", sampled=True)
        for name, wrong in hardest(candidates, gold, score.score_rows, count=self.mined, rng=rng):
            for place, candidate in zip(places[name], wrong, strict=False):
                mined[place] = mismatch(Pair(name, candidate), group=rows[place].group)
        return mined

    def ranker(self, scorers: Sequence[LinearScorer], model: LCLR) -> Ranker:
        return Ranker(scorers, model, self._a, self._b, self._tables, self._lengths)

    def evaluate(self, rows: Sequence[Row], score: PairScore) -> Evaluation:  # type: ignore[override]
        """Each name with a true pair ranks all distinct candidates; any right spelling counts."""
        if not self.label_kind.is_yes_no:
            return super().evaluate(rows, score)
        written = {self.fold(row.x.b): row.x.b for row in rows}
        candidates, gold = _answer_key(self._true_pairs(rows), written)
        ranked: dict[str, dict[str, Any]] = {}
        for name, scores in zip(gold, score.score_rows(gold, candidates), strict=True):
            rank, top = gold_rank(scores, gold[name]), written[candidates[scores.argmax()]]
            ranked[name] = {"correct": rank == 1, "rank": rank, "top_candidate": top}
        metrics = ranking_metrics(verdict["rank"] for verdict in ranked.values())
        if all(row.label is not False for row in rows):
            return Evaluation(metrics, [ranked[self.fold(row.x.a)] for row in rows])
        decided = super().evaluate(rows, score)
        metrics |= {"pair_accuracy": decided.metrics["accuracy"], "f1": decided.metrics["f1"]}
        verdicts = [
            ranked[self.fold(row.x.a)] if row.label else verdict
            for row, verdict in zip(rows, decided.verdicts, strict=True)
        ]
        return Evaluation(metrics, verdicts)

    def smooth_accuracy(self, dev: Sequence[Row], score: PairScore) -> float | None:  # type: ignore[override]
        """A few names that rank each other's spellings all come first, under any fair model.

        So the training names' spellings join the candidates, and each name counts by its lead.
        """
        # A subclass may pick its epoch in a way of its own.
        by_mrr = self.dev_metric == "mrr" and type(self).evaluate is Transliteration.evaluate
        pairs = self._true_pairs(dev)
        names = {pair.a for pair in pairs}
        if not (by_mrr and self.label_kind.is_yes_no and 1 < len(names) < _ENOUGH_NAMES):
            return None
        trained_on, right = self._training_key
        known = {k for name in names for k in right.get(name, ())}  # which are no wrong answers
        others = [spelt for k, spelt in enumerate(trained_on) if k not in known]
        spellings = [self.fold(row.x.b) for row in dev] + others[: _ENOUGH_NAMES - len(names)]
        candidates, gold = _answer_key(pairs, spellings)
        rows = score.score_rows(gold, candidates)
        return float(np.mean(list(map(smooth_hit, rows, gold.values()))))

    def state(self) -> dict[str, Any]:
        return {
            "negatives": self.negatives,
            "hard_share": self.hard_share,
            "any_order": self.any_order,
            "match_words": self.match_words,
            "folding": self.folding,
            "sounds": self._sounds,
            "longest": self._longest,
            "lengths": self._lengths._asdict(),
            "full_names": asdict(self.full_names),
            "entries": self._entries,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.negatives, self.hard_share = state["negatives"], state["hard_share"]
        self._use_settings(state["sounds"], tuple(state["longest"]))
        self._lengths = TrainedLengths(**state["lengths"])
        self.full_names = FullNames(**state["full_names"])
        self.any_order, self.match_words = state["any_order"], state["match_words"]
        self.folding, saved = state["folding"], state["entries"].items()
        self._use({block: [templates.Entry(*entry) for entry in rows] for block, rows in saved})

    def _use_settings(self, sounds: bool, longest: segments.Lengths) -> None:
        self._sounds, self._longest = sounds, longest
        if self.heuristic == self._usual_heuristic:  # a subclass may have its own
            self.heuristic = self._usual_heuristic = templates.heuristic_for(longest, sounds=sounds)

    def _space(self, n: int, m: int) -> Space:
        if self._longest == segments.LETTERS:
            return monotone_alignment(n, m)
        return segment_alignment(n, m, *self._longest)

    def _true_pairs(self, rows: Sequence[Row]) -> list[Pair]:
        return [Pair(*map(self.fold, row.x)) for row in rows if row.label is not False]

    def _use(self, entries: dict[str, list[templates.Entry]]) -> None:
        self._entries = entries
        match = entries["match"]
        of_a = [(e.view_a, e.key_a) for e in match + entries["delete_a"]]
        of_b = [(e.view_b, e.key_b) for e in match]
        of_b += [(e.view_a, e.key_a) for e in entries["delete_b"]]
        a, b = map(Alphabet, (of_a, of_b), (self.fold, self.fold), self._longest)
        self._a, self._b = a, b
        sides = {"match": (a, b), "delete_a": (a, b), "delete_b": (b, a)}
        value = 1 if self._sounds else templates.LETTER_VALUE_WITHOUT_SOUNDS
        self._tables = {
            block: FeatureTable(entries[block], *sides[block], value) for block in sides
        }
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
