"""A vector for each word, from a frozen Hugging Face encoder."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.text.pretrained import most_pieces, padded, pretrained, unavailable
from lclr_torch.pairs.text.resource import Resource, content_of

_TEXTS_PER_PASS = 32
_WINDOW = 256  # word pieces that are encoded together
_REVISION = 2  # of the cached vectors; the first may come from an encoder that we now refuse


class Encoder(Resource[np.ndarray]):
    """A model's name on the hub, or a folder.

    Args:
        layer: whose vectors are used: its number from 1, or as a float its share of the depth. By
            default it is the last.
    """

    setting, library = "encoder", "transformers"
    _compressible = False
    _kept_in_memory = 2**13

    def __init__(self, name: str, layer: float | None = None) -> None:
        if not isinstance(name, str | PathLike):
            raise LCLRError(f"an encoder is a name on the hub or a folder, got {name!r:.60}")
        super().__init__(name)
        self._layer = layer

    def vectors(self, texts: Iterable[Sequence[str]], *, keep: bool = True) -> list[np.ndarray]:
        """For each list of words, (words, d) in float16: the sum over each word's pieces.

        Args:
            keep: False adds nothing to the cache on disk.
        """
        return self._fetch([json.dumps(list(words)) for words in texts], keep=keep)

    def prepare(self, texts: Iterable[Sequence[str]]) -> None:
        self._fill(json.dumps(list(words)) for words in texts)

    def _locate(self) -> tuple[str, str]:
        content = f"revision {_REVISION}, layer {self._layer}"
        if self._commit:
            return f"{self.name} at {self._commit[:12]}", content
        return sha256(content_of(Path(self.name).expanduser()).encode()).hexdigest()[:12], content

    @cached_property
    def _commit(self) -> str | None:
        """Of the hub's model, as it was first downloaded. A folder has none."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if Path(self.name).expanduser().is_dir():
            return None
        try:
            config = try_to_load_from_cache(self.name, "config.json")
            if not isinstance(config, str):
                config = hf_hub_download(self.name, "config.json")
        except Exception as error:  # the hub's errors share no base
            raise unavailable(self.name, "task.encoder", error) from error
        return Path(config).parent.name

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        tokenizer, model = pretrained(
            self.name, key="task.encoder", revision=self._commit or "main"
        )
        if self._layer is not None:
            _drop_later_layers(model, self._layer)
        return tokenizer, model

    def _compute(self, keys: list[str]) -> Iterator[bytes]:
        texts = list(map(json.loads, keys))
        for first in range(0, len(texts), _TEXTS_PER_PASS):
            for vectors in self._encoded(texts[first : first + _TEXTS_PER_PASS]):
                np.save(file := io.BytesIO(), vectors.astype(np.float16))
                yield file.getvalue()

    def _encoded(self, texts: list[list[str]]) -> list[np.ndarray]:
        import torch

        tokenizer, model = self._model
        pieces = tokenizer(
            texts,
            is_split_into_words=True,
            truncation=True,
            max_length=min(_WINDOW, most_pieces(tokenizer, model)),
            return_overflowing_tokens=True,
        )
        owners = pieces.pop("overflow_to_sample_mapping")
        with torch.inference_mode():
            windows = model(**padded(pieces, tokenizer)).last_hidden_state.numpy()
        sums = [np.zeros((len(words), windows.shape[-1]), np.float32) for words in texts]
        for number, (owner, window) in enumerate(zip(owners, windows, strict=True)):
            for word, vector in zip(pieces.word_ids(number), window, strict=False):
                if word is not None:
                    sums[owner][word] += vector
        return sums

    def _decode(self, value: bytes) -> np.ndarray:
        return np.load(io.BytesIO(value))


def _drop_later_layers(model: Any, layer: float) -> None:
    from torch import nn

    depth = model.config.num_hidden_layers
    number = layer if isinstance(layer, int) else max(round(layer * depth), 1)
    if not 1 <= number <= depth:
        raise LCLRError(f"task.layer must be from 1 to {depth} for this encoder, got {number}")
    stacks = (module for module in model.modules() if isinstance(module, nn.ModuleList))
    del next((stack for stack in stacks if len(stack) == depth), [])[number:]
    model.config.num_hidden_layers = number  # for encoders that share or count their layers
