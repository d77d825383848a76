"""A trained model of entailment that finds each claim's evidence."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from lclr_torch.pairs.claims.inference import ClaimPredictor
from lclr_torch.pairs.run import PairRun
from lclr_torch.pairs.sentences.entailment import Entailment

if TYPE_CHECKING:
    from lclr_torch.runs.what_if import Explainer


@dataclass(eq=False, repr=False, kw_only=True)
class ClaimRun(PairRun):
    task: Entailment

    predictor_class: ClassVar = ClaimPredictor
    predictor: ClassVar[ClaimPredictor]

    def _explainer(self) -> "Explainer":
        from lclr_torch.pairs.claims.explanation import ClaimExplainer

        return ClaimExplainer(self.predictor)
