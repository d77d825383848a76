"""A task's feature names, laid over a linear scorer's weights."""

import torch

from lclr_torch.errors import LCLRError
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.tasks.task import Task

GLOBAL, BIAS = "global", "bias"


def weight_names(task: Task) -> list[tuple[str, str]]:
    """The block and the feature of each entry of u."""
    groups = [*task.features.items(), (GLOBAL, [*task.global_features, BIAS])]
    return [(block, name) for block, names in groups for name in names]


def zero_scorer(task: Task) -> LinearScorer:
    if not hasattr(task, "features"):
        raise LCLRError(f"{type(task).__name__} must name its `features`, block by block")
    widths = {block: len(names) for block, names in task.features.items()}
    return LinearScorer(widths, global_features=len(task.global_features), tied=task.tied)


@torch.no_grad()
def heuristic_scorer(task: Task) -> LinearScorer:
    scorer = zero_scorer(task)
    position = {name: k for k, name in enumerate(weight_names(task))}
    for block, weights in task.heuristic.items():
        for feature, weight in weights.items():
            if (block, feature) not in position:
                raise LCLRError(
                    f"the heuristic names {feature!r}, which is no feature of {block!r}"
                )
            scorer.u[position[block, feature]] = weight
    return scorer
