"""A pretrained encoder as the scorer of an alignment."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import torch
from torch import Tensor, nn

from lclr_torch.models.pretrained import PretrainedSpec
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.nn.model import LCLR
from lclr_torch.nn.pair_encoder import PairEncoder, word_vectors

# What a cosine of 1 scores at first, against a cosine of 0.
_NODE_GAIN, _EDGE_GAIN = 10.0, 5.0


@dataclass(frozen=True, kw_only=True)
class TransformerSpec(PretrainedSpec):
    joint: bool = True

    name = "transformer"

    @property
    def is_joint(self) -> bool:
        return self.joint

    def around(self, encoder: PairEncoder, rest: LinearScorer, task: Any, layer: ILPLayer) -> LCLR:
        scorer = TransformerScorer(encoder, rest, covered=task.covered, edges=task.has_edges)
        return LCLR(scorer, layer)


class TransformerScorer(nn.Module):
    """Scores every part from the vectors of its words. Only the bias is outside the alignment.

    Args:
        covered: the sides whose deletions are scored.
    """

    def __init__(
        self, encoder: PairEncoder, rest: LinearScorer, *, covered: str, edges: bool
    ) -> None:
        super().__init__()
        self.encoder, self.rest, self.covered = encoder, rest, covered
        width, classes = encoder.width, rest.u.shape[1:]
        self.nodes = _Heads(width, classes, ends=1, gain=_NODE_GAIN)
        self.edges = _Heads(width, classes, ends=2, gain=_EDGE_GAIN) if edges else None

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        words = word_vectors(self.encoder(batch), batch.inputs)
        scores = self.nodes(words, self.covered)
        if self.edges is not None:
            texts = (text for pair in batch.inputs for text in pair)
            ends = [own[text.edges].flatten(1) for own, text in zip(words, texts, strict=True)]
            scores |= {f"edge_{k}": own for k, own in self.edges(ends, self.covered).items()}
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
        self.deletion = nn.Linear(ends * width, prod(classes))
        # Training starts from the cosines that the encoder gives, with deletions free.
        (nn.init.eye_ if ends == 1 else nn.init.orthogonal_)(self.projection.weight)
        for weights in self.deletion.parameters():
            nn.init.zeros_(weights)

    def forward(self, texts: Sequence[Tensor], covered: str) -> dict[str, Tensor]:
        """Each block's scores, from the items of a, then of b, of each pair."""
        items, counts = torch.cat(list(texts)), list(map(len, texts))
        units = nn.functional.normalize(self.projection(items), dim=1).split(counts)
        cosines = [(a @ b.T).ravel() for a, b in zip(units[::2], units[1::2], strict=True)]
        matches = self.gain * (self.scale * torch.cat(cosines)[:, None] + self.shift)
        deletions = self.deletion(items).squeeze(1).split(counts)
        return {
            "match": matches.squeeze(1),
            **{f"delete_{side}": torch.cat(deletions["ab".index(side) :: 2]) for side in covered},
        }
