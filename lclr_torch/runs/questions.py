"""Asking a model about one input: why, what if, and what else."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import torch

from lclr_torch.errors import InfeasibleError, LCLRError
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.model import LCLR
from lclr_torch.nn.neural import Classifier
from lclr_torch.nn.solution import Solution
from lclr_torch.runs.attribution import alignment_of, table_of
from lclr_torch.runs.explanation import Explanation
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.narrowing import fixing, without
from lclr_torch.spaces.space import Space
from lclr_torch.tasks.pairs import PairTask
from lclr_torch.tasks.task import Score, Task

Parts = Sequence[Sequence[Any]]


@torch.no_grad()
def explanations(
    task: Task, model: LCLR, x: Any, *, force: Parts = (), forbid: Parts = ()
) -> Iterator[Explanation]:
    """Of x's structures, best first, that have the parts `force` and none of `forbid`."""
    [x] = Score(task, model).best_readings([x])
    batch = task.encode([x])
    space, best = batch.spaces[0], model(batch)
    free = None
    if force or forbid:
        _need_structures(model)
        on, off = ([_position(task, x, space, part) for part in some] for some in (force, forbid))
        space, free = fixing(space, on, off), best.value.item()
        if (narrowed := _solved(model, batch, space)) is None:
            raise InfeasibleError(
                "no allowed structure has what is forced without what is forbidden"
            )
        batch, best = narrowed
    while True:
        pictured = isinstance(task, PairTask) and not isinstance(model, Classifier)
        picture = alignment_of(task, model, x, batch) if pictured else best  # type: ignore[arg-type]
        yield Explanation(best.value.item(), table_of(task, model, x, batch, best), free, picture)
        _need_structures(model)
        space = without(space, best.flat.numpy(force=True) > 0)
        free = best.value.item() if free is None else free
        if (narrowed := _solved(model, batch, space)) is None:
            return
        batch, best = narrowed


def _solved(model: LCLR, batch: Batch, space: Space) -> tuple[Batch, Solution] | None:
    batch = replace(batch, spaces=SpaceBatch.of([space]))
    try:
        best = model(batch)
    except InfeasibleError:
        return None
    return None if best.value.isneginf() else (batch, best)


def _need_structures(model: LCLR) -> None:
    if isinstance(model, Classifier):
        raise LCLRError("model=classifier has no alignment to force, forbid or list")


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
