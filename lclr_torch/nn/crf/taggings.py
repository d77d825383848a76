"""A CRF's questions, put to the layer. That takes a copy of the transitions for each word."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from lclr_torch.nn.crf.chains import UNLABELLED
from lclr_torch.nn.known_parts import known_parts
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.layout import Layout, common_dtype
from lclr_torch.nn.sums import log_sum
from lclr_torch.nn.transfers import cast
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Rule, Space
from lclr_torch.spaces.structures.taggings import tagging


@dataclass(frozen=True, eq=False)
class Taggings:
    """The `scores` of each method are the emissions, the start, the transitions and the end."""

    k: int
    rules: Rule | None
    _spaces: dict[int, Space] = field(default_factory=dict, init=False)

    def log_prob(self, tags: np.ndarray, is_word: np.ndarray, *scores: Tensor) -> Tensor:
        (blocks, spaces), given = (
            self._batch(is_word, *scores),
            tags[_words_first(is_word)][..., None],
        )
        allowed = (given == np.arange(self.k)) | (given == UNLABELLED)
        total = log_sum(Layout(blocks, spaces).flatten(blocks), spaces)
        log_p = total.log_mass(known_parts({"tag": allowed}, spaces, "tags").zeros)
        return cast(log_p, common_dtype(scores), scores[0].device)

    def marginals(self, is_word: np.ndarray, *scores: Tensor) -> Tensor:
        packed = ILPLayer().distribution(*self._batch(is_word, *scores)).marginals["tag"]
        return cast(_in_place(packed, is_word), common_dtype(scores), scores[0].device)

    def decode(self, is_word: np.ndarray, *scores: Tensor) -> Tensor:
        is_tagged, tags = _in_place(
            ILPLayer()(*self._batch(is_word, *scores)).h["tag"], is_word
        ).max(2)
        return tags.where(is_tagged > 0, UNLABELLED).to(scores[0].device)

    def _batch(self, is_word: np.ndarray, *scores: Tensor) -> tuple[dict[str, Tensor], SpaceBatch]:
        """On the CPU, with each example's words first. The tags' scores include start and end."""
        emissions, start, transitions, end = (each.cpu() for each in scores)
        (batch, n), lengths = is_word.shape, is_word.sum(axis=1)
        tag, place = (
            emissions[_words_first(is_word)].double(),
            torch.arange(n, device="cpu")[:, None],
        )
        tag = (
            tag
            + start.where(place == 0, 0)
            + end.where(place == torch.from_numpy(lengths - 1)[:, None, None], 0)
        )
        blocks = {"tag": tag, "transition": transitions.expand(batch, max(n - 1, 0), -1, -1)}
        distinct, index = np.unique(lengths.tolist() or [0], return_inverse=True)
        return blocks, SpaceBatch(map(self._space, distinct.tolist()), index[:batch])

    def _space(self, n: int) -> Space:
        if n not in self._spaces:
            space = tagging(n, self.k)
            self._spaces[n] = space if self.rules is None or n == 0 else space.where(self.rules)
        return self._spaces[n]


def _words_first(is_word: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(len(is_word))[:, None], np.argsort(~is_word, axis=1, kind="stable")


def _in_place(packed: Tensor, is_word: np.ndarray) -> Tensor:
    """The reverse of indexing by `_words_first`."""
    examples, order = _words_first(is_word)
    return packed[examples, order.argsort(axis=1)]
