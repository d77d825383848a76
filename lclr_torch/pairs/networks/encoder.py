"""Encoding pairs of sentences with a pretrained encoder."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.pairs.text.parses import ParsedPair
from lclr_torch.resources.piece_encoder import PieceEncoder
from lclr_torch.spaces.batch import offsets_of


class PieceVectors(NamedTuple):
    """A vector for each word piece of a batch, special ones included."""

    pieces: Tensor  # (pieces, d), by sequence
    lengths: list[int]  # of the sequences
    words: Tensor  # (pieces,): its word, numbered by pair and then by side; −1 for none


class PairEncoder(PieceEncoder):
    """Encodes both sides in one sequence if `joint`, and else each alone.

    Args:
        symmetric: put the sides in alphabetical order, so that (a, b) reads as (b, a) does.
    """

    def __init__(self, *model: Any, joint: bool, symmetric: bool, **options: Any) -> None:
        super().__init__(*model, **options)
        self.joint, self.symmetric = joint, symmetric

    def forward(self, batch: Batch) -> PieceVectors:
        inputs, words = self.tokenised(batch)
        pieces, lengths = self.pieces(inputs), list(map(len, inputs["input_ids"]))
        return PieceVectors(pieces, lengths, torch.tensor(words, device=pieces.device))

    def tokenised(self, batch: Batch) -> tuple[Any, list[int]]:
        """The encoder's inputs, and each piece's word. Refuses a sequence that is too long."""
        texts = [text.words.tolist() for pair in batch.inputs for text in pair]
        sequences = self._sequences(texts)
        sides = ([texts[k] for k in side] for side in zip(*sequences, strict=True))
        inputs = self.tokenizer(*sides, is_split_into_words=True, verbose=False)
        starts, words = offsets_of(np.array(list(map(len, texts)))).tolist(), []
        for number, members in enumerate(sequences):
            if (length := len(inputs["input_ids"][number])) > self.longest:
                name = (batch.ids or batch.inputs)[members[0] // 2]
                advice = "; model.joint=false reads each side alone" if self.joint else ""
                raise LCLRError(
                    f"example {name} has {length} word pieces, and the encoder reads at most "
                    f"{self.longest}{advice}"
                )
            places = zip(inputs.sequence_ids(number), inputs.word_ids(number), strict=True)
            words += [-1 if word is None else starts[members[side]] + word for side, word in places]
        return inputs, words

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
