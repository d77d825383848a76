"""What the models over a task's named features share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from lclr_torch.learning.examples import Batch
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.spec import Column, ModelSpec, Setup, Start, Terms
from lclr_torch.learning.models.weights import BIAS, FIXED, GLOBAL, heuristic_scorer, zero_scorer
from lclr_torch.learning.scorers.linear import LinearScorer, as_sparse
from lclr_torch.learning.task import Task
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.transfers import as_float64

_START_SCALE = 0.01


class FeatureSpec(ModelSpec):
    """A model whose `scorer` is a `LinearScorer` over the task's features.

    It starts from two-stage or, if the task has no heuristic, from small seeded weights. A subclass
    writes `around`.

    Attributes:
        default_lr: the learning rate, unless the config has one.
    """

    unused_keys: ClassVar[tuple[str, ...]] = "device", "precision", "trainer.starts"

    @abstractmethod
    def around(self, scorer: LinearScorer, task: Task, layer: ILPLayer) -> LCLR:
        """The module that has this scorer: an `LCLR`, or a subclass with its own `forward`."""

    def build(self, task: Task, layer: ILPLayer) -> LCLR:
        return self.around(zero_scorer(task), task, layer)

    def start(self, setup: Setup) -> Start:
        task, model = setup.task, self.build(setup.task, setup.layer)
        if task.heuristic and task.label_kind.from_score and setup.fit_two_stage:
            two_stage = setup.fit_two_stage()
            model.scorer.load_state_dict(two_stage.scorer.state_dict())
            return Start(model, two_stage)
        u = setup.rng.normal(scale=_START_SCALE, size=model.scorer.u.shape)
        if task.heuristic:
            u += as_float64(heuristic_scorer(task).u)
        u[-1] += setup.neutral_score
        model.scorer.load_state_dict({"u": torch.from_numpy(u)})
        return Start(model)

    @torch.no_grad()
    def finish(self, model: LCLR) -> None:
        """One bias is left, so that the scorer alone gives f(x)."""
        if model.argmax_bias is not None:
            model.scorer.u[-1] += model.argmax_bias
            model.argmax_bias = None

    def terms(
        self, task: Task, model: LCLR, batch: Batch, chosen: Sequence[int], column: Column
    ) -> list[Terms]:
        scorer, space, size = model.scorer, batch.spaces[0], self.size(batch)
        u, terms = as_float64(scorer.u[:, *column]), []
        for position in chosen:
            block, by_feature = space.part(position)[0], {}
            if block in batch.features:
                owner = scorer.owner(block)
                row = as_sparse(batch.features[block])[[position - space.slices[block].start]]
                values = row.data * u[scorer.slices[owner]][row.indices] / size
                by_feature = _by_name([task.features[owner][k] for k in row.indices], values)
            if batch.fixed_scores is not None:
                by_feature[FIXED] = batch.fixed_scores[position].item() / size
            terms.append(by_feature)
        whole = as_float64(batch.global_features[0]) * u[scorer.global_slice]
        return [*terms, _by_name([*task.global_features, BIAS], [*whole, u[-1]])]

    def histograms(self, model: LCLR) -> dict[str, np.ndarray]:
        scorer, u = model.scorer, model.scorer.u.numpy(force=True)
        blocks = {block: u[span] for block, span in scorer.slices.items()}
        return blocks | {GLOBAL: u[scorer.global_slice.start :]}

    def named_weights(self, model: LCLR) -> dict[str, Tensor]:
        return {"weight": model.scorer.u}


def _by_name(names: Iterable[str], values: Iterable[float]) -> Terms:
    """Features that share a name share a column."""
    terms: Terms = {}
    for name, value in zip(names, values, strict=True):
        terms[name] = terms.get(name, 0.0) + value
    return terms
