"""Explaining one input: its best structure, the best under a what-if, and the next best."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat
from numbers import Integral
from typing import Any

import numpy as np
import torch

from lclr_torch.data.rows import Pair
from lclr_torch.errors import InfeasibleError, LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.score import predictions_of
from lclr_torch.learning.task import Task
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.pairs.matches import Link
from lclr_torch.pairs.names.pieces import can_hold, combined, within
from lclr_torch.pairs.task import PairTask
from lclr_torch.runs.attribution import alignment_of, table_of
from lclr_torch.runs.explanation import Explanation
from lclr_torch.runs.inference import Predictor
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.narrowing import fixing, without
from lclr_torch.spaces.space import Space
from lclr_torch.support.discovery import stable_name

Parts = Sequence[Sequence[Any]]


def explanations(
    predictor: Predictor, x: Any, *, force: Parts = (), forbid: Parts = ()
) -> Iterator[Explanation]:
    """Of x's structures, best first, that have the parts `force` and none of `forbid`.

    With classes, a structure counts by its best class, so the prediction may change on the way.
    """
    task = predictor.task
    [x] = predictor.score.best_readings([x])
    [parted] = task._decompositions([x], predictor.score)
    if not isinstance(task, PairTask) or parted is None:
        return _of_whole(predictor, x, force, forbid)
    on, off = ([_link(task, x, part) for part in some] for some in (force, forbid))
    if not can_hold(parted, on, off):
        whole = _of_whole(predictor, x, on, off)
        return (replace(explanation, free_score=parted.score) for explanation in whole)
    each = [_of_whole(predictor, p.x, within(p, on), within(p, off)) for p in parted.pieces]
    return combined(task, x, parted, each, narrowed=bool(on or off))


@torch.no_grad()
def _of_whole(predictor: Predictor, x: Any, force: Parts, forbid: Parts) -> Iterator[Explanation]:
    task, model = predictor.task, predictor.model
    batch = model.anchored(task.encode([x]))  # so that a what-if does not narrow the anchor's best
    space, best = batch.spaces[0], model(batch)
    unconstrained, free = best.value.max().item(), None
    if force or forbid:
        _need_structures(predictor)
        for part, chosen in [*zip(force, repeat(True)), *zip(forbid, repeat(False))]:
            space, free = _fixed(task, x, space, part, chosen=chosen), unconstrained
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
    table = table_of(predictor, x, batch, best)
    picture = alignment_of(predictor, x, batch, best, table) if predictor.has_alignment else best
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


def _fixed(task: Task, x: Any, space: Space, part: Sequence[Any], *, chosen: bool) -> Space:
    """A part is a match (a's token, b's token); for other tasks, it is (block, *index)."""
    if isinstance(task, PairTask):
        return task._matches.fixed(space, _link(task, x, part), linked=chosen)
    block, *index = _as_tuple(part)
    try:
        place = space.slices[block].start + int(np.ravel_multi_index(index, space.blocks[block]))
    except (KeyError, ValueError, TypeError) as error:
        raise LCLRError(f"{tuple(part)} is no part of {space}; positions count from 0") from error
    return fixing(space, [place], []) if chosen else fixing(space, [], [place])


def _link(task: PairTask, x: Pair, part: Sequence[Any]) -> Link:
    if len(_as_tuple(part)) != 2:
        raise LCLRError(f"a match has two ends, each a token or its position, got {part!r}")
    (i, j), (n, m) = map(partial(_token_number, task), x, part, "ab"), map(len, map(task.tokens, x))
    if not (0 <= i < n and 0 <= j < m):
        raise LCLRError(
            f"{tuple(part)} is no part of texts with {n} and {m} tokens; positions count from 0"
        )
    return i, j


def _as_tuple(part: Any) -> tuple:
    if isinstance(part, str) or not isinstance(part, Sequence) or not part:
        raise LCLRError(f"force and forbid take a list of tuples, got an item {part!r}")
    return tuple(part)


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
