"""Losses on the structure itself, for gold structures, partial ones, or true scores.

Each takes a layer, the scores and spaces that the layer takes, and a target, and gives a (batch,)
loss. A target is by block and padded, as `Solution.h` is, or one flat tensor.
"""

from math import inf

import numpy as np
import torch
from torch import Tensor

from lclr_torch.errors import InfeasibleError, LCLRError
from lclr_torch.nn.checks import is_number
from lclr_torch.nn.func_transforms import uncompiled, with_values
from lclr_torch.nn.known_gradient import with_gradient
from lclr_torch.nn.known_parts import KnownParts, Parts, known_parts
from lclr_torch.nn.layer import ILPLayer, check_layer
from lclr_torch.nn.layout import Layout, Scores, Spaces, as_tensors, tensors_of
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.sums import log_sum
from lclr_torch.nn.transfers import as_float64
from lclr_torch.solvers.checks import check_scores
from lclr_torch.solvers.masks import are_ordinary, shrunk, totals
from lclr_torch.solvers.outcome import Argmax, Route
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.narrowing import fixing
from lclr_torch.support.jit import compiled

_GOLD, _TRUE = "gold parts", "true scores"
_NO_GOLD = "the gold structure is not in its space, or has a forbidden part"
_NONE_ALLOWED = "no structure of its space has only allowed parts"


@uncompiled
def structured_hinge(layer: ILPLayer, scores: Scores, spaces: Spaces, target: Parts) -> Tensor:
    """max_h [scores · h + Hamming(h, gold)] − scores · gold: the structural SVM's loss.

    A block that the gold leaves out is unknown. Hamming then counts the given blocks, and the gold
    is its best completion.
    """
    layout = _layout_for(layer, scores, spaces)
    layout.spaces.check_boolean("structured_hinge")
    gold = known_parts(target, layout.spaces, _GOLD)
    flat, costs = layout.values(scores), 1.0 * gold.zeros - gold.ones
    completed = _completion(layer, flat, layout.spaces, gold)
    _, lead, gradient = _hinge(layer, flat, layout, costs, completed)
    return _attached(lead, gradient, scores, layout)


@uncompiled
def loss_augmented(
    layer: ILPLayer,
    scores: Scores,
    layout: Layout,
    costs: np.ndarray,
    target: np.ndarray | None = None,
) -> Solution:
    """The rival, argmax_h (scores + costs) · h. Its value is the hinge: its lead over the target.

    Args:
        costs: (parts,) what choosing each part adds to the distance from the target.
        target: bool (parts,). By default it has no part, and so scores zero.
    """
    target = np.zeros(layout.spaces.n_parts, bool) if target is None else target
    rival, lead, gradient = _hinge(layer, layout.values(scores), layout, costs, target)
    value = _attached(np.where(rival.found, lead, -inf), gradient, scores, layout)
    optimal = torch.from_numpy(rival.routes != Route.UNPROVEN.value).to(layout.device)
    return Solution(value, optimal, torch.from_numpy(rival.h), layout)


@uncompiled
def conditional_log_loss(layer: ILPLayer, scores: Scores, spaces: Spaces, target: Parts) -> Tensor:
    """log Z − scores · gold = −log P(gold): the loss of a conditional random field.

    A block that the gold leaves out is unknown, and its values are summed over.
    """
    layout = _layout_for(layer, scores, spaces)
    gold = known_parts(target, layout.spaces, _GOLD)
    log_p = log_sum(layout.flatten(scores), layout.spaces).log_mass(gold.zeros, gold.ones)
    _check_found(with_values(as_float64, log_p) > -inf, _NO_GOLD)
    return layout.cast(-log_p)


@uncompiled
def marginal_log_loss(
    layer: ILPLayer, scores: Scores, spaces: Spaces, target: Parts, temperature: float = 1.0
) -> Tensor:
    """−T · log P(h has only allowed parts), at the temperature T.

    At T = 0 it is the lead of the best structure over the best allowed one. That has no margin, so
    scores of zero minimise it.

    Args:
        target: boolean masks of the allowed parts. A block that is left out is free.
    """
    layout = _layout_for(layer, scores, spaces)
    batch, forbidden = layout.spaces, known_parts(target, layout.spaces, "allowed parts").zeros
    if is_number(temperature) and temperature == 0:
        flat = layout.values(scores)
        best = layer.solve(batch, flat)
        allowed = layer.solve(batch, np.where(forbidden, -inf, flat), strict=False)
        _check_solved(allowed, _NONE_ALLOWED)
        return _attached(*_lead(flat, best.h, allowed.h, batch.offsets, 1.0), scores, layout)
    log_p = log_sum(layout.flatten(scores), batch, temperature=temperature).log_mass(forbidden)
    _check_found(with_values(as_float64, log_p) > -inf, _NONE_ALLOWED)
    return layout.cast(-temperature * log_p)


