"""Encoding pairs of sentences with a pretrained encoder."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lclr_torch.data.rows import chunks
from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.pairs.text.parses import ParsedPair
from lclr_torch.pairs.text.pretrained import most_pieces, padded
from lclr_torch.spaces.batch import offsets_of

# On a CPU padding costs what words do, so sequences of like length are encoded a few at a time.
_SEQUENCES_PER_PASS = {"cpu": 8}


class PieceVectors(NamedTuple):
    """A vector for each word piece of a batch, special ones included."""

    pieces: Tensor  # (pieces, d), by sequence
    lengths: list[int]  # of the sequences
    words: Tensor  # (pieces,): its word, numbered by pair and then by side; −1 for none


class PairEncoder(nn.Module):
    """Encodes both sides in one sequence if `joint`, and else each alone.

    Args:
        symmetric: put the sides in alphabetical order, so that (a, b) reads as (b, a) does.
        frozen: leave the encoder as it is.
        depth: the layer whose vectors it gives, counted from 1; by default the last.

    Attributes:
        precision: what the encoder computes in. Its weights stay in float32.
    """

    def __init__(
        self,
        tokenizer: Any,
        transformer: Any,
        *,
        joint: bool,
        symmetric: bool,
        frozen: bool,
        depth: int | None = None,
    ) -> None:
        super().__init__()
        self.tokenizer, self.transformer = tokenizer, transformer.requires_grad_(not frozen)
        self.joint, self.symmetric, self.frozen = joint, symmetric, frozen
        self.depth = depth
        self.precision, self.width = torch.float32, transformer.config.hidden_size
        self._longest = most_pieces(tokenizer, transformer)
        if getattr(transformer, "pooler", None) is not None:
            transformer.pooler.requires_grad_(False)  # unused, and DDP would wait for its gradient

    def train(self, mode: bool = True) -> "PairEncoder":
        return super().train(mode and not self.frozen)

    def forward(self, batch: Batch) -> PieceVectors:
        inputs, words = self.tokenised(batch)
        lengths, device = list(map(len, inputs["input_ids"])), self.transformer.device
        by_length = np.argsort(lengths, kind="stable").tolist()
        at_once = _SEQUENCES_PER_PASS.get(device.type, len(lengths))
        vectors: dict[int, Tensor] = {}
        for some in chunks(by_length, at_once):
            chosen = {name: [rows[k] for k in some] for name, rows in inputs.items()}
            tensors = {name: t.to(device) for name, t in padded(chosen, self.tokenizer).items()}
            with torch.autocast(device.type, self.precision, self.precision != torch.float32):
                states = self._states(tensors).float()
            vectors |= {k: state[: lengths[k]] for k, state in zip(some, states, strict=True)}
        pieces = torch.cat([vectors[k] for k in range(len(lengths))])
        return PieceVectors(pieces, lengths, torch.tensor(words, device=device))

    def tokenised(self, batch: Batch) -> tuple[Any, list[int]]:
        """The encoder's inputs, and each piece's word. Refuses a sequence that is too long."""
        texts = [text.words.tolist() for pair in batch.inputs for text in pair]
        sequences = self._sequences(texts)
        sides = ([texts[k] for k in side] for side in zip(*sequences, strict=True))
        inputs = self.tokenizer(*sides, is_split_into_words=True, verbose=False)
        starts, words = offsets_of(np.array(list(map(len, texts)))).tolist(), []
        for number, members in enumerate(sequences):
            if (length := len(inputs["input_ids"][number])) > self._longest:
                name = (batch.ids or batch.inputs)[members[0] // 2]
                advice = "; model.joint=false reads each side alone" if self.joint else ""
                raise LCLRError(
                    f"example {name} has {length} word pieces, and the encoder reads at most "
                    f"{self._longest}{advice}"
                )
            places = zip(inputs.sequence_ids(number), inputs.word_ids(number), strict=True)
            words += [-1 if word is None else starts[members[side]] + word for side, word in places]
        return inputs, words

    def _states(self, tensors: dict[str, Tensor]) -> Tensor:
        if self.depth is None:
            return self.transformer(**tensors).last_hidden_state
        return self.transformer(**tensors, output_hidden_states=True).hidden_states[self.depth]

    def _sequences(self, texts: list[list[str]]) -> list[list[int]]:
        """The texts in each sequence."""
        if not self.joint:
            return [[k] for k in range(len(texts))]
        pairs = [[k, k + 1] for k in range(0, len(texts), 2)]
        return [sorted(pair, key=texts.__getitem__) for pair in pairs] if self.symmetric else pairs


def word_vectors(encoded: PieceVectors, pairs: Sequence[ParsedPair]) -> tuple[Tensor, ...]:
    """The mean of each word's pieces: a (words, d) tensor for a, then for b, of each pair."""
    counts = [len(text) for pair in pairs for text in pair]
    rows, pieces = encoded.words + 1, encoded.pieces
    sums = pieces.new_zeros(sum(counts) + 1, pieces.shape[1]).index_add(0, rows, pieces)
    means = sums / torch.bincount(rows, minlength=len(sums)).clamp(min=1)[:, None]
    return means[1:].split(counts)
