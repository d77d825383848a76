"""A pretrained transformer with its tokenizer, as a module that gives each word piece a vector."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from lclr_torch.data.rows import chunks
from lclr_torch.resources.pretrained import most_pieces, padded


class PieceEncoder(nn.Module):
    """What every use of an encoder goes through.

    Args:
        frozen: leave the transformer as it is.
        depth: the layer whose vectors it gives, counted from 1; by default the last.

    Attributes:
        precision: what the transformer computes in. Its weights stay in float32.
        longest: the most pieces in a sequence.
    """

    def __init__(
        self, tokenizer: Any, transformer: Any, *, frozen: bool, depth: int | None = None
    ) -> None:
        super().__init__()
        self.tokenizer, self.transformer = tokenizer, transformer.requires_grad_(not frozen)
        self.frozen, self.depth = frozen, depth
        self.precision, self.width = torch.float32, transformer.config.hidden_size
        self.longest = most_pieces(tokenizer, transformer)
        if getattr(transformer, "pooler", None) is not None:
            transformer.pooler.requires_grad_(False)  # unused, and DDP would wait for its gradient

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.frozen)

    def pieces(self, inputs: Mapping[str, Sequence[list[int]]], *, on_cpu: int = 8) -> Tensor:
        """(pieces, width), sequence by sequence, from what the tokenizer gave.

        Args:
            on_cpu: how many sequences of like length share a pass there, since on a CPU padding
                costs what words do.
        """
        lengths, device = list(map(len, inputs["input_ids"])), self.transformer.device
        by_length = np.argsort(lengths, kind="stable").tolist()
        vectors: dict[int, Tensor] = {}
        for some in chunks(by_length, on_cpu if device.type == "cpu" else len(lengths)):
            chosen = {name: [rows[k] for k in some] for name, rows in inputs.items()}
            tensors = {name: t.to(device) for name, t in padded(chosen, self.tokenizer).items()}
            with torch.autocast(device.type, self.precision, self.precision != torch.float32):
                states = self._states(tensors).float()
            vectors |= {k: state[: lengths[k]] for k, state in zip(some, states, strict=True)}
        return torch.cat([vectors[k] for k in range(len(lengths))])

    def save(self, folder: Path) -> None:
        """All that `untrained` needs. The weights are in the model's `state_dict`."""
        self.transformer.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def _states(self, tensors: dict[str, Tensor]) -> Tensor:
        if self.depth is None:
            return self.transformer(**tensors).last_hidden_state
        return self.transformer(**tensors, output_hidden_states=True).hidden_states[self.depth]


def piece_encoders(model: nn.Module) -> list[PieceEncoder]:
    return [module for module in model.modules() if isinstance(module, PieceEncoder)]


def set_precision(model: nn.Module, precision: torch.dtype) -> None:
    for encoder in piece_encoders(model):
        encoder.precision = precision
