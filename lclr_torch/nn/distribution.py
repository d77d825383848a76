"""The exact distribution over each example's structures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf, prod
from numbers import Integral

import numpy as np
import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.nn.checks import check_positive, converted, whole_number
from lclr_torch.nn.flattening import flattened, padded_blocks, result_like
from lclr_torch.nn.func_transforms import lazy_property, uncompiled, with_values
from lclr_torch.nn.known_parts import Parts, as_tensors, known_parts
from lclr_torch.nn.padding import pad
from lclr_torch.nn.scores import Scores, padded_shapes
from lclr_torch.nn.sums import Entropy, LogSum, log_sum
from lclr_torch.nn.transfers import as_float64, like
from lclr_torch.solvers.sums import Sums
from lclr_torch.spaces.diagram import MOST_NODES

_LARGEST = torch.finfo(torch.float64).max


class Distribution:
    """P(h) ∝ exp(scores · h / temperature) over each example's space; see `ILPLayer.distribution`.

    Everything is computed in float64 on the CPU, and comes back with the dtype and the device of
    the scores. All but the samples is differentiable in the scores. The distribution keeps a copy
    of them, so editing them afterwards does not change it.

    Attributes:
        log_partition: (batch,) log Σ_h exp(scores · h / temperature).
    """

    def __init__(self, scores: Scores, sums: Sums, temperature: float) -> None:
        check_positive("temperature", temperature)
        if not isinstance(sums.max_nodes, Integral) or not 0 < sums.max_nodes <= MOST_NODES:
            raise LCLRError(
                f"max_nodes must be a whole number from 1 to {MOST_NODES:_}, got {sums.max_nodes!r}"
            )
        self._sums: Sums = sums
        self._shapes: dict[str, tuple[int, ...]] = padded_shapes(scores)
        self._like: Tensor = result_like(scores)
        self._scores: Tensor = _cooled(flattened(scores, sums.spaces), temperature)
        self._log_sum: LogSum = log_sum(sums, self._scores)
        self.log_partition: Tensor = like(self._log_sum.value, self._like)

    @lazy_property
    def marginals(self) -> dict[str, Tensor]:
        """P(part is in h), as a padded (batch, ...) tensor for each block."""
        return padded_blocks(self._log_sum.marginals, self._sums.spaces, self._shapes, self._like)

    @lazy_property
    def entropy(self) -> Tensor:
        """(batch,) in nats."""
        return like(Entropy.apply(self._sums, self._scores), self._like)

    @uncompiled
    def log_prob(self, h: Parts) -> Tensor:
        """(batch,) log P(h), which is −inf outside the space.

        Args:
            h: 0/1 tensors by block, as in `Solution.h`, or with the leading axes of `sample`. A
                block that is left out is unknown, and all its values are summed over.
        """
        h, spaces = as_tensors(h, "parts", torch.float32), self._sums.spaces
        if isinstance(h, Mapping) and h and h.keys() <= spaces.layouts.keys():
            leading = {
                len(own) if own.ndim > len(spaces.padded_shape(name)) else 0
                for name, own in h.items()
            }
            if len(leading) == 1 and (count := leading.pop()):
                draws = ({name: own[k] for name, own in h.items()} for k in range(count))
                return torch.stack(list(map(self.log_prob, draws)))
        known = known_parts(h, spaces, "parts")
        return like(self._log_mass(known.zeros, known.ones), self._like)

    @uncompiled
    def sample(self, count: int | Sequence[int] = ()) -> dict[str, Tensor]:
        """Independent structures, as (count, batch, ...) by block, seeded by torch's generator.

        As in `torch.distributions`, `count` may be a shape, and by default there is no such axis.
        """
        sizes = converted("count", count, np.ravel, "a whole number or a shape").tolist()
        leading = [whole_number("the number of samples", size, 0) for size in sizes]
        spaces, draws = self._sums.spaces, prod(leading)

        def draw(scores: Tensor) -> np.ndarray:
            seed = int(torch.randint(2**62, (), device="cpu"))
            return self._sums.sample(as_float64(scores), draws, seed=seed).ravel()

        h = with_values(draw, self._scores)
        repeated, blocks = spaces.repeated(draws), {}
        for name, layout in repeated.layouts.items():
            _, *shape = self._shapes.get(name) or spaces.padded_shape(name)
            block = torch.from_numpy(pad(h, layout, (len(repeated), *shape)))
            blocks[name] = like(block, self._like).view(*leading, len(spaces), *shape)
        return blocks

    def __repr__(self) -> str:
        spaces = self._sums.spaces
        return f"Distribution(examples={len(spaces)}, blocks={list(spaces.layouts)})"

    def _log_mass(self, forbidden: np.ndarray, required: np.ndarray | None = None) -> Tensor:
        """log P(h has no forbidden part and every required one), in float64 on the CPU."""
        scores = self._scores.masked_fill(torch.from_numpy(forbidden), -inf)
        own = log_sum(replace(self._sums, required=required, strict=False), scores)
        difference = own.minus(self._log_sum)
        # Rounding may leave it above zero. Where it is −inf, no gradient flows.
        return (difference - difference.detach().clamp(min=0)).where(own.ordinary > -inf, -inf)


def _cooled(scores: Tensor, temperature: float) -> Tensor:
    """scores / temperature. A finite score, such as a mask of `finfo.min`, stays finite."""
    if not isinstance(temperature, Tensor) and temperature == 1:
        return scores
    finite = scores.isfinite()
    divisor = torch.as_tensor(temperature, dtype=scores.dtype, device="cpu").reshape(()).clone()
    return (scores.where(finite, 0) / divisor).clamp(-_LARGEST, _LARGEST).where(finite, scores)
