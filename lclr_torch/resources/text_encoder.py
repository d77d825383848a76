"""A vector for each word or each text, from a Hugging Face encoder.

Both come from a text's *sums*, (1 + words, width + 1). A row is the sum over one word's pieces,
with their count in its last column. The first row has the pieces that the tokenizer adds.
"""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from hashlib import sha256
from itertools import pairwise
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from lclr_torch.data.rows import chunks
from lclr_torch.data.sources import items_of
from lclr_torch.errors import LCLRError
from lclr_torch.nn.checks import check_flag, check_positive
from lclr_torch.resources.piece_encoder import PieceEncoder
from lclr_torch.resources.pretrained import pretrained, unavailable, untrained
from lclr_torch.resources.resource import Resource, content_of, require
from lclr_torch.resources.trust import check_resource
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.support.files import write_atomically

Text = str | Sequence[str]

_TEXTS_PER_PASS = 32  # with no gradient to keep
_WINDOW = 256  # word pieces that are encoded together
_REVISION = 3  # of what the cache holds
_RATE_TIMES_WIDTH = 0.02  # gives the customary rates: 5e-5 for MiniLM, 2.6e-5 for BERT

_saved_in: ContextVar[Path | None] = ContextVar("saved_in", default=None)


class Pieces(NamedTuple):
    """The word pieces of one text, without those that the tokenizer adds."""

    vectors: np.ndarray  # (pieces, width)
    words: np.ndarray  # (pieces,) the number of the word that each is in


class TextEncoder(Resource[np.ndarray], nn.Module):
    """A pretrained encoder, as a module from texts to vectors.

    A text is a list of words, or a string that is split at white space. A text of more than 256
    word pieces is read in windows of that size. No code that comes with the encoder is run.

    Args:
        name: a model's name on the Hugging Face hub, or a folder.
        frozen: if True, the module has no parameters, its vectors are cached on disk in float16,
            and a run saves only its name. If False it is fine-tuned, and a run saves it whole.
        layer: whose vectors are used: its number from 1, or as a float its share of the depth. By
            default it is the last.
        lr: its learning rate in `lclr.train`, whatever that of the other weights is. By default it
            is 0.02 / `width`.
    """

    setting, library = "encoder", "transformers"
    _compressible = False
    _kept_in_memory = 2**18
    _like: Tensor

    def __init__(
        self,
        name: str | PathLike,
        frozen: bool = True,
        *,
        layer: float | None = None,
        lr: float | None = None,
    ) -> None:
        if not isinstance(name, str | PathLike):
            raise LCLRError(f"an encoder is a name on the hub or a folder, got {name!r:.60}")
        check_flag("frozen", frozen)
        if lr is not None:
            check_positive("the encoder's lr", lr)
        nn.Module.__init__(self)
        Resource.__init__(self, fspath(name))
        self._layer, self._lr = layer, lr
        self.register_buffer("_like", torch.empty(0), persistent=False)  # follows `to`
        saved = None if (folder := _saved_in.get()) is None else self._place_in(folder)
        self.tuned: PieceEncoder | None = None
        if saved and not frozen:
            self.tuned = PieceEncoder(*untrained(saved), frozen=False)
        elif saved:
            check_resource("encoder", self.name)
            if (version := saved.with_suffix(".txt")).is_file():
                self.version = version.read_text("utf-8")
        elif not frozen:
            self.tuned = self._loaded(frozen=False).train()

    def forward(self, texts: Iterable[Text]) -> Tensor:
        """(batch, words, width), padded with zeros. A word's vector is the mean of its pieces'."""
        return pad_sequence([_means(sums[1:]) for sums in self._sums(texts)], batch_first=True)

    def pooled(self, texts: Iterable[Text]) -> Tensor:
        """(batch, width): the mean over all pieces of each text."""
        return _means(torch.stack([sums.sum(dim=0) for sums in self._sums(texts)]))

    @property
    def width(self) -> int:
        """The length of a vector."""
        # A cached vector tells, with no need to load the model.
        return self.vectors([["a"]])[0].shape[1] if self.tuned is None else self.tuned.width

    @property
    def lr(self) -> float:
        """The learning rate that suits it, for the optimiser of a loop of your own too."""
        return self._lr or _RATE_TIMES_WIDTH / self.width

    def vectors(self, texts: Iterable[Sequence[str]], *, keep: bool = True) -> list[np.ndarray]:
        """For each list of words, (words, width) in float16: the sum over each word's pieces.

        Args:
            keep: False adds nothing to the cache on disk.
        """
        return [sums[1:, :-1] for sums in self._fetch(list(map(_key, texts)), keep=keep)]

    def pieces(self, texts: Iterable[Sequence[str]]) -> list[Pieces]:
        """For each list of words, from the frozen encoder. They are not cached."""
        require(self.library)
        listed = list(map(list, texts))
        vectors, rows = _pieces(self._frozen, listed, on_cpu=_TEXTS_PER_PASS)
        found, starts = [], offsets_of(np.array([1 + len(words) for words in listed]))
        for start, end in pairwise(starts):
            in_a_word = (start < rows) & (rows < end)
            found.append(Pieces(vectors.numpy(force=True)[in_a_word], rows[in_a_word] - start - 1))
        return found

    def prepare(self, texts: Iterable[Sequence[str]]) -> None:
        self._fill(map(_key, texts))

    def save(self, folder: Path) -> None:
        """Write what the constructor needs within `restoring(folder)`."""
        folder.mkdir(exist_ok=True)
        if self.tuned is None:
            write_atomically(self._place_in(folder).with_suffix(".txt"), self.version.encode())
        else:
            self.tuned.save(self._place_in(folder))

    def extra_repr(self) -> str:
        return f"{self.name!r}, frozen={self.tuned is None}"

    def _place_in(self, folder: Path) -> Path:
        return folder / sha256(json.dumps([self.name, self._layer]).encode()).hexdigest()[:12]

    def _sums(self, texts: Iterable[Text]) -> list[Tensor]:
        if not (listed := list(map(_words, items_of(texts, "a list of texts")))):
            raise LCLRError("an encoder needs at least one text")
        if self.tuned is not None:
            return [sums.to(self._like) for sums in _summed(self.tuned, listed)]
        return [torch.tensor(sums).to(self._like) for sums in self._fetch(list(map(_key, listed)))]

    def _locate(self) -> tuple[str, str]:
        content = f"revision {_REVISION}, layer {self._layer}"
        if self._commit:
            return f"{self.name} at {self._commit[:12]}", content
        return sha256(content_of(Path(self.name).expanduser()).encode()).hexdigest()[:12], content

    @cached_property
    def _commit(self) -> str | None:
        """Of the hub's model, as it was first downloaded. A folder has none."""
        if Path(self.name).expanduser().is_dir():
            return None
        try:
            from huggingface_hub import hf_hub_download, try_to_load_from_cache

            config = try_to_load_from_cache(self.name, "config.json")
            if not isinstance(config, str):
                config = hf_hub_download(self.name, "config.json")
        except Exception as error:  # the hub's errors share no base
            raise unavailable(self.name, error) from error
        return Path(config).parent.name

    @cached_property
    def _frozen(self) -> PieceEncoder:
        """It is no submodule, and so in no `state_dict`."""
        with torch.random.fork_rng(devices=[]):  # or a seed's run would depend on the cache
            return self._loaded(frozen=True)

    def _loaded(self, *, frozen: bool) -> PieceEncoder:
        tokenizer, transformer = pretrained(self.name, revision=self._commit or "main")
        if self._layer is not None:
            _drop_later_layers(transformer, self._layer)
        return PieceEncoder(tokenizer, transformer, frozen=frozen)

    def _compute(self, keys: list[str]) -> Iterator[bytes]:
        encoder = self._frozen.to(self._like.device)
        for texts in chunks(map(json.loads, keys)):
            for sums in _summed(encoder, texts, on_cpu=_TEXTS_PER_PASS):
                np.save(file := io.BytesIO(), sums.half().numpy(force=True))
                yield file.getvalue()

    def _decode(self, value: bytes) -> np.ndarray:
        return np.load(io.BytesIO(value))


