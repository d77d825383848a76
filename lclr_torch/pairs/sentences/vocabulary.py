"""What the features need to know of the training texts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from lclr_torch.pairs.text.parses import Parse

_FEWEST_USES = 5  # of a tag, a label or an entity type that gets features of its own
_COMMON_WORDS = 300


@dataclass(frozen=True)
class Vocabulary:
    """Holds JSON values only, since it is saved with the model."""

    tags: list[str]
    labels: list[str]
    entities: list[str]
    common: list[str]
    texts_with: dict[str, int]  # for each lemma that more than one text has
    n_texts: int

    @classmethod
    def of(cls, parses: Sequence[Parse]) -> "Vocabulary":
        counts = Counter(lemma for parse in parses for lemma in sorted(set(parse.lemmas)))
        repeated = {lemma: count for lemma, count in counts.most_common() if count > 1}
        return cls(
            tags=_usual(parse.tags for parse in parses),
            labels=_usual(parse.labels for parse in parses),
            entities=_usual(parse.entities for parse in parses),
            common=[w for w, count in counts.most_common(_COMMON_WORDS) if count >= _FEWEST_USES],
            texts_with=repeated,
            n_texts=len(parses),
        )

    def rarity(self, lemmas: Iterable[str]) -> np.ndarray:
        """Inverse document frequency: near 0 for a lemma of every text, and 1 for an unseen one."""
        counts = np.array([self.texts_with.get(lemma, 1) for lemma in lemmas])
        return 1 - np.log(counts) / log(self.n_texts + 1)


def _usual(columns: Iterable[np.ndarray]) -> list[str]:
    counts = Counter(value for column in columns for value in column if value)
    return sorted(value for value, count in counts.items() if count >= _FEWEST_USES)
