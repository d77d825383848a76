"""Explaining one input: its best structure, the best under a what-if, and the next best."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from lclr_torch.data.rows import Row
from lclr_torch.errors import InfeasibleError, LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.gold import gold_of
from lclr_torch.learning.models.weights import BIAS
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.runs.block_grids import grids_of
from lclr_torch.runs.explanation import ANCHOR, WHOLE, Explanation
from lclr_torch.runs.inference import Predictor
from lclr_torch.solvers.k_best import next_best
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.narrowing import fixing
from lclr_torch.spaces.space import Space
from lclr_torch.support.discovery import stable_name

Part = Sequence[Any]  # as a user names it
_Answer = tuple[Batch, Solution]  # the batch holds one input
_REMAINDER = "other terms"
_ROUNDING = 1e-5  # as a share of the terms' sizes


@dataclass(frozen=True)
class Explainer:
    predictor: Predictor
    row: Row = field(default=Row(None))  # whose gold is drawn, if it has any

    def of_row(
        self, row: Row, force: Sequence[Part] = (), forbid: Sequence[Part] = ()
    ) -> Iterator[Explanation]:
        return replace(self, row=row).explanations(row.x, force, forbid)

    @torch.no_grad()
    def explanations(
        self, x: Any, force: Sequence[Part] = (), forbid: Sequence[Part] = ()
    ) -> Iterator[Explanation]:
        """Of x's structures, best first, that have the parts `force` and none of `forbid`.

        With classes, a structure counts by its best class, so the prediction may change on the way.
        """
        task, model = self.predictor.task, self.predictor.model
        batch = model.anchored(task.encode([x]))  # so that a what-if leaves the anchor's best alone
        best, free = model(batch), None
        unconstrained = best.value.max().item()
        if force or forbid:
            (batch, best), free = self._what_if(x, batch, force, forbid), unconstrained
        yield self._explanation(x, batch, best, free)
        self._check_has_structure()
        for answer in next_best(batch.spaces, best.parts.numpy(), partial(self._solved, batch)):
            yield self._explanation(x, *answer, unconstrained)

    def _what_if(
        self, x: Any, batch: Batch, force: Sequence[Part], forbid: Sequence[Part]
    ) -> _Answer:
        self._check_has_structure()
        space = batch.spaces[0]
        for part in force:
            space = self._fixed(x, space, part, chosen=True)
        for part in forbid:
            space = self._fixed(x, space, part, chosen=False)
        if (found := self._solved(batch, SpaceBatch.of([space]))) is None:
            raise InfeasibleError(
                "no allowed structure has what is forced without what is forbidden"
            )
        return found[0]

    def _explanation(self, x: Any, batch: Batch, best: Solution, free: float | None) -> Explanation:
        task, score = self.predictor.task, as_float64(best.value)[0]
        table = _table_of(self.predictor, x, batch, best)
        [label] = self.predictor.labels([x], best)
        shown = float(score[task.label_kind.deciding(score)])
        verdict = task.label_kind.describe(label)
        structure = self._structure(x, batch, best) if self.predictor.spec.has_structure else None
        return Explanation(
            shown, label, table, free, verdict, structure, glossary=dict(task.glossary)
        )

    def _structure(self, x: Any, batch: Batch, best: Solution) -> Any:
        """What the explanation draws."""
        task, space = self.predictor.task, batch.spaces[0]
        [gold] = gold_of(task, [self.row], batch)
        h = space.split(best.parts.numpy() != 0)
        return grids_of(task, x, h, {} if gold is None else gold.arrays(space))

    def _fixed(self, x: Any, space: Space, part: Part, *, chosen: bool) -> Space:
        """The structures that have the part (block, *index), or those that lack it."""
        block, *index = part
        try:
            within_block = int(np.ravel_multi_index(index, space.blocks[block]))
        except (KeyError, ValueError, TypeError) as error:
            raise LCLRError(f"{part} is no part of {space}; positions count from 0") from error
        place = space.slices[block].start + within_block
        return fixing(space, [place], []) if chosen else fixing(space, [], [place])

    def _solved(self, batch: Batch, spaces: SpaceBatch) -> tuple[_Answer, np.ndarray] | None:
        batch = replace(batch, spaces=spaces)
        try:
            best = self.predictor.model(batch)
        except InfeasibleError:
            return None
        return None if best.value.isneginf().all() else ((batch, best), best.parts.numpy())

    def _check_has_structure(self) -> None:
        if not (spec := self.predictor.spec).has_structure:
            name = stable_name(type(spec))
            raise LCLRError(f"model={name} has no structure to force, forbid or list")


@torch.no_grad()
def _table_of(predictor: Predictor, x: Any, batch: Batch, best: Solution) -> pd.DataFrame:
    """Chosen parts × features, whose cells sum to f(x); with classes, to the winner's."""
    task, score = predictor.task, as_float64(best.value)[0]
    chosen, column = best.flat.nonzero()[:, 0].tolist(), task.label_kind.deciding(score)
    names = [task.part_name(x, *batch.spaces[0].part(position)) for position in chosen]
    if np.isneginf(score[column]):
        terms = [{"no structure meets the constraints": -np.inf}]
    else:
        terms = predictor.spec.terms(task, predictor.model, batch, chosen, column)
        if (bias := predictor.model.argmax_bias) is not None:
            terms[-1][BIAS] = terms[-1].get(BIAS, 0.0) + bias[column].item()
        if (anchor := predictor.model.anchored(batch).anchor) is not None:
            lost = anchor.scores[chosen].sum() - anchor.best[0]
            names.append(f"({ANCHOR})")
            terms.insert(-1, {ANCHOR: lost.item() / batch.size.item()})
        # A user's module may compute more than its spec takes apart.
        cells = np.array([term for of_part in terms for term in of_part.values()])
        if abs(remainder := score[column] - cells.sum()) > _ROUNDING * (1 + abs(cells).sum()):
            terms[-1][_REMAINDER] = remainder
    return pd.DataFrame(terms, index=pd.Index([*names, WHOLE], name="part")).fillna(0.0)
