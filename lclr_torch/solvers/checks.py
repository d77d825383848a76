"""The errors that scores can cause, for the argmax and the sums alike."""

from collections.abc import Sequence

import numpy as np

from lclr_torch.errors import InfeasibleError, LCLRError
from lclr_torch.spaces.batch import SpaceBatch


def infeasible(name: object) -> InfeasibleError:
    return InfeasibleError(
        f"example {name} is infeasible: its constraints and any masks allow no structure"
    )


def check_scores(spaces: SpaceBatch, scores: np.ndarray, ids: Sequence) -> None:
    valid = scores < np.inf  # false for NaN too
    if not valid.all():
        example, part = spaces.part(position := int(np.argmin(valid)))
        raise LCLRError(
            f"example {ids[example]}: the score of {part} is {scores[position]}; "
            "a score must be finite, or -inf to forbid the part"
        )