@uncompiled
def spo_plus(layer: ILPLayer, scores: Scores, spaces: Spaces, target: Parts) -> Tensor:
    """max_h (2s − t) · h − (2s − t) · h*(t), a convex bound on the regret of deciding by s.

    Elmachtoub and Grigas, "Smart 'Predict, then Optimize'", Management Science, 2022. The layer
    maximises, so costs are passed negated. −inf in either s or t forbids the part.

    Args:
        target: the true scores t, which get no gradient.
    """
    layout, target = _layout_for(layer, scores, spaces), as_tensors(target, _TRUE, torch.float64)
    if not tensors_of(target):
        raise LCLRError("the true scores must hold at least one block")
    batch = layout.spaces
    s, t = layout.values(scores), Layout(target, batch, what=_TRUE).values(target)
    both = _contrast_and_truth(s, t)
    found = layer.solve(batch.repeated(2), both.ravel(), [*layout.ids] * 2).h
    lead, gradient = _lead(both[0], found[: len(s)], found[len(s) :], batch.offsets, 2.0)
    return _attached(lead, gradient, scores, layout)


def _hinge(
    layer: ILPLayer, scores: np.ndarray, layout: Layout, costs: np.ndarray, target: np.ndarray
) -> tuple[Argmax, np.ndarray, np.ndarray]:
    """The rival, its lead (scores + costs) · (rival − target), and the gradient of that."""
    near, offsets = scores, layout.spaces.offsets
    if not are_ordinary(scores):  # a huge score would absorb the costs
        check_scores(layout.spaces, scores, layout.ids)
        near = shrunk(scores, offsets)
    rival = layer.solve(layout.spaces, augmented := near + costs, layout.ids)
    lead, gradient = _lead(augmented, rival.h, target, offsets, 1.0)
    if near is not scores:
        lead += _lead(scores - np.nan_to_num(near), rival.h, target, offsets, 1.0)[0]
    return rival, lead, gradient


@compiled
def _contrast_and_truth(s: np.ndarray, t: np.ndarray) -> np.ndarray:
    """(2, parts): s − t/2, which masks cannot overflow, and t. Both forbid what either does."""
    both = np.empty((2, len(s)))
    for part in range(len(s)):
        if s[part] + t[part] == -np.inf and min(s[part], t[part]) == -np.inf:
            both[0, part] = both[1, part] = -np.inf
        else:  # what is no score at all reaches the solver, which names it
            both[0, part], both[1, part] = s[part] - t[part] / 2, t[part]
    return both


@compiled
def _lead(
    scores: np.ndarray, h: np.ndarray, other: np.ndarray, offsets: np.ndarray, factor: float
) -> tuple[np.ndarray, np.ndarray]:
    """factor · scores · (h − other), and its gradient. What both have cancels, however large."""
    lead, gradient = np.zeros(len(offsets) - 1), np.zeros(len(scores))
    for example in range(len(lead)):
        for part in range(offsets[example], offsets[example + 1]):
            if h[part] != other[part]:
                gradient[part] = factor * h[part] - factor * other[part]
                lead[example] += gradient[part] * scores[part]
    return lead, gradient


def _completion(
    layer: ILPLayer, scores: np.ndarray, spaces: SpaceBatch, gold: KnownParts
) -> np.ndarray:
    """The best structures that agree with the gold.

    Forbidding the gold's zeros and rewarding its ones nearly always finds them. Only an example
    whose answer then lacks a one needs a space of its own.
    """
    steered = np.where(gold.zeros | (scores == -inf), -inf, np.where(gold.ones, 1.0, scores))
    best = layer.solve(spaces, steered, strict=False)
    lacking = totals(gold.ones.astype(np.float64), ~best.h, spaces.offsets)
    if again := (best.found & (lacking > 0)).nonzero()[0].tolist():
        ones, steering, h = map(spaces.split, (gold.ones, steered, best.h))
        narrowed = SpaceBatch(
            fixing(spaces[k], np.flatnonzero(ones[k]).tolist(), ()) for k in again
        )
        second = layer.solve(
            narrowed, np.concatenate([steering[k] for k in again]), again, strict=False
        )
        best.found[again], best.routes[again] = second.found, second.routes
        for k, completed in zip(again, narrowed.split(second.h), strict=True):
            h[k][:] = completed
    _check_solved(best, _NO_GOLD)
    return best.h


def _layout_for(layer: ILPLayer, scores: Scores, spaces: Spaces) -> Layout:
    check_layer(layer)
    return Layout.of(scores, spaces)


def _attached(values: np.ndarray, gradient: np.ndarray, scores: Scores, layout: Layout) -> Tensor:
    return with_gradient(torch.from_numpy(values), torch.from_numpy(gradient), scores, layout)


def _check_solved(best: Argmax, reason: str) -> None:
    """A search that was cut short has not shown that the target is at fault."""
    if (cut_short := ~best.found & (best.routes == Route.UNPROVEN)).any():
        raise LCLRError(
            f"example {cut_short.argmax()}: no structure that agrees with the target was found "
            "within time_limit"
        )
    _check_found(best.found, reason)


def _check_found(found: np.ndarray, reason: str) -> None:
    if not found.all():
        raise InfeasibleError(f"example {found.argmin()}: {reason}")
