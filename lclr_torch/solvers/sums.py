"""A batch of scores in, exact sums over all structures out, under P(h) ∝ exp(scores · h)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from time import monotonic
from typing import Any

import numpy as np

from lclr_torch.diagrams.cache import (
    Budget,
    Found,
    NoDiagram,
    diagram_of,
    groups_of,
    with_mask,
)
from lclr_torch.diagrams.sums import OVER_A_DIAGRAM
from lclr_torch.diagrams.unions import united
from lclr_torch.errors import UnsupportedError
from lclr_torch.solvers import masks
from lclr_torch.solvers.checks import check_scores, infeasible
from lclr_torch.solvers.kernels import dispatch  # noqa: F401  (formulas register on import)
from lclr_torch.solvers.kernels.interface import FORMULAS, SHORTCUTS, Formula, Summands
from lclr_torch.solvers.notices import SlowSums
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.soft import SoftSpace, is_empty
from lclr_torch.spaces.space import Space

MAX_NODES = 2_000_000
_EXAMPLES_PER_CALL = 64  # between two chances to answer Ctrl-C
_NOTHING = np.zeros(0, bool)
_slow = SlowSums()

# The examples that share a diagram, with one of their spaces.
Groups = list[tuple[Space, np.ndarray]]
Job = tuple[Formula, Any, np.ndarray]  # with what it takes first, and the examples


@dataclass(frozen=True, eq=False)
class Sums:
    """The methods take float64 scores in flat order, and leave them untouched.

    Attributes:
        ids: what errors call the examples.
        required: bool (parts,). If given, only the structures that have these parts count.
        strict: whether an example with no structure raises. If not, its log Z is −inf.
    """

    spaces: SpaceBatch
    ids: Sequence
    max_nodes: int = MAX_NODES
    required: np.ndarray | None = None
    strict: bool = True

    def repeated(self, times: int) -> "Sums":
        required = None if self.required is None else np.tile(self.required, times)
        spaces, ids = self.spaces.repeated(times), list(self.ids) * times
        return replace(self, spaces=spaces, ids=ids, required=required)

    def partition(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """log Z of each example, P(h = 1) of each part, and a large term that log Z still lacks.

        That term is what huge scores add, over `HEADROOM`. It is kept apart so that it cancels in
        a difference of two log sums, and does not drown it.
        """
        scores = self.spaces.masked(scores)
        batch = self._summands(scores)
        log_z, marginals = np.zeros(len(self.spaces)), np.zeros(len(scores))
        left = []
        for space, group in self._groups:
            if shortcut := SHORTCUTS.get(type(structure := _plain_structure(space))):
                group = shortcut(structure.spec, batch, group, log_z, marginals)
            left.append((space, group))
        for formula, form, examples in self._jobs(left):
            formula.partition(form, batch, examples, log_z, marginals)
        for example in (log_z == -np.inf).nonzero()[0].tolist() if self.strict else ():
            if not is_empty(self.spaces[example]):
                raise infeasible(self.ids[example])
        large = np.zeros(len(log_z))
        if batch.scores is not scores and marginals[batch.scores != scores].any():
            # The rewriting moved all structures that matter by the same amount. Any one shows it.
            [h], offsets = self.sample(scores, 1, seed=0), self.spaces.offsets
            large, others = masks.split_totals(scores, h, offsets)
            log_z += others - masks.totals(batch.scores, h, offsets)
        return log_z, marginals, large

    def covariance(self, scores: np.ndarray, direction: np.ndarray | None) -> np.ndarray:
        """Cov(h, h) · direction: how the marginals change along it, by default along the scores."""
        batch, product = self._summands(self.spaces.masked(scores)), np.zeros(len(scores))
        direction = batch.scores if direction is None else direction
        for formula, form, examples in self._jobs(self._groups):
            formula.covariance(form, batch, examples, direction, product)
        return product

    def entropy(self, scores: np.ndarray) -> np.ndarray:
        batch, entropy = self._summands(self.spaces.masked(scores)), np.zeros(len(self.spaces))
        for formula, form, examples in self._jobs(self._groups):
            formula.entropy(form, batch, examples, entropy)
        return entropy

    def sample(self, scores: np.ndarray, count: int, *, seed: int) -> np.ndarray:
        """bool (count, parts)"""
        batch, rng = self._summands(self.spaces.masked(scores)), np.random.default_rng(seed)
        h = np.zeros((count, len(scores)), bool)
        for formula, form, examples in self._jobs(self._groups):
            formula.sample(form, batch, examples, rng, h)
        return h

    def check(self) -> None:
        """Raise `UnsupportedError` if a space has neither a formula nor a diagram."""
        for _ in self._jobs(self._groups):
            pass

    def _summands(self, scores: np.ndarray) -> Summands:
        offsets = self.spaces.offsets
        if not masks.are_ordinary(scores):
            check_scores(self.spaces, scores, self.ids)
            scores = masks.shrunk(scores, offsets)
        return Summands(scores, offsets, _NOTHING if self.required is None else self.required)

    @cached_property
    def _groups(self) -> Groups:
        return groups_of(self.spaces, np.arange(len(self.spaces)))

    def _jobs(self, groups: Groups) -> Iterator[Job]:
        """One at a time, so that the diagrams need not all be in memory at once."""
        began = monotonic()
        for space, group in groups:
            for formula, form, examples in self._formulas(space, group) if len(group) else ():
                for start in range(0, len(examples), _EXAMPLES_PER_CALL):
                    _slow.check(began, partial("adding up the structures of {}".format, space))
                    yield formula, form, examples[start : start + _EXAMPLES_PER_CALL]

    def _formulas(self, space: Space, group: np.ndarray) -> Iterator[Job]:
        budget = Budget.of(self.max_nodes)
        if type(structure := _plain_structure(space)) in FORMULAS:
            yield FORMULAS[type(structure)], structure.spec, group
        elif not isinstance(shared := diagram_of(space, budget), NoDiagram):
            yield OVER_A_DIAGRAM, shared, group
        else:
            for example in group:
                if isinstance(own := _own_diagram(self.spaces[example], budget), NoDiagram):
                    raise UnsupportedError(
                        f"example {self.ids[example]} has no exact distribution: {own.reason}. "
                        f"max_nodes={self.max_nodes:_} limits a diagram; lclr.SparseMAP and "
                        "lclr.PerturbedILP need only the argmax"
                    )
                yield OVER_A_DIAGRAM, own, np.array([example])


def _plain_structure(space: Space) -> Any:
    """None unless nothing but a mask narrows it."""
    return space.structure if space.added is None and not space.separators else None


def _own_diagram(space: Space, budget: Budget) -> Found:
    """A diagram for one example alone. Its mask may make it fit where the shared one does not."""
    if not isinstance(space, SoftSpace):
        return diagram_of(with_mask(space), budget)
    members = []
    for alternative in space.alternatives:
        if isinstance(found := _own_diagram(alternative.space, budget), NoDiagram):
            return found
        members.append((found, alternative.waived))
    return united(members, space.n_parts)
