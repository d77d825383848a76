"""A pretrained encoder as the scorer of an alignment, and as a plain classifier beside it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.nn.model import LCLR
from lclr_torch.nn.reader import PairReader, word_vectors
from lclr_torch.nn.solution import Choice, Solution

# What a cosine of 1 scores at first, against a cosine of 0.
_NODE_GAIN, _EDGE_GAIN = 10.0, 5.0


class TransformerScorer(nn.Module):
    """Scores every part from the vectors of its words. Only the bias is outside the alignment.

    Args:
        rest: has the bias, and the penalties of soft rules.
        covered: the sides whose deletions are scored.
    """

    def __init__(
        self, reader: PairReader, rest: LinearScorer, *, covered: str, edges: bool
    ) -> None:
        super().__init__()
        self.reader, self.rest, self.covered = reader, rest, covered
        self.nodes = _Heads(reader.width, ends=1, gain=_NODE_GAIN)
        self.edges = _Heads(reader.width, ends=2, gain=_EDGE_GAIN) if edges else None

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        words = word_vectors(self.reader(batch), batch.parses)
        scores = self.nodes(words, self.covered)
        if self.edges is not None:
            texts = (text for pair in batch.parses for text in pair)
            ends = [own[text.edges].flatten(1) for own, text in zip(words, texts, strict=True)]
            scores |= {f"edge_{k}": own for k, own in self.edges(ends, self.covered).items()}
        others, bias = self.rest(batch)
        return batch.flatten(scores) + others, bias


class _Heads(nn.Module):
    """A match scores a scaled cosine, and a deletion a linear function of its vector.

    Args:
        ends: how many words' vectors make an item's: one for a node, two for an edge.
    """

    def __init__(self, width: int, *, ends: int, gain: float) -> None:
        super().__init__()
        self.gain = gain
        self.projection = nn.Linear(ends * width, width, bias=False)
        self.scale, self.shift = nn.Parameter(torch.tensor(1.0)), nn.Parameter(torch.tensor(-0.5))
        self.deletion = nn.Linear(ends * width, 1)
        # Training starts from the cosines that the encoder gives, with deletions free.
        (nn.init.eye_ if ends == 1 else nn.init.orthogonal_)(self.projection.weight)
        for weights in self.deletion.parameters():
            nn.init.zeros_(weights)

    def forward(self, texts: Sequence[Tensor], covered: str) -> dict[str, Tensor]:
        """Each block's scores, from the items of a, then of b, of each pair."""
        items, counts = torch.cat(list(texts)), list(map(len, texts))
        units = nn.functional.normalize(self.projection(items), dim=1).split(counts)
        cosines = [(a @ b.T).ravel() for a, b in zip(units[::2], units[1::2], strict=True)]
        deletions = self.deletion(items)[:, 0].split(counts)
        return {
            "match": self.gain * (self.scale * torch.cat(cosines) + self.shift),
            **{f"delete_{side}": torch.cat(deletions["ab".index(side) :: 2]) for side in covered},
        }


class PooledScorer(nn.Module):
    """f(x) as a linear function of the first token's vector, or of the mean of all."""

    def __init__(self, reader: PairReader, rest: LinearScorer, *, pooling: str) -> None:
        super().__init__()
        if pooling not in ("first", "mean"):
            raise LCLRError(f"model.pooling must be first or mean, got {pooling!r}")
        self.reader, self.rest, self.pooling = reader, rest, pooling
        self.head = nn.Linear(reader.width, 1, bias=False)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        reading = self.reader(batch)
        sequences = reading.pieces.split(reading.lengths)
        pooled = [own[0] if self.pooling == "first" else own.mean(dim=0) for own in sequences]
        scores, bias = self.rest(batch)
        return scores, self.head(torch.stack(pooled))[:, 0] + bias


class Classifier(LCLR[PooledScorer]):
    """The baseline that aligns nothing: its h is empty, and no ILP is solved."""

    def forward(self, batch: Batch) -> Solution:
        _, value = self.scorer(batch)
        nothing = Choice(torch.zeros(batch.spaces.n_parts, dtype=torch.bool), batch.spaces, {})
        return Solution(value, torch.ones_like(value, dtype=torch.bool), nothing)
