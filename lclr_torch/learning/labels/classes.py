"""One of several classes: each has its own f(x) and best structure, and the highest f wins."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
from scipy.special import softmax

from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import LabelCells, LabelKind, Record, UnknownLabel, Withheld
from lclr_torch.reporting.metrics import Metrics, class_metrics

log = logging.getLogger(__name__)

Class = str | int
_MOST_CLASSES = 1000  # each costs a solve for every example
_WHOLE_NUMBER = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:[.,]0)?")
_FRACTION = re.compile(r"[+-]?[0-9]*[.,][0-9]+")
_MINUS_ONE = Withheld(
    "-1 marks a missing label, as in GLUE's exports; if it is a class, rename it, "
    "or list it in your task's label_kind"
)


class Classes(LabelKind):
    """Labels that are one of several classes. A loss gets their int64 positions in `classes`.

    Args:
        classes: texts or whole numbers. By default they are those of the training rows, sorted.

    Attributes:
        classes: the classes, in the order of the scores' class axis.
    """

    name = "classes"
    default_loss = "logistic"
    columns = ("label", "class", "category", "relation")

    def __init__(self, classes: Iterable[Class] | None = None) -> None:
        if isinstance(classes, str | int):
            raise LCLRError(f"classes must be a list, such as ['a', 'b'], got {classes!r}")
        self.classes = () if classes is None else tuple(map(_plain, classes))
        self._numbers = {label: number for number, label in enumerate(self.classes)}
        self._by_key = {_key(label): label for label in self.classes}
        if classes is not None and not 2 <= len(self._numbers) == len(self.classes):
            raise LCLRError(f"training needs two or more distinct classes, got {self.classes}")
        if len(self.classes) > _MOST_CLASSES:
            raise LCLRError(f"there can be {_MOST_CLASSES} classes, got {len(self.classes)}")
        self.score_names, self.takes_any_text = self.classes, classes is None
        self._arguments = (self.classes or None,), {}

    def label_of(self, value: Any) -> Class:
        label = _plain(value)
        if not self.classes:
            return label
        if label in self._numbers:
            return self.classes[self._numbers[label]]
        if _key(label) not in self._by_key:
            raise LCLRError(
                f"unknown class {label!r}; the classes that are trained are {list(self.classes)}"
            )
        return self._by_key[_key(label)]

    def read(self, cells: LabelCells) -> list[Any]:
        """A whole number in a file is read as a number, so that it sorts as one."""
        texts, is_open = list(cells.texts), not self.classes
        marks = {k for k, text in enumerate(texts) if _key(text) == -1 and -1 not in self._by_key}
        for position, text in enumerate(texts):
            if is_open and _FRACTION.fullmatch(text) and isinstance(_key(text), str):
                raise UnknownLabel(position, _not_a_class(text))
        known = ["" if k in marks else text for k, text in enumerate(texts)]
        labels = super().read(LabelCells(cells.source, known))
        if is_open:
            labels = [key if isinstance(key := _key(label), int) else label for label in labels]
        return [_MINUS_ONE if k in marks else label for k, label in enumerate(labels)]

    def fitted(self, labels: Sequence[Class]) -> "Classes":
        """Spellings that differ only in letter case are one class, named by the commonest."""
        if self.classes:
            return self
        found: dict[Class, Class] = {}
        for label, count in Counter(labels).most_common():
            if (kept := found.setdefault(_key(label), label)) != label:
                log.warning("the label %r is read as the class %r", label, kept)
            elif count == 1:
                log.warning("only one training row has the class %r; is it a mistake?", label)
        return Classes(sorted(found.values(), key=lambda label: (isinstance(label, str), label)))

    def targets(self, labels: Sequence[Class]) -> np.ndarray:
        return np.array([self._numbers[label] for label in labels], np.int64)

    def prediction(self, score: np.ndarray) -> Class:
        return self.classes[score.argmax()]

    def metrics(self, scores: np.ndarray, labels: Sequence[Class]) -> Metrics:
        return class_metrics(scores.argmax(axis=1), self.targets(labels))

    def record(self, score: np.ndarray, *, probabilities: bool) -> Record:
        record = super().record(score, probabilities=probabilities)
        scores = [value if value > -np.inf else None for value in score.tolist()]
        record["scores"] = dict(zip(self.classes, scores, strict=True))
        if probabilities:
            record["probabilities"] = dict(zip(self.classes, softmax(score).tolist(), strict=True))
        return record

    def __repr__(self) -> str:
        return f"Classes({list(self.classes) or ''})"


def _plain(value: Any) -> Class:
    label = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(label, float) and label.is_integer():
        return int(label)
    if not isinstance(label, str | int):
        raise LCLRError(_not_a_class(label))
    return label


def _key(label: Class) -> Class:
    """Equal for two ways of writing one class. Single letters keep their case."""
    text = normalize("NFKC", str(label)).strip().replace("−", "-")
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return int(whole[1])
    return text.casefold() if len(text) > 1 else text


def _not_a_class(value: Any) -> str:
    return f"a class is a text or a whole number, got {value!r:.40}; grades need labels=graded"
