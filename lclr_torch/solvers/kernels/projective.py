"""The best projective tree. The structure's diagram is Eisner's algorithm, in O(n³)."""

import numpy as np

from lclr_torch.diagrams.cache import diagram_of, key_of
from lclr_torch.solvers.by_diagram import solve_by
from lclr_torch.solvers.engine import Refusal
from lclr_torch.solvers.kernels.interface import FlatBatch, Kernel
from lclr_torch.solvers.plan import register
from lclr_torch.solvers.routing import Routing
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.diagram import MOST_NODES, Diagram
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.structures.dependency_trees import ProjectiveTree


class _Projective(Kernel):
    def run(self, batch: FlatBatch, spaces: SpaceBatch, examples: np.ndarray) -> None:
        for group in spaces.groups(key_of, examples):
            if isinstance(diagram := _diagram(spaces[group[0]]), Diagram):
                self.solve(*diagram, batch.scores, batch.offsets, group, batch.h, batch.status)

    def diagram(self, space: Space) -> Diagram | None:
        if space.added is not None or isinstance(diagram := _diagram(space), Refusal):
            return None
        return diagram

    def routing(self, space: Space, solver: str) -> Routing | Refusal:
        diagram = _diagram(space)
        return diagram if isinstance(diagram, Refusal) else super().routing(space, solver)


def _diagram(space: Space) -> Diagram | Refusal:
    """Without the added rows, and as large as any diagram may be."""
    return diagram_of(Space(space.blocks, space.structure), MOST_NODES)


register(ProjectiveTree, _Projective(solve_by, parts_per_job=200_000))
