"""The word aligner that needs no training."""

from typing import Any

from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.linear import LinearSpec
from lclr_torch.learning.models.weights import heuristic_scorer
from lclr_torch.pairs.run import PairRun
from lclr_torch.pairs.words.task import DEFAULT_ENCODER, WordAlignment


def align(pairs: Any, *, encoder: str | None = None) -> list[str]:
    """As `PairRun.align`, with no training: for each pair, a line of links such as "0-0 1-2".

    Args:
        pairs: a list of (a, b), a DataFrame or the path of a file.
        encoder: a Hugging Face model's name, or a folder; by default multilingual BERT.
    """
    return untrained_aligner(encoder).align(pairs)


def untrained_aligner(encoder: str | None) -> PairRun:
    """Its weights are the task's heuristic, so its links mean something and its verdicts do not."""
    task = WordAlignment(encoder=encoder or DEFAULT_ENCODER)
    return PairRun(task=task, model=LCLR(heuristic_scorer(task)).eval(), spec=LinearSpec())
