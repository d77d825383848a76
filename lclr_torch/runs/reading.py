"""How a run turns what it is given into rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from lclr_torch.data.inputs import named_inputs, read_inputs
from lclr_torch.data.rows import Row
from lclr_torch.data.sources import is_frame, is_path
from lclr_torch.errors import LCLRError
from lclr_torch.learning.task import Task


@dataclass(frozen=True, kw_only=True)
class Reader:
    """Reads rows for a task over any type. Its fields are what a file cannot say for itself.

    Attributes:
        encoding: needed only for a legacy code page.
        columns: the header names of the input's fields and, if there is one, of the label.
        positive_label: the label that means yes.
        usual_columns: as `columns`, but a file may lack them.
    """

    name: ClassVar[str] = "rows"

    encoding: str | None = None
    columns: Sequence[str] | None = None
    positive_label: str | None = None
    usual_columns: Sequence[str] | None = None

    def rows(self, task: Task, source: Any, *, labelled: bool = False) -> Iterable[Row]:
        """The rows of a list, a DataFrame or a file. They may be gone through more than once.

        Args:
            labelled: whether each item of a list is (x, label), and not x alone.
        """
        if not (is_path(source) or is_frame(source)):
            return read_inputs(source, task.label_kind if labelled else None)
        if rows := named_inputs(source, task.label_kind, self.encoding, self.positive_label):
            return rows
        raise LCLRError("expected a DataFrame, JSON or Parquet with the field x")

    def input_of(self, task: Task, *fields: Any) -> Any:
        """The x that is given as one argument, or as an argument for each of its fields."""
        return fields[0] if len(fields) == 1 else fields
