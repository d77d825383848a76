"""The LCLR model."""

from dataclasses import replace
from typing import Generic, TypeVar

from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn.classes import count_classes, for_classes, solve_classes, winners
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.scores import Scores
from lclr_torch.nn.solution import Solution

Scorer = TypeVar("Scorer", bound=nn.Module)


class LCLR(nn.Module, Generic[Scorer]):
    """f(x) = max over h in H(x) of scores · h / size + offset. The answer is yes if f(x) ≥ 0.

    Chang, Goldwasser, Roth and Srikumar, "Discriminative Learning over Constrained Latent
    Representations", NAACL 2010. The objective is not convex, so the start matters.

    Args:
        scorer: any module from a `Batch` to (scores, offsets), or to scores alone: part scores in
            a form that `ILPLayer` takes, and a number for each example. For labels of several
            classes, both have a class axis after their first.
        layer: by default `ILPLayer()`.
    """

    def __init__(self, scorer: Scorer, layer: ILPLayer | None = None) -> None:
        super().__init__()
        self.scorer = scorer
        self.layer = ILPLayer() if layer is None else layer

    def forward(self, batch: Batch) -> Solution:
        """The best structures, with f(x) as their value. With classes they are the winner's."""
        scores, offsets = self.part_scores(batch)
        if classes := count_classes(scores, batch.spaces):
            solved = solve_classes(self.layer, scores, batch.spaces, batch.ids, classes)
            totals = solved.value.view(classes, len(batch)).T
            return winners(solved, _value(totals, batch, offsets), batch.spaces)
        best = self.layer(scores, batch.spaces, ids=batch.ids)
        return replace(best, value=_value(best.value, batch, offsets))

    def part_scores(self, batch: Batch) -> tuple[Scores, Tensor | float]:
        """The scorer's output, with offsets of zero if it gives none."""
        output = self.scorer(batch)
        return (output[0], output[1]) if isinstance(output, tuple | list) else (output, 0.0)


def _value(totals: Tensor, batch: Batch, offsets: Tensor | float) -> Tensor:
    shape = getattr(offsets, "shape", ())
    sizes = zip(reversed(shape), reversed(totals.shape), strict=False)
    if len(shape) > totals.ndim or any(size not in (1, wanted) for size, wanted in sizes):
        raise LCLRError(
            f"the scorer's offsets need the shape {tuple(totals.shape)}, got {tuple(shape)}"
        )
    return totals / for_classes(batch.size, totals) + offsets
