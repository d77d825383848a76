"""Explaining one input: its best structure, the best under a what-if, and the next best."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import torch

from lclr_torch.discovery import stable_name
from lclr_torch.errors import InfeasibleError, LCLRError
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.model import LCLR
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.runs.attribution import alignment_of, has_alignment, table_of
from lclr_torch.runs.explanation import Explanation
from lclr_torch.runs.inference import Predictor
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.narrowing import fixing, without
from lclr_torch.spaces.space import Space
from lclr_torch.tasks.pairs import PairTask
from lclr_torch.tasks.score import predictions_of
from lclr_torch.tasks.task import Task

Parts = Sequence[Sequence[Any]]


@torch.no_grad()
def explanations(
    predictor: Predictor, x: Any, *, force: Parts = (), forbid: Parts = ()
) -> Iterator[Explanation]:
    """Of x's structures, best first, that have the parts `force` and none of `forbid`.

    With classes, a structure counts by its best class, so the prediction may change on the way.
    """
    task, model = predictor.task, predictor.model
    [x] = predictor.score.best_readings([x])
    batch = model._anchored(task.encode([x]))  # so that a what-if does not narrow the anchor's best
    space, best = batch.spaces[0], model(batch)
    unconstrained, free = best.value.max().item(), None
    if force or forbid:
        _need_structures(predictor)
        on, off = ([_position(task, x, space, part) for part in some] for some in (force, forbid))
        space, free = fixing(space, on, off), unconstrained
        if (narrowed := _solved(model, batch, space)) is None:
            raise InfeasibleError(
                "no allowed structure has what is forced without what is forbidden"
            )
        batch, best = narrowed
    while True:
        yield _explanation(predictor, x, batch, best, free)
        _need_structures(predictor)
        space, free = without(space, as_float64(best.flat) > 0), unconstrained
        if (narrowed := _solved(model, batch, space)) is None:
            return
        batch, best = narrowed


def _explanation(
    predictor: Predictor, x: Any, batch: Batch, best: Solution, free: float | None
) -> Explanation:
    kind, score = predictor.task.label_kind, as_float64(best.value)[0]
    picture = alignment_of(predictor, x, batch, best) if has_alignment(predictor) else best
    table = table_of(predictor, x, batch, best)
    [prediction] = predictions_of(predictor.task, [x], best)
    shown = float(score[kind.deciding(score)])
    return Explanation(shown, prediction, table, free, kind.describe(prediction), picture)


def _solved(model: LCLR, batch: Batch, space: Space) -> tuple[Batch, Solution] | None:
    batch = replace(batch, spaces=SpaceBatch.of([space]))
    try:
        best = model(batch)
    except InfeasibleError:
        return None
    return None if best.value.isneginf().all() else (batch, best)


def _need_structures(predictor: Predictor) -> None:
    if not predictor.spec.has_structure:
        name = stable_name(type(predictor.spec))
        raise LCLRError(f"model={name} has no alignment to force, forbid or list")


def _position(task: Task, x: Any, space: Space, part: Sequence[Any]) -> int:
    """In flat order, of a match (a's token, b's token); for other tasks, of (block, *index)."""
    if isinstance(part, str) or not isinstance(part, Sequence) or not part:
        raise LCLRError(f"force and forbid take a list of tuples, got an item {part!r}")
    block, *index = part
    if isinstance(task, PairTask):
        if len(part) != 2:
            raise LCLRError(f"a match has two ends, each a token or its position, got {part!r}")
        block, index = "match", list(map(partial(_token_number, task), x, part, "ab"))
    try:
        return space.slices[block].start + int(np.ravel_multi_index(index, space.blocks[block]))
    except (KeyError, ValueError, TypeError) as error:
        raise LCLRError(f"{tuple(part)} is no part of {space}; positions count from 0") from error


def _token_number(task: PairTask, text: str, end: Any, side: str) -> int:
    if isinstance(end, Integral):
        return int(end)
    tokens, ways = task.tokens(text), {str(end).casefold(), task.identity(str(end)).casefold()}
    places = [k for k, token in enumerate(tokens) if token.casefold() in ways]
    if len(places) != 1:
        listed = " ".join(f"{token}@{k}" for k, token in enumerate(tokens))
        raise LCLRError(
            f"{side} has the token {end!r} {len(places)} times; give its position, as a number in "
            f"Python and as @N in a command. The tokens are: {listed}"
        )
    return places[0]
