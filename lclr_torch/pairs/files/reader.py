"""The reader of pairs and of lists of texts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from lclr_torch.data.inputs import named_inputs
from lclr_torch.data.rows import Pair, Row
from lclr_torch.data.sources import is_frame, is_path
from lclr_torch.learning.task import Task
from lclr_torch.pairs.files.parallel import stream_parallel
from lclr_torch.pairs.files.readers import ReadOptions, read_pairs, stream_pairs, stream_texts
from lclr_torch.pairs.task import PairTask
from lclr_torch.runs.reading import Reader


@dataclass(frozen=True, kw_only=True)
class PairReader(Reader):
    """Also reads pairs of texts, which any task may be given in a file or a DataFrame."""

    name: ClassVar[str] = "pairs"

    def rows(self, task: Task, source: Any, *, labelled: bool = False) -> Iterable[Row]:
        if not isinstance(task, PairTask):
            if not (is_path(source) or is_frame(source)):
                return super().rows(task, source, labelled=labelled)
            if rows := named_inputs(source, task.label_kind, self.encoding, self.positive_label):
                return rows
        return stream_pairs(source, self._options(task))

    def input_of(self, task: Task, *fields: Any) -> Any:
        x = fields[0] if len(fields) == 1 else Pair(*fields)
        return read_pairs([x])[0].x if isinstance(task, PairTask) else x

    def texts(self, source: Any) -> Iterable[Row]:
        return stream_texts(source, ReadOptions(encoding=self.encoding))

    def queries(self, task: Task, source: Any) -> Iterable[Row]:
        return stream_pairs(source, replace(self._options(task), needs_b=False))

    def parallel(self, task: Task, source: Any) -> Iterable[Row]:
        return stream_parallel(source, self._options(task))

    def _options(self, task: Task) -> ReadOptions:
        trusted = getattr(task, "numbered_labels", True)
        return ReadOptions(label_kind=task.label_kind, trust_numbers=trusted, **vars(self))
