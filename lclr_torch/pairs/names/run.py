"""A trained model of names."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from lclr_torch.pairs.names.inference import NamePredictor
from lclr_torch.pairs.names.task import Transliteration
from lclr_torch.pairs.run import PairRun

if TYPE_CHECKING:
    from lclr_torch.runs.what_if import Explainer


@dataclass(eq=False, repr=False, kw_only=True)
class NameRun(PairRun):
    task: Transliteration

    predictor_class: ClassVar = NamePredictor
    predictor: ClassVar[NamePredictor]

    def finish(self) -> None:
        """A model must hold no row, so the sample of words gives way to the scale that it gives."""
        words = self.predictor.as_written.words if self.task.matches_words else None
        self.task.full_names = self.task.full_names.without_sample(words)

    def _explainer(self) -> "Explainer":
        from lclr_torch.pairs.names.explanation import NameExplainer

        return NameExplainer(self.predictor)
