"""Names that the framework still imports. They go once it uses `Layout`."""

from typing import Any

from lclr_torch.nn.checks import as_batch, check_ids  # noqa: F401
from lclr_torch.nn.layout import Layout, Scores, padded_shapes, tensors_of  # noqa: F401


def spaces_for(scores: Scores, spaces: Any, ids: Any = None) -> Any:
    return Layout.of(scores, spaces, ids).spaces


def check_shapes(scores: Scores, batch: Any, what: str = "scores") -> None:
    Layout(scores, batch, what=what)
