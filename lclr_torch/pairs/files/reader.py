"""The reader of pairs and of lists of texts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar

from lclr_torch.data.fields import role_columns
from lclr_torch.data.formats import keeps_types
from lclr_torch.data.rows import Row
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.learning.task import Task
from lclr_torch.pairs.files.lists import read_texts
from lclr_torch.pairs.files.own_tasks import roles_if_pairs
from lclr_torch.pairs.files.pairs import read_pairs
from lclr_torch.pairs.files.parallel import read_parallel
from lclr_torch.pairs.pair import NamedPair, Pair
from lclr_torch.pairs.task import PairTask
from lclr_torch.runs.reading import Reader


@dataclass(frozen=True, kw_only=True)
class PairReader(Reader):
    """Also reads pairs of texts, which any task may be given in a file or a DataFrame."""

    name: ClassVar[str] = "pairs"

    def rows(self, task: Task, source: Any, *, labelled: bool = False) -> Iterable[Row]:
        if isinstance(task, PairTask):
            return self._pairs(task, source, needs_b=True)
        return super().rows(task, source, labelled=labelled)

    def rows_of_table(self, task: Task, source: Any) -> Iterable[Row]:
        table = cache(partial(self.table, source))
        has_x = keeps_types(source) and "x" in role_columns(table().keys, self.fields)
        if has_x or not (roles := roles_if_pairs(task, source, self, table)):
            return self.rows_with_fields(table(), task.label_kind)
        names = [roles.header[roles.columns[side]] if roles.header else side for side in "ab"]
        pairs = self._pairs(task, source, needs_b=True)
        return [replace(row, x=NamedPair.of(row.x, names)) for row in pairs]

    def row_of(self, task: Task, *given: Any) -> Row:
        x = given[0] if len(given) == 1 else Pair(*given)
        if not isinstance(task, PairTask):
            return super().row_of(task, x)
        [row] = read_pairs([x], Reader(), YES_NO)
        return Row(row.x, origin="the input")

    def for_inputs_like(self, rows: Sequence[Row]) -> Reader:
        """If they are dicts, no table is taken for pairs."""
        reader = super().for_inputs_like(rows)
        return Reader(**vars(reader)) if isinstance(rows[0].x, Mapping) else reader

    def texts(self, source: Any, column: str | None = None) -> Iterable[Row]:
        """Rows that each hold one text."""
        return read_texts(source, self, column)

    def queries(self, task: Task, source: Any) -> Iterable[Row]:
        """Pairs of a query and its match, which is empty if there is none."""
        return self._pairs(task, source, needs_b=False)

    def parallel(self, task: Task, source: Any) -> Iterable[Row]:
        """Unlabelled pairs, whose words are those between spaces."""
        return read_parallel(source, self, task.label_kind)

    def _pairs(self, task: Task, source: Any, *, needs_b: bool) -> Iterable[Row]:
        trusted = not isinstance(task, PairTask) or task.numbered_labels
        return read_pairs(source, self, task.label_kind, trust_numbers=trusted, needs_b=needs_b)
