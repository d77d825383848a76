"""Learning over constrained latent representations (LCLR) in PyTorch.

The names in `__all__` are the public API. They load on first use, so `lclr --help` need not wait
for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lclr_torch import extend, losses, spaces
    from lclr_torch.app.api import train
    from lclr_torch.errors import InfeasibleError, LCLRError
    from lclr_torch.labels.classes import Classes
    from lclr_torch.labels.grades import Grades
    from lclr_torch.losses import objective
    from lclr_torch.nn.examples import Batch, Example, collate
    from lclr_torch.nn.gradients import InterpolatedILP, PerturbedILP
    from lclr_torch.nn.layer import ILPLayer
    from lclr_torch.nn.linear import LinearScorer
    from lclr_torch.nn.model import LCLR
    from lclr_torch.nn.solution import Solution
    from lclr_torch.nn.sparsemap import SparseMAP
    from lclr_torch.runs.run import Run
    from lclr_torch.runs.storage import load
    from lclr_torch.runs.untrained import align
    from lclr_torch.spaces.family import Family
    from lclr_torch.spaces.space import Space
    from lclr_torch.tasks.task import Task

__all__ = [
    "LCLR",
    "Batch",
    "Classes",
    "Example",
    "Family",
    "Grades",
    "ILPLayer",
    "InfeasibleError",
    "InterpolatedILP",
    "LCLRError",
    "LinearScorer",
    "PerturbedILP",
    "Run",
    "Solution",
    "Space",
    "SparseMAP",
    "Task",
    "align",
    "collate",
    "extend",
    "load",
    "losses",
    "objective",
    "spaces",
    "train",
]

_HOMES = {
    "LCLR": "nn.model",
    "Batch": "nn.examples",
    "Classes": "labels.classes",
    "Example": "nn.examples",
    "Family": "spaces.family",
    "Grades": "labels.grades",
    "ILPLayer": "nn.layer",
    "InfeasibleError": "errors",
    "InterpolatedILP": "nn.gradients",
    "LCLRError": "errors",
    "LinearScorer": "nn.linear",
    "PerturbedILP": "nn.gradients",
    "Run": "runs.run",
    "Solution": "nn.solution",
    "Space": "spaces.space",
    "SparseMAP": "nn.sparsemap",
    "Task": "tasks.task",
    "align": "runs.untrained",
    "collate": "nn.examples",
    "load": "runs.storage",
    "objective": "losses",
    "train": "app.api",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
