"""The neural baseline: the same encoder under a plain head, with no alignment."""

from dataclasses import dataclass
from math import prod
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.spec import TEMPERATURE_KEYS
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.learning.task import Task
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.layout import Layout
from lclr_torch.nn.solution import Solution
from lclr_torch.pairs.networks.encoder import PairEncoder
from lclr_torch.pairs.networks.pretrained import PretrainedSpec


@dataclass(frozen=True, kw_only=True)
class ClassifierSpec(PretrainedSpec):
    pooling: str = "mean"

    name = "classifier"
    title: ClassVar = "classifier"
    has_structure: ClassVar = False
    unused_keys: ClassVar = (*PretrainedSpec.unused_keys, *TEMPERATURE_KEYS, "solver", "task.edges")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pooling not in ("first", "mean"):
            raise LCLRError(f"model.pooling must be first or mean, got {self.pooling!r}")

    def task_for(self, task: Task) -> Task:
        sentences: Any = super().task_for(task)
        if sentences.has_constraints:
            raise UnsupportedError(
                "model=classifier aligns nothing, so task.constraints cannot bind"
            )
        return sentences

    def around(self, encoder: PairEncoder, rest: LinearScorer, task: Any, layer: ILPLayer) -> LCLR:
        return Classifier(PooledScorer(encoder, rest, pooling=self.pooling), layer)


class PooledScorer(nn.Module):
    """f(x) as a linear function of the first token's vector, or of the mean of all."""

    def __init__(self, encoder: PairEncoder, rest: LinearScorer, *, pooling: str) -> None:
        super().__init__()
        self.encoder, self.rest, self.pooling = encoder, rest, pooling
        self.head = nn.Linear(encoder.width, prod(rest.u.shape[1:]), bias=False)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        encoded = self.encoder(batch)
        sequences = encoded.pieces.split(encoded.lengths)
        pooled = [each[0] if self.pooling == "first" else each.mean(dim=0) for each in sequences]
        scores, bias = self.rest(batch)
        return scores, self.head(torch.stack(pooled)).squeeze(1) + bias


class Classifier(LCLR[PooledScorer]):
    """Its h is empty, and no ILP is solved."""

    def forward(self, batch: Batch) -> Solution:
        _, value = self.scorer(batch)
        nothing = torch.zeros(batch.spaces.n_parts, dtype=torch.bool)
        optimal = value.new_ones(len(batch), dtype=torch.bool)
        return Solution(value, optimal, nothing, Layout(nothing, batch.spaces))
