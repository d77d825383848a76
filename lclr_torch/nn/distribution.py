"""The distribution over each example's structures."""

from collections.abc import Callable, Sequence
from math import inf, prod
from typing import Self

import numpy as np
import torch
from torch import Tensor

from lclr_torch.diagrams.cache import key_of
from lclr_torch.errors import LCLRError
from lclr_torch.nn.by_example import sum_by_example
from lclr_torch.nn.checks import check_type, converted
from lclr_torch.nn.func_transforms import lazy_property, uncompiled, with_values
from lclr_torch.nn.known_parts import Parts, known_parts
from lclr_torch.nn.layout import Layout, Scores, as_tensors, padded_shapes, tensors_of
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.sums import LogSum
from lclr_torch.nn.transfers import as_float64
from lclr_torch.solvers.sums import EXACT, UNCONVERGED
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.support.checks import whole_number


class Distribution:
    """P(h) ∝ exp(scores · h / temperature) over each example's space; see `ILPLayer.distribution`.

    Everything is computed in float64 on the CPU, and comes back with the dtype and the device of
    the scores. All but `mode` and `sample` is differentiable in the scores. The distribution keeps
    a copy of them, so editing them afterwards does not change it.

    Attributes:
        log_partition: (batch,) log Σ_h exp(scores · h / temperature).
    """

    def __init__(self, log_sum: LogSum, layout: Layout, layer: Callable[..., Solution]) -> None:
        self._log_sum, self._layout, self._layer = log_sum, layout, layer
        self.log_partition: Tensor = layout.cast(log_sum.value)

    @lazy_property
    def exact(self) -> Tensor:
        """(batch,) bool; False only where `approximate=True` led to estimates."""
        return (self._log_sum.accuracy == EXACT).to(self._layout.device)

    @lazy_property
    def converged(self) -> Tensor:
        """(batch,) bool; False only where the estimates are not those of a fixed point."""
        return (self._log_sum.accuracy != UNCONVERGED).to(self._layout.device)

    @lazy_property
    def marginals(self) -> dict[str, Tensor]:
        """P(part is in h), or an integer's mean, as a padded (batch, ...) tensor for each block."""
        return _blocks(self._log_sum.marginals, self._layout)

    @lazy_property
    def mode(self) -> dict[str, Tensor]:
        """The likeliest structure, by block. It is the layer's argmax, and has no gradient."""
        return _blocks(self._best(self._log_sum.scores).parts, self._layout)

    @lazy_property
    def entropy(self) -> Tensor:
        """(batch,) in nats."""
        return self._layout.cast(self._log_sum.entropy())

    @uncompiled
    def log_prob(self, h: Parts) -> Tensor:
        """(batch,) log P(h), which is −inf outside the space.

        For an approximate example it rests on the estimate of log Z, and is cut off at zero.

        Args:
            h: tensors by block, as in `Solution.h`, or with the leading axes of `sample`. A
                block that is left out is unknown, and all its values are summed over.
        """
        h, spaces = as_tensors(h, "parts", torch.float32), self._layout.spaces
        if draws := _draws(h, spaces):
            return torch.stack(list(map(self.log_prob, draws)))
        known = known_parts(h, spaces, "parts")
        return self._layout.cast(self._log_sum.log_mass(known.zeros, known.ones))

    @uncompiled
    def sample(self, count: int | Sequence[int] = ()) -> dict[str, Tensor]:
        """Independent structures, as (count, batch, ...) by block, seeded by torch's generator.

        As in `torch.distributions`, `count` may be a shape, and by default there is no such axis.
        An approximate example has no samples, and raises an error.
        """
        sizes = converted("count", count, np.ravel, "a whole number or a shape").tolist()
        leading = [whole_number("the number of samples", size, 0) for size in sizes]
        draws, shape = prod(leading), (*leading, len(self._layout.spaces))

        def draw(scores: Tensor) -> np.ndarray:
            seed = int(torch.randint(2**62, (), device="cpu"))
            return self._log_sum.sums.sample(as_float64(scores), draws, seed=seed).ravel()

        h = torch.from_numpy(with_values(draw, self._log_sum.scores))
        blocks = _blocks(h, self._layout.repeated(draws))
        return {name: block.unflatten(0, shape) for name, block in blocks.items()}

    @uncompiled
    def rsample(self, count: int | Sequence[int] = ()) -> dict[str, Tensor]:
        """As `sample`, and each sample has the gradient of the marginals.

        This is the estimator SIMPLE (Ahmed, Zeng, Niepert and Van den Broeck, ICLR 2023).
        """
        samples, means = self.sample(count), self.marginals
        return {name: h + (means[name] - means[name].detach()) for name, h in samples.items()}

    @uncompiled
    def condition(self, allowed: Parts) -> "Distribution":
        """The distribution over the structures that use only allowed parts.

        Args:
            allowed: boolean masks by block. A block that is left out is free.
        """
        forbidden = known_parts(allowed, self._layout.spaces, "allowed parts").zeros
        return Distribution(self._log_sum.without(forbidden), self._layout, self._layer)

    @uncompiled
    def kl(self, other: Self) -> Tensor:
        """(batch,) KL(self ‖ other) in nats, for a distribution on the same spaces.

        It is inf, with no gradient, where `other` forbids a structure that this one allows.
        """
        return self._layout.cast(self._kl(other))

    @uncompiled
    def cross_entropy(self, other: Self) -> Tensor:
        """(batch,) −E[log other(h)] under this distribution, which is its entropy plus `kl`."""
        kl = self._kl(other)
        return self._layout.cast((kl + self._log_sum.entropy()).where(kl < inf, inf))

    def _kl(self, other: Self) -> Tensor:
        """The mean of the difference of the scores, less the difference of the log Zs."""
        check_type("other", other, Distribution, "a Distribution")
        p, q = self._log_sum, other._log_sum
        _check_same_spaces(spaces := p.sums.spaces, q.sums.spaces)
        ours, theirs = p.masked_scores(), q.masked_scores()
        in_both = (ours > -inf) & (theirs > -inf)
        gaps = ours.where(in_both, 0) - theirs.where(in_both, 0)
        kl = sum_by_example(p.marginals * gaps, spaces) - p.minus(q)
        kl = kl - kl.detach().clamp(max=0)  # rounding may leave it below zero
        # A marginal may underflow, so an argmax tells whether any structure has such a part.
        if with_values(Tensor.any, only_ours := (ours > -inf) & ~in_both):
            for sign in (1, -1) if spaces.has_integers else (1,):
                marks = (sign * only_ours).double().where(ours > -inf, -inf)
                kl = kl.where(self._best(marks).value <= 0, inf)
        return kl

    def _best(self, flat: Tensor) -> Solution:
        return self._layer(flat.detach(), self._layout.spaces, ids=self._layout.ids)

    def __repr__(self) -> str:
        spaces = self._layout.spaces
        return f"Distribution(examples={len(spaces)}, blocks={list(spaces.layouts)})"


def _check_same_spaces(ours: SpaceBatch, theirs: SpaceBatch) -> None:
    """They may differ in their masks."""
    if len(ours) != len(theirs):
        raise LCLRError(f"one distribution has {len(ours)} examples, and the other {len(theirs)}")
    for a, b in dict.fromkeys(zip(ours, theirs, strict=True)):
        if a is not b and (key_of(a) != key_of(b) or a.alternatives is not None):
            raise LCLRError(f"both distributions need the same spaces, but got {a} and {b}")


def _blocks(flat: Tensor, layout: Layout) -> dict[str, Tensor]:
    return {name: layout.cast(layout.block(flat, name)) for name in layout.spaces.layouts}


def _draws(h: Scores, spaces: SpaceBatch) -> list[dict[str, Tensor]]:
    """h split along an axis that all its blocks have before the batch's; empty if there is none."""
    shapes = padded_shapes(h, spaces.distinct)
    counts = {
        shape[0] if name in spaces.layouts and len(shape) > len(spaces.padded_shape(name)) else 0
        for name, shape in shapes.items()
    }
    if len(counts) != 1 or 0 in counts:
        return []
    return [dict(zip(shapes, draw, strict=True)) for draw in zip(*tensors_of(h), strict=True)]
