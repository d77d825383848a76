"""The baseline: the rule of Dou and Neubig (2021), on the same encoder and with no fine-tuning."""

from collections.abc import Sequence

import torch

from lclr_torch.data.rows import chunks
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.words.spaced import DEFAULT_ENCODER
from lclr_torch.resources.pretrained import padded
from lclr_torch.resources.text_encoder import TextEncoder

_LAYER, _THRESHOLD = 8, 1e-3
_PAIRS_AT_ONCE, _TEXTS_PER_PASS = 128, 32


class Thresholding:
    """Two words are linked if two of their pieces pass the threshold in both softmaxes.

    Like `lclr align`, it skips the later layers and encodes texts of like length together.
    """

    def __init__(self) -> None:
        encoder = TextEncoder(DEFAULT_ENCODER, layer=_LAYER)._frozen
        self.tokenizer, self.model = encoder.tokenizer, encoder.transformer

    @torch.inference_mode()
    def __call__(self, pairs: Sequence[Pair]) -> list[set[tuple[int, int]]]:
        found = []
        for some in chunks(pairs, _PAIRS_AT_ONCE):
            texts = [tuple(text.words) for pair in some for text in pair]
            encoded = self._encoded(sorted(set(texts), key=lambda words: len(" ".join(words))))
            for a, b in zip(texts[::2], texts[1::2], strict=True):
                (of_a, words_a), (of_b, words_b) = encoded[a], encoded[b]
                products = of_a @ of_b.T
                passing = torch.minimum(products.softmax(0), products.softmax(1)) > _THRESHOLD
                found.append({(words_a[i], words_b[j]) for i, j in passing.nonzero().tolist()})
        return found

    def _encoded(self, texts: Sequence[tuple[str, ...]]) -> dict:
        """For each text, its pieces' vectors and the numbers of their words."""
        encoded = {}
        for some in chunks(texts, _TEXTS_PER_PASS):
            pieces = self.tokenizer(list(map(list, some)), is_split_into_words=True)
            vectors = self.model(**padded(pieces, self.tokenizer)).last_hidden_state
            for k, text in enumerate(some):
                words = pieces.word_ids(k)[1:-1]
                encoded[text] = vectors[k, 1 : len(words) + 1], words
        return encoded
