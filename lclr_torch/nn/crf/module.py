"""The module. Without rules it uses the kernels of `chains`, and with them the layer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn.checks import check_tensors
from lclr_torch.nn.crf.chains import UNLABELLED, Chains, Counts, expected_counts, viterbi
from lclr_torch.nn.crf.schemes import forbidden_moves
from lclr_torch.nn.crf.taggings import Taggings
from lclr_torch.nn.crf.words import checked_tags, words_of
from lclr_torch.nn.func_transforms import is_transformed, uncompiled
from lclr_torch.nn.layout import common_dtype
from lclr_torch.nn.transfers import as_arrays, cast, like
from lclr_torch.spaces.space import Rule
from lclr_torch.support.checks import check_function, whole_number

_SPREAD = 0.1  # of the first weights


class CRF(nn.Module):
    """A linear-chain conditional random field, to put on top of a network's scores for each tag.

    Its methods take `emissions` of the shape (batch, n, k). `lengths` is (batch,), or a boolean
    mask (batch, n), or None if nothing is padded. A `state_dict` of pytorch-crf loads into it.

    Args:
        tags: their number k, or their names.
        scheme: "BIO", "BIOES" or "BILOU", which rules out ill-formed spans. It needs names, such as
            "O", "B-PER" and "I-PER".
        rules: a function as for `where`, which gets the blocks of `lclr.spaces.tagging` once for
            each length.

    Attributes:
        transitions: (k, k) by from and to.
        start_transitions: (k,) for the first word's tag.
        end_transitions: (k,) for the last word's tag.
    """

    def __init__(
        self, tags: int | Sequence[str], scheme: str | None = None, rules: Rule | None = None
    ) -> None:
        super().__init__()
        names = list(tags) if isinstance(tags, Sequence) else None
        if names is not None and len({n for n in names if isinstance(n, str)}) < len(names):
            raise LCLRError(f"tags must be a number, or distinct names; got {tags!r:.60}")
        if scheme is not None and names is None:
            raise LCLRError("a scheme needs the names of the tags, and not their number")
        if rules is not None:
            check_function("rules", rules)
        k = whole_number("the number of tags", tags if names is None else len(names), 1)
        self.start_transitions = nn.Parameter(torch.empty(k).uniform_(-_SPREAD, _SPREAD))
        self.end_transitions = nn.Parameter(torch.empty(k).uniform_(-_SPREAD, _SPREAD))
        self.transitions = nn.Parameter(torch.empty(k, k).uniform_(-_SPREAD, _SPREAD))
        # No buffer, so that it stays out of the `state_dict` and survives `to_empty`.
        self._forbidden = None if scheme is None else forbidden_moves(names or (), scheme)
        self._taggings = Taggings(k, rules)

    @uncompiled
    def log_prob(self, emissions: Tensor, tags: Tensor, lengths: Any = None) -> Tensor:
        """(batch,) log P(tags), which is −inf for tags that the scheme or the rules do not allow.

        Args:
            tags: (batch, n) indices. A word with −100 is unlabelled, and its tags are summed over.
        """
        scores, is_word = self._scores(emissions), words_of(lengths, *emissions.shape[:2])
        given = checked_tags(tags, is_word, len(self.transitions))
        by_layer = partial(self._taggings.log_prob, given, is_word)
        if (chains := self._chains(scores, is_word)) and (sums := _sums(chains, -1.0)):
            log_p, slopes = sums
            expected_counts(chains, given, 1.0, log_p, slopes)
            for each in slopes:
                each[log_p == -np.inf] = 0
            return _Shortcut.apply((np.minimum(log_p, 0), slopes, by_layer), *scores)
        return by_layer(*scores)

    def forward(self, emissions: Tensor, tags: Tensor, lengths: Any = None) -> Tensor:
        """Calling the module gives `log_prob`, as wrappers such as DDP need."""
        return self.log_prob(emissions, tags, lengths)

    @uncompiled
    def marginals(self, emissions: Tensor, lengths: Any = None) -> Tensor:
        """(batch, n, k) the probability of each word's tags, and zero in the padding."""
        scores, is_word = self._scores(emissions), words_of(lengths, *emissions.shape[:2])
        by_layer = partial(self._taggings.marginals, is_word)
        if (chains := self._chains(scores, is_word)) and (sums := _sums(chains, 1.0)):
            return _Shortcut.apply((np.minimum(sums[1].emissions, 1), None, by_layer), *scores)
        return by_layer(*scores)

    @uncompiled
    @torch.no_grad()
    def decode(self, emissions: Tensor, lengths: Any = None) -> Tensor:
        """(batch, n) the best tags, and −100 in the padding."""
        scores, is_word = self._scores(emissions), words_of(lengths, *emissions.shape[:2])
        tags = np.full(is_word.shape, UNLABELLED)
        if (chains := self._chains(scores, is_word)) and viterbi(chains, tags):
            return torch.from_numpy(tags).to(emissions.device)
        return self._taggings.decode(is_word, *scores)

    def extra_repr(self) -> str:
        return f"tags={len(self.transitions)}"

    def _scores(self, emissions: Tensor) -> list[Tensor]:
        """The emissions, the start, the transitions and the end, with −inf as the scheme says."""
        check_tensors([emissions])
        if emissions.ndim != 3 or emissions.shape[2] != len(self.transitions):
            raise LCLRError(
                f"emissions need the shape (batch, n, {len(self.transitions)}), got "
                f"{tuple(emissions.shape)}"
            )
        weights = self.start_transitions, self.transitions, self.end_transitions
        if self._forbidden is None:
            return [emissions, *weights]
        forbidden = torch.from_numpy(self._forbidden).to(self.transitions.device)
        masks = forbidden[-1, :-1], forbidden[:-1, :-1], forbidden[:-1, -1]
        return [emissions, *map(Tensor.masked_fill, weights, masks, [-np.inf] * 3)]

    def _chains(self, scores: list[Tensor], is_word: np.ndarray) -> Chains | None:
        """None if the layer must do the work. It also says what is wrong with invalid scores."""
        if self._taggings.rules is not None or is_transformed():
            return None
        emissions, *weights = as_arrays([each.detach() for each in scores])
        if not all((each < np.inf).all() for each in weights):
            return None
        doubles = (np.ascontiguousarray(each, np.float64) for each in weights)
        return Chains(np.ascontiguousarray(emissions), is_word, *doubles)


