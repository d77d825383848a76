"""What the layer returns."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.distributions.utils import lazy_property

from lclr_torch.nn import operators
from lclr_torch.nn.flattening import padded
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.transfers import like
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.support.html_grids import CHOSEN

_SHOWN = 4  # examples


class Choice:
    """The chosen parts of a batch, on the CPU, from which tensors are made on demand.

    Args:
        chosen: bool (parts,)
        padded_shapes: of the blocks whose scores came padded.
    """

    def __init__(
        self, chosen: Tensor, spaces: SpaceBatch, padded_shapes: dict[str, tuple[int, ...]]
    ) -> None:
        self.chosen, self.spaces, self.padded_shapes = chosen, spaces, padded_shapes
        self._captured = torch.compiler.is_dynamo_compiling()

    def flat(self, result: Tensor) -> Tensor:
        return _tensor(self.chosen, result)

    def block(self, name: str, result: Tensor) -> Tensor:
        """If the graph broke at the solve, it breaks here too, and so suits any spaces."""
        return _tensor(self._padded(name) if self._captured else self._padded_eagerly(name), result)

    def _padded(self, name: str) -> Tensor:
        shape = self.padded_shapes.get(name, self.spaces.padded_shape(name))
        return operators.pad(self.chosen, operators.handle_of(self.spaces.layouts[name]), shape)

    _padded_eagerly = uncompiled(_padded)


class Mixture(Choice):
    """The parts have differentiable weights, and count as chosen if those are above zero."""

    def __init__(self, h: Tensor, spaces: SpaceBatch, shapes: dict[str, tuple[int, ...]]) -> None:
        super().__init__(h > 0, spaces, shapes)
        self._h = h

    def flat(self, result: Tensor) -> Tensor:
        return like(self._h, result).clone()  # the caller may edit it before `block` is asked for

    @uncompiled
    def block(self, name: str, result: Tensor) -> Tensor:
        return padded(self._h, self.spaces, name, self.padded_shapes.get(name), result)


@dataclass(eq=False, repr=False)  # not frozen, so that Lightning can move it
class Solution:
    """The best structure of each example in a batch, and its score.

    Attributes:
        value: (batch,) differentiable score of the structure. From a model with classes it is
            (batch, classes), and the structure is that of the class that scores highest.
        optimal: (batch,) bool; False only where a limit on time or steps stopped the proof.
    """

    value: Tensor
    optimal: Tensor
    choice: Choice

    @lazy_property
    def h(self) -> dict[str, Tensor]:
        """Each block as a padded (batch, ...) tensor of 0 and 1, in the dtype of the scores."""
        return {name: self.choice.block(name, self.value) for name in self.choice.spaces.layouts}

    @lazy_property
    def flat(self) -> Tensor:
        """(parts,) 0 and 1, by example, then block as declared, then row-major."""
        return self.choice.flat(self.value)

    @lazy_property
    def offsets(self) -> Tensor:
        """(batch + 1,): example k is `flat[offsets[k] : offsets[k + 1]]`."""
        return torch.from_numpy(self.choice.spaces.offsets).to(self.value.device, copy=True)

    def __repr__(self) -> str:
        values = ", ".join(f"{value.max():.4g}" for value in self.value[:_SHOWN].detach())
        values += f", … {len(self.value)} in all" * (len(self.value) > _SHOWN)
        chosen = ", ".join(f"{name}: {int(h.count_nonzero())}" for name, h in self.h.items())
        unproven = int((~self.optimal).sum())
        proof = f"{unproven} unproven" if unproven else "proven"
        return f"{type(self).__name__}(value=[{values}], {proof}, chosen parts: {{{chosen}}})"

    def _repr_html_(self) -> str:
        spaces, pictures = self.choice.spaces, []
        for k, space in enumerate(spaces[:_SHOWN]):
            caption = f"example {k} of {len(spaces)}: value {self.value[k].max().item():.4g}"
            h = self.choice.chosen.numpy()[spaces.offsets[k] : spaces.offsets[k + 1]]
            pictures.append(space.draw(caption + ", unproven" * (not self.optimal[k]), h, CHOSEN))
        return "".join(pictures)


def _tensor(bits: Tensor, result: Tensor) -> Tensor:
    return bits.to(result.device).to(result.dtype)
