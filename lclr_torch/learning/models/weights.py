"""A task's feature names, laid over a linear scorer's weights."""

import torch

from lclr_torch.errors import LCLRError
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.learning.task import Task

GLOBAL, BIAS, FIXED = "global", "bias", "fixed penalty"


def weight_names(task: Task) -> list[tuple[str, str]]:
    """The block and the feature of each entry of u."""
    groups = [*getattr(task, "features", {}).items(), (GLOBAL, [*task.global_features, BIAS])]
    return [(block, name) for block, names in groups for name in names]


def zero_scorer(task: Task) -> LinearScorer:
    """A linear scorer over the task's features, with weights for each class if it has classes."""
    return scorer_for(task, *task.label_kind.shape)


@torch.no_grad()
def heuristic_scorer(task: Task) -> LinearScorer:
    scorer = scorer_for(task)
    position = {name: k for k, name in enumerate(weight_names(task))}
    for block, weights in task.heuristic.items():
        for feature, weight in weights.items():
            if (block, feature) not in position:
                raise LCLRError(
                    f"the heuristic names {feature!r}, which is no feature of {block!r}"
                )
            scorer.u[position[block, feature]] = weight
    return scorer


def scorer_for(task: Task, classes: int | None = None) -> LinearScorer:
    if not hasattr(task, "features"):
        raise LCLRError(
            f"{type(task).__name__} must name its `features`, block by block, "
            "or write `build_scorer` for model=network"
        )
    widths = {block: len(names) for block, names in task.features.items()}
    whole = len(task.global_features)
    return LinearScorer(widths, global_features=whole, tied=task.tied, classes=classes)
