"""Answer sentence selection: does the sentence b answer the question a?"""

from collections.abc import Iterator, Sequence

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.sentences.columns import Feature
from lclr_torch.pairs.sentences.comparison import Comparison
from lclr_torch.pairs.sentences.task import SentenceTask
from lclr_torch.reporting.metrics import Metrics, retrieval_metrics

# The kinds of entity that each question word asks for, as spaCy's English pipelines name them.
_ASKS_FOR = {
    ("who", "whom"): ("PERSON", "ORG"),
    ("where",): ("GPE", "LOC", "FAC"),
    ("when", "year", "date", "day"): ("DATE", "TIME"),
    ("many", "much", "long", "old"): ("CARDINAL", "QUANTITY", "MONEY", "PERCENT", "DATE"),
}


class AnswerSelection(SentenceTask):
    """The question must be covered. Each question's candidates are ranked among themselves."""

    covered = "a"
    dev_metric = "map"

    def whole_features(self, pairs: Comparison) -> Iterator[Feature]:
        yield from super().whole_features(pairs)
        words = pairs.words
        for cues, kinds in _ASKS_FOR.items():
            asked = words.total(words.among(cues))[0] > 0
            offered = words.total(np.isin(words.entities, kinds) & ~pairs.twinned)[1] > 0
            yield Feature(f"{cues[0]}: b has a new {kinds[0]}", asked & offered)
            yield Feature(f"{cues[0]}: b has none", asked & ~offered)
        yield Feature("b defines", words.total(words.among(["be"]) & (words.head < 0))[1] > 0)

    def metrics(self, rows: Sequence[Row], scores: np.ndarray) -> Metrics:
        if not self.label_kind.is_yes_no:
            return super().metrics(rows, scores)
        questions: dict[str, list[int]] = {}
        for number, row in enumerate(rows):
            questions.setdefault(row.x.a, []).append(number)
        labels = np.array([row.label for row in rows])
        lists = [(scores[k], labels[k]) for k in questions.values() if labels[k].any()]
        if not lists:
            raise LCLRError(f"{rows[0].origin} onwards: no question has an answer to rank")
        return retrieval_metrics(lists) | super().metrics(rows, scores)
