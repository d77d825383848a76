"""Joint learning with indirect supervision: a few gold structures, and many yes/no labels."""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, ClassVar

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.no_labels import NoLabels
from lclr_torch.learning.labels.yes_no import YesNo
from lclr_torch.learning.learners.alternating import Alternating
from lclr_torch.learning.learners.gold import GoldSlacks
from lclr_torch.learning.learners.learner import State
from lclr_torch.learning.learners.slacks import Slacks
from lclr_torch.learning.learners.working_set import WorkingSet
from lclr_torch.learning.losses.loss import DualForm
from lclr_torch.learning.problem import EpochLoss

_FIRST_SHARES, _FIRST_GAP = 2.0 ** np.arange(-8, 0), 0.05


@dataclass(kw_only=True, eq=False)
class Indirect(Alternating):
    """JLIS (Chang, Srikumar, Goldwasser and Roth, ICML 2010), minimised as `Alternating` does it.

    The objective gains gold_C · Σ ℓ(slack) over the examples with gold. It starts from the gold
    alone, and not from two-stage.

    Attributes:
        labels: False leaves the yes/no labels out, and so trains a plain structural SVM.
    """

    gold_C: float
    labels: bool = True
    gold_weight: float = field(default=1.0, init=False)  # gold_C takes its place

    name = "indirect"
    title: ClassVar = "JLIS"
    label_kinds: ClassVar = YesNo, NoLabels
    needs_gold: ClassVar = True
    _started = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.gold_C < inf:
            raise LCLRError(f"trainer.gold_C must be positive and finite, got {self.gold_C}")

    @cached_property
    def slacks(self) -> list[Slacks]:
        """The gold ones first."""
        known = self.problem.gold
        assert known is not None
        form: Any = self.problem.loss.dual
        # A slack is never negative, so a loss with no margin would not vanish on a right answer.
        on_slacks = form if form.margin else DualForm()
        gold = GoldSlacks.of(known.data, self.gold_C, on_slacks, self.problem.model.layer)
        return [gold, *super().slacks] if self.labels and self.problem.data else [gold]

    def step(self, number: int) -> None:
        if not self._started:
            model, self._started = self.problem.model, True
            model.scorer.u.detach().zero_()
            if self.slacks[1:]:
                self._raise_C_slowly(gold := WorkingSet(model, self.slacks[:1]))
                self.convex_step(gold)
            else:
                self._raise_C_slowly(self.working)
        super().step(number)

    def _raise_C_slowly(self, working: WorkingSet) -> None:
        """Gather the first rivals under small weights.

        Against few rivals, the full C overshoots to scores that are very slow to solve.
        """
        full = working.C
        for share in _FIRST_SHARES:
            working.C = share * full
            working.cut(_FIRST_GAP, self.problem.rng)
        working.C = full

    def measure(self) -> EpochLoss | None:
        return super().measure() if self._started else None

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._started = True
