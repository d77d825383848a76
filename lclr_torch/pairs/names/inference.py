"""Using a model on full names: a predictor that wraps the predictor of words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice

import numpy as np

from lclr_torch.data.rows import Row, chunks
from lclr_torch.learning.labels.kind import Record
from lclr_torch.pairs.inference import PairPredictor
from lclr_torch.pairs.names.decomposition import Decomposition
from lclr_torch.pairs.names.orders import Against, best_of_readings
from lclr_torch.pairs.names.task import Transliteration
from lclr_torch.pairs.pair import Pair
from lclr_torch.spaces.batch import starts_of


@dataclass(frozen=True)
class FullNamePredictor(PairPredictor):
    """Matches the words of two names, by the scores that `words` gives to pairs of them."""

    task: Transliteration

    @cached_property
    def words(self) -> PairPredictor:
        return PairPredictor(self.task, self.model, self.spec, self.probabilities)

    def __call__(self, xs: Sequence[Pair]) -> np.ndarray:
        found = list(zip(xs, self.decompositions(xs), strict=True))
        whole = self.words([x for x, parted in found if parted is None])
        if len(whole) == len(xs):
            return whole
        rest = iter(whole)
        return np.array([next(rest) if d is None else d.score for _, d in found], np.float32)

    def decompositions(self, xs: Sequence[Pair]) -> Sequence[Decomposition | None]:
        """None for each pair that the model scores as a whole."""
        if not self.task.matches_words:
            return [None] * len(xs)
        pairs = [Pair(*map(self.task.fold, x)) for x in xs]
        return self.task.full_names.decompositions(pairs, self.words)

    def predict(self, rows: Iterable[Row]) -> Iterator[Record]:
        for some in chunks(rows):
            found = list(zip(some, self.decompositions([row.x for row in some]), strict=True))
            records = self.words.predict(
                replace(row, x=x)
                for row, parted in found
                for x in ([row.x] if parted is None else [piece.x for piece in parted.pieces])
            )
            for row, parted in found:
                if parted is None:
                    yield next(records)
                else:
                    yield self._joined(row, parted, list(islice(records, len(parted.pieces))))

    def _joined(self, row: Row, parted: Decomposition, pieces: Sequence[Record]) -> Record:
        score = np.array(parted.score)
        optimal = all(piece.get("optimal", True) for piece in pieces)
        links = parted.links(piece["alignment"] for piece in pieces)
        record = self._decision(row, score, self.task.label_kind.prediction(score), optimal)
        return record | self._alignment(row.x, list(map(list, links)))


@dataclass(frozen=True)
class NamePredictor(PairPredictor):
    """Takes each pair in its best reading, such as without a title."""

    task: Transliteration

    @cached_property
    def as_written(self) -> FullNamePredictor:
        return FullNamePredictor(self.task, self.model, self.spec, self.probabilities)

    def __call__(self, xs: Sequence[Pair]) -> np.ndarray:
        readings = list(map(self._readings, xs))
        return np.maximum.reduceat(self.as_written(list(chain(*readings))), starts_of(readings))

    def best_readings(self, xs: Sequence[Pair]) -> list[Pair]:
        """A tie goes to the earlier one. With classes, a reading counts by its best."""
        readings = list(map(self._readings, xs))
        contested = [x for of_pair in readings if len(of_pair) > 1 for x in of_pair]
        scores = map(np.max, self.as_written(contested))
        return [
            of_pair[np.argmax([*islice(scores, len(of_pair))]) if len(of_pair) > 1 else 0]
            for of_pair in readings
        ]

    def predict(self, rows: Iterable[Row]) -> Iterator[Record]:
        for some in chunks(rows):
            readings = self.best_readings([row.x for row in some])
            read = [replace(row, x=x) for row, x in zip(some, readings, strict=True)]
            for row, record in zip(some, self.as_written.predict(read), strict=True):
                yield record | row.x.as_record()

    def score_rows(self, queries: Iterable[str], candidates: Sequence[str]) -> Iterator[np.ndarray]:
        """A linear model needs no features for this, and is much faster without them."""
        task, scorers = self.task, self.spec.linear_scorers(self.model)
        if not scorers or task.label_kind.shape or self.model.layer.solver.name == "highs":
            return super().score_rows(queries, candidates)
        against: Against = task.ranker(scorers, self.model).against
        if task.matches_words:
            words = self.as_written.words
            against = partial(task.full_names.against, words_against=against, score=words)

        def readings(name: str) -> list[str]:
            return list(map(task.fold if task.matches_words else str, task.readings(name)))

        return best_of_readings(map(readings, queries), list(map(readings, candidates)), against)

    def _readings(self, x: Pair) -> list[Pair]:
        of_a, of_b = map(self.task.readings, x)
        return [Pair(a, b) for a in of_a for b in of_b]
