"""A pretrained encoder as the scorer of an alignment."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from math import ceil, prod
from typing import Any

import torch
from torch import Tensor, nn

from lclr_torch.learning.examples import Batch
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.nn.checks import at_least_zero
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.pairs.networks.encoder import PairEncoder, word_vectors
from lclr_torch.pairs.networks.pretrained import PretrainedSpec

# What a cosine of 1 scores at first, against a cosine of 0.
_NODE_GAIN, _EDGE_GAIN = 10.0, 5.0
_WORD_GAIN = 3.0  # so that this head learns about as fast as the plain classifier's


@dataclass(frozen=True, kw_only=True)
class TransformerSpec(PretrainedSpec):
    joint: bool = True
    anchor: float = 0.0
    word_scores: bool = False

    name = "transformer"

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least_zero("model.anchor", self.anchor)

    def around(self, encoder: PairEncoder, rest: LinearScorer, task: Any, layer: ILPLayer) -> LCLR:
        options = {"covered": task.covered, "edges": task.has_edges, "words": self.word_scores}
        scorer = TransformerScorer(encoder, rest, **options)
        anchor = Similarities(encoder) if self.anchor else None
        return LCLR(scorer, layer, anchor=anchor, anchor_weight=self.anchor)


class Similarities(nn.Module):
    """A frozen copy of the encoder. A match scores the cosine of its words, less a half."""

    def __init__(self, encoder: PairEncoder) -> None:
        super().__init__()
        # Words align best when each text is read alone, two thirds of the way up the encoder.
        depth = ceil(2 * encoder.transformer.config.num_hidden_layers / 3)
        options: Any = {"joint": False, "symmetric": False, "frozen": True, "depth": depth}
        self.encoder = PairEncoder(encoder.tokenizer, deepcopy(encoder.transformer), **options)

    def forward(self, batch: Batch) -> Tensor:
        words = word_vectors(self.encoder(batch), batch.inputs)
        units = [nn.functional.normalize(vectors, dim=1) for vectors in words]
        return batch.flatten({"match": _cosines(units) - 0.5})


class TransformerScorer(nn.Module):
    """Scores every part from the vectors of its words. Only the bias is outside the alignment.

    Args:
        covered: the sides whose deletions are scored.
        words: whether a match of two words also scores a linear function of each.
    """

    def __init__(
        self, encoder: PairEncoder, rest: LinearScorer, *, covered: str, edges: bool, words: bool
    ) -> None:
        super().__init__()
        self.encoder, self.rest, self.covered = encoder, rest, covered
        width, classes = encoder.width, rest.u.shape[1:]
        self.nodes = _Heads(width, classes, ends=1, gain=_NODE_GAIN)
        self.edges = _Heads(width, classes, ends=2, gain=_EDGE_GAIN) if edges else None
        self.words = _zeroed(nn.Linear(width, prod(classes), bias=False)) if words else None

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        words = word_vectors(self.encoder(batch), batch.inputs)
        scores = self.nodes(words, self.covered)
        if self.words is not None:
            by_word = (_WORD_GAIN * self.words(torch.cat(words))).squeeze(1)
            sides = _sides(by_word.split([*map(len, words)]))
            sums = [(a[:, None] + b).flatten(0, 1) for a, b in sides]
            scores["match"] = scores["match"] + torch.cat(sums)
        if self.edges is not None:
            texts = (text for pair in batch.inputs for text in pair)
            ends = [
                vectors[text.edges].flatten(1) for vectors, text in zip(words, texts, strict=True)
            ]
            for block, of_edges in self.edges(ends, self.covered).items():
                scores[f"edge_{block}"] = of_edges
        others, bias = self.rest(batch)
        return batch.flatten(scores) + others, bias


class _Heads(nn.Module):
    """A match scores a scaled cosine, and a deletion a linear function of its vector.

    Args:
        classes: the shape of the class axis; empty if there is none. Classes share the cosine.
        ends: how many words' vectors make an item's: one for a node, two for an edge.
    """

    def __init__(self, width: int, classes: Sequence[int], *, ends: int, gain: float) -> None:
        super().__init__()
        self.gain = gain
        self.projection = nn.Linear(ends * width, width, bias=False)
        self.scale, self.shift = (nn.Parameter(torch.full(classes, v)) for v in (1.0, -0.5))
        self.deletion = _zeroed(nn.Linear(ends * width, prod(classes)))
        # Training starts from the cosines that the encoder gives, with deletions free.
        (nn.init.eye_ if ends == 1 else nn.init.orthogonal_)(self.projection.weight)

    def forward(self, texts: Sequence[Tensor], covered: str) -> dict[str, Tensor]:
        """Each block's scores, from the items of a, then of b, of each pair."""
        items, counts = torch.cat(list(texts)), list(map(len, texts))
        units = nn.functional.normalize(self.projection(items), dim=1).split(counts)
        matches = self.gain * (self.scale * _cosines(units)[:, None] + self.shift)
        deletions = self.deletion(items).squeeze(1).split(counts)
        return {
            "match": matches.squeeze(1),
            **{f"delete_{side}": torch.cat(deletions["ab".index(side) :: 2]) for side in covered},
        }


def _cosines(units: Sequence[Tensor]) -> Tensor:
    """Of each item of a with each of b, pair by pair, in flat order."""
    return torch.cat([(a @ b.T).ravel() for a, b in _sides(units)])


def _sides(texts: Sequence[Tensor]) -> Iterator[tuple[Tensor, Tensor]]:
    """The tensors of a and of b, pair by pair."""
    return zip(texts[::2], texts[1::2], strict=True)


def _zeroed(head: nn.Linear) -> nn.Linear:
    for weights in head.parameters():
        nn.init.zeros_(weights)
    return head
