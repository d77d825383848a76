"""The paper's model: the best structure under a linear scorer."""

from lclr_torch.models.features import FeatureSpec
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.nn.model import LCLR
from lclr_torch.tasks.task import Task


class LinearSpec(FeatureSpec):
    name = "linear"
    is_linear = True

    def around(self, scorer: LinearScorer, task: Task, layer: ILPLayer) -> LCLR:
        return LCLR(scorer, layer)

    def linear_scorers(self, model: LCLR) -> tuple[LinearScorer, ...]:
        return (model.scorer,)
