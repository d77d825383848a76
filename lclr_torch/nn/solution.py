"""What the layer returns."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.distributions.utils import lazy_property

from lclr_torch.nn.layout import Layout
from lclr_torch.nn.transfers import like
from lclr_torch.support.html_grids import CHOSEN

_SHOWN = 4  # examples


@dataclass(eq=False, repr=False)  # not frozen, so that Lightning can move it
class Solution:
    """The best structure of each example in a batch, and its score.

    From `SparseMAP`, `PerturbedILP` and `InterpolatedILP`, h has a gradient too. From the first two
    it is a mixture of structures, and lies between 0 and 1.

    Attributes:
        value: (batch,) differentiable score of the structure. From a model with classes it is
            (batch, classes), and the structure is that of the class that scores highest.
        optimal: (batch,) bool; False only where a limit on time or steps stopped the proof.
        parts: (parts,) h on the CPU, as bool or, if it has a gradient or integers, in float64.
    """

    value: Tensor
    optimal: Tensor
    parts: Tensor
    layout: Layout

    @lazy_property
    def h(self) -> dict[str, Tensor]:
        """Each block as a padded (batch, ...) tensor of whole numbers, in the scores' dtype."""
        names = self.layout.spaces.layouts
        return {name: like(self.layout.block(self.parts, name), self.value) for name in names}

    @lazy_property
    def flat(self) -> Tensor:
        """(parts,) the same, by example, then block as declared, then row-major."""
        return like(self.parts.clone(), self.value)  # the caller may edit it, and then ask for h

    @lazy_property
    def offsets(self) -> Tensor:
        """(batch + 1,): example k is `flat[offsets[k] : offsets[k + 1]]`."""
        return torch.from_numpy(self.layout.spaces.offsets).to(self.value.device, copy=True)

    def __repr__(self) -> str:
        values = ", ".join(f"{value.max():.4g}" for value in self.value[:_SHOWN].detach())
        if len(self.value) > _SHOWN:
            values += f", … {len(self.value)} in all"
        chosen = ", ".join(f"{name}: {int(h.count_nonzero())}" for name, h in self.h.items())
        unproven = int((~self.optimal).sum())
        proof = f"{unproven} unproven" if unproven else "proven"
        return f"Solution(value=[{values}], {proof}, chosen parts: {{{chosen}}})"

    def _repr_html_(self) -> str:
        spaces, pictures = self.layout.spaces, []
        chosen = spaces.split(self.parts.numpy(force=True) != 0)
        for k, space in enumerate(spaces[:_SHOWN]):
            caption = f"example {k} of {len(spaces)}: value {self.value[k].max().item():.4g}"
            if not self.optimal[k]:
                caption += ", unproven"
            pictures.append(space.draw(caption, chosen[k], CHOSEN))
        return "".join(pictures)