@contextmanager
def restoring(folder: Path) -> Iterator[None]:
    """An encoder that is built meanwhile is the one that `TextEncoder.save` put in this folder."""
    token = _saved_in.set(folder)
    try:
        yield
    finally:
        _saved_in.reset(token)


def _words(text: Any) -> list[str]:
    if isinstance(text, str):
        return text.split()
    words = list(items_of(text, "each text to be a string or a list of words"))
    if not all(isinstance(word, str) for word in words):
        raise LCLRError(f"a text is a string or a list of words, got {text!r:.60}")
    return words


def _key(words: Sequence[str]) -> str:
    return json.dumps(list(words))


def _summed(encoder: PieceEncoder, texts: list[list[str]], **options: int) -> tuple[Tensor, ...]:
    vectors, rows = _pieces(encoder, texts, **options)
    pieces, counts = nn.functional.pad(vectors, (0, 1), value=1.0), [1 + len(t) for t in texts]
    sums = pieces.new_zeros(sum(counts), pieces.shape[1])
    return sums.index_add(0, torch.tensor(rows, device=sums.device), pieces).split(counts)


def _pieces(
    encoder: PieceEncoder, texts: list[list[str]], **options: int
) -> tuple[Tensor, np.ndarray]:
    """The vectors of all the texts' pieces, and for each its row among all their sums."""
    inputs = encoder.tokenizer(
        texts,
        is_split_into_words=True,
        truncation=True,
        max_length=min(_WINDOW, encoder.longest),
        return_overflowing_tokens=True,
    )
    counts = [1 + len(words) for words in texts]
    starts = offsets_of(np.array(counts))[inputs.pop("overflow_to_sample_mapping")].tolist()
    rows = [
        start if word is None else start + 1 + word
        for window, start in enumerate(starts)
        for word in inputs.word_ids(window)
    ]
    return encoder.pieces(inputs, **options), np.array(rows, np.int64)


def _means(sums: Tensor) -> Tensor:
    return sums[:, :-1] / sums[:, -1:].clamp(min=1)


def _drop_later_layers(model: Any, layer: float) -> None:
    depth = model.config.num_hidden_layers
    number = layer if isinstance(layer, int) else max(round(layer * depth), 1)
    if not 1 <= number <= depth:
        raise LCLRError(f"the layer must be from 1 to {depth} for this encoder, got {number}")
    stacks = (module for module in model.modules() if isinstance(module, nn.ModuleList))
    del next((stack for stack in stacks if len(stack) == depth), [])[number:]
    model.config.num_hidden_layers = number  # for encoders that share or count their layers