def _sums(chains: Chains, sign: float) -> tuple[np.ndarray, Counts] | None:
    """Over all sequences. None if an example has none, or has an invalid score."""
    batch, n, k = chains.emissions.shape
    shapes, log_z = [(n, k), (k,), (k, k), (k,)], np.zeros(batch)
    counts = Counts(*(np.zeros((batch, *shape), chains.emissions.dtype) for shape in shapes))
    is_valid = expected_counts(chains, np.full((batch, n), UNLABELLED), sign, log_z, counts)
    return (log_z, counts) if is_valid and np.isfinite(log_z).all() else None


class _Shortcut(torch.autograd.Function):
    """A value from the kernels, perhaps with its gradient. The layer gives any other derivative."""

    @staticmethod
    def forward(
        ctx: Any, known: tuple[np.ndarray, Counts | None, Callable], *scores: Tensor
    ) -> Tensor:
        value, ctx.slopes, ctx.by_layer = known
        ctx.save_for_backward(*scores)
        return cast(torch.from_numpy(value), common_dtype(scores), scores[0].device)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        scores, is_higher = ctx.saved_tensors, torch.is_grad_enabled()
        if ctx.slopes is None or is_higher:
            with torch.enable_grad():
                # Views, so that each gets its own derivative even if one depends on another.
                inputs = [s.view_as(s).requires_grad_() for s in scores]
                value = ctx.by_layer(*inputs)
            options: Any = {"create_graph": is_higher, "materialize_grads": True}
            return None, *torch.autograd.grad(value, inputs, grad, **options)
        of_emissions, *shared = map(torch.from_numpy, ctx.slopes)
        factors = like(grad, of_emissions)
        slopes = of_emissions * factors[:, None, None], *(factors @ s.flatten(1) for s in shared)
        return None, *(like(slope, s).view_as(s) for slope, s in zip(slopes, scores, strict=True))
