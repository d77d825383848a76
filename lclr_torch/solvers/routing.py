"""Saying which route a space takes, and why."""

from typing import NamedTuple

from lclr_torch.diagrams.cache import NoDiagram, diagram_of
from lclr_torch.solvers.kernels.dispatch import kind_of
from lclr_torch.solvers.kernels.interface import KERNELS
from lclr_torch.spaces.soft import SoftSpace
from lclr_torch.spaces.space import Space

_SLOWEST_LAST = "kernel", "diagram", "highs"


class Routing(NamedTuple):
    """What solves a space, as `ILPLayer.route` tells it.

    Attributes:
        name: "kernel", "diagram" or "highs".
        reason: why, in a sentence.
    """

    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


def route_of(space: Space, *, kernels: bool, diagrams: bool) -> Routing:
    if not kernels:
        return Routing("highs", 'the layer has solver="highs"')
    if isinstance(space, SoftSpace) and space.alternatives:
        each = (
            route_of(own.space, kernels=kernels, diagrams=diagrams) for own in space.alternatives
        )
        name, reason = max(each, key=lambda routing: _SLOWEST_LAST.index(routing.name))
        return Routing(
            name, f"each choice of soft rules is solved apart; for the slowest, {reason}"
        )
    if (kind := kind_of(space)) not in KERNELS:
        return _without_kernel(space, diagrams)
    reason = f"{kind.__name__} has a kernel"
    if space.added is not None and not KERNELS[kind].searches:
        reason += (
            f"; an answer that breaks an added row goes on to {_without_kernel(space, diagrams)}"
        )
    return Routing("kernel", reason)


def _without_kernel(space: Space, diagrams: bool) -> Routing:
    if not diagrams:
        return Routing("highs", 'the layer has solver="kernels"')
    if isinstance(found := diagram_of(space), NoDiagram):
        return Routing("highs", found.reason)
    return Routing("diagram", f"its decision diagram has {len(found.children):,} nodes")
