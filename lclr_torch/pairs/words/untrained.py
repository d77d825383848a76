"""The word aligner that needs no training.

It starts from plain thresholding, which holds up in many languages, and adds or drops a link only
where the rest of the pair gives good reason.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lclr_torch.learning.examples import Batch, Example, collate, only_example
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.linear import LinearSpec
from lclr_torch.learning.models.weights import heuristic_scorer
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.run import PairRun
from lclr_torch.pairs.words.piece_features import link_features
from lclr_torch.pairs.words.spaced import DEFAULT_ENCODER, USUAL_DEPTH, SpacedWordsTask
from lclr_torch.resources.text_encoder import TextEncoder
from lclr_torch.spaces import links

_MOST_LINKS = 3  # of a word
# As experiments/word_alignment/fit.py gives them, on Romanian–English and Japanese–English.
_WEIGHTS = {
    "any link": -4.7,
    "thresholding finds it": 1.1,
    "root of mutual preference": 4.6,
    "near its neighbours' links": 2.5,
    "adds a spare word to a link": 0.5,
    "only one is punctuation": -2.4,
}


def align(pairs: Any, *, encoder: str | None = None) -> list[str]:
    """As `PairRun.align`, with no training: for each pair, a line of links such as "0-0 1-2".

    Args:
        pairs: a list of (a, b), a DataFrame or the path of a file.
        encoder: a Hugging Face model's name, or a folder; by default multilingual BERT.
    """
    return untrained_aligner(encoder).align(pairs)


def untrained_aligner(encoder: str | None) -> PairRun:
    """Its weights are the task's heuristic, so its links mean something and its verdicts do not."""
    task = PieceAlignment(encoder or DEFAULT_ENCODER)
    return PairRun(task=task, model=LCLR(heuristic_scorer(task)).eval(), spec=LinearSpec())


class PieceAlignment(SpacedWordsTask):
    """Links between words, scored by how their pieces match."""

    def __init__(self, encoder: str) -> None:
        self.features, self.heuristic = {"match": list(_WEIGHTS)}, {"match": _WEIGHTS}
        self._encoder = TextEncoder(encoder, layer=USUAL_DEPTH)

    def example(self, x: Pair) -> Example:
        return only_example(self.encode([x]))

    def encode(self, xs: Sequence[Pair]) -> Batch:
        texts = [self.tokens(text) for x in xs for text in x]
        pieces, examples = self._encoder.pieces(texts), []
        for a, b, of_a, of_b in zip(
            texts[::2], texts[1::2], pieces[::2], pieces[1::2], strict=True
        ):
            columns = link_features(a, b, of_a, of_b)
            match = np.stack([columns[name].ravel() for name in _WEIGHTS], 1, dtype=np.float32)
            space = links(len(a), len(b), _MOST_LINKS, _MOST_LINKS)
            examples.append(Example(space, {"match": match}))
        return collate(examples)
