"""The reader of pairs and of lists of texts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from lclr_torch.data.rows import Row
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.learning.task import Task
from lclr_torch.pairs.files.lists import read_texts
from lclr_torch.pairs.files.pairs import read_pairs
from lclr_torch.pairs.files.parallel import read_parallel
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.task import PairTask
from lclr_torch.runs.reading import Reader


@dataclass(frozen=True, kw_only=True)
class PairReader(Reader):
    """Also reads pairs of texts, which any task may be given in a file or a DataFrame."""

    name: ClassVar[str] = "pairs"

    def rows(self, task: Task, source: Any, *, labelled: bool = False) -> Iterable[Row]:
        if isinstance(task, PairTask):
            return self.rows_without_x(task, source)
        return super().rows(task, source, labelled=labelled)

    def rows_without_x(self, task: Task, source: Any) -> Iterable[Row]:
        return self._pairs(task, source, needs_b=True)

    def input_of(self, task: Task, *fields: Any) -> Any:
        x = fields[0] if len(fields) == 1 else Pair(*fields)
        if isinstance(task, PairTask):
            [row] = read_pairs([x], Reader(), YES_NO)
            return row.x
        return x

    def texts(self, source: Any) -> Iterable[Row]:
        """Rows that each hold one text."""
        return read_texts(source, self)

    def queries(self, task: Task, source: Any) -> Iterable[Row]:
        """Pairs of a query and its match, which is empty if there is none."""
        return self._pairs(task, source, needs_b=False)

    def parallel(self, task: Task, source: Any) -> Iterable[Row]:
        """Unlabelled pairs, whose words are those between spaces."""
        return read_parallel(source, self, task.label_kind)

    def _pairs(self, task: Task, source: Any, *, needs_b: bool) -> Iterable[Row]:
        trusted = not isinstance(task, PairTask) or task.numbered_labels
        return read_pairs(source, self, task.label_kind, trust_numbers=trusted, needs_b=needs_b)
