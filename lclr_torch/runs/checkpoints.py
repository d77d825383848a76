"""The state of an unfinished run, in one safetensors file. See docs/reference/run_folder.md."""

import json
import logging
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.learning.learners.learner import State
from lclr_torch.reporting.run_files import CHECKPOINTS
from lclr_torch.runs.migrations import FORMAT_VERSION, check_version
from lclr_torch.runs.migrations.unfinished import migrated_checkpoint
from lclr_torch.support.files import write_atomically

log = logging.getLogger(__name__)

_TREE, _CHECKSUM = "tree", "sha256"


class Checkpoints:
    """Keeps the last two, so that one that is damaged costs only time.

    Args:
        folder: None keeps nothing.
        seconds: how long to train between two checkpoints within an epoch.
    """

    def __init__(self, folder: Path | None, seconds: float = 0.0) -> None:
        self._paths = [folder / name for name in CHECKPOINTS] if folder else []
        self._seconds, self._written = seconds, monotonic()

    def exist(self) -> bool:
        return any(path.exists() for path in self._paths)

    def is_due(self) -> bool:
        return monotonic() >= self._written + self._seconds

    def write(self, state: State) -> None:
        if not self._paths:
            return
        tensors: dict[str, Tensor] = {}
        tree = {"format_version": FORMAT_VERSION, "state": _packed(state, tensors)}
        tensors[_TREE] = _as_tensor(json.dumps(tree).encode())
        tensors[_CHECKSUM] = _as_tensor(_checksum(tensors))
        write_atomically(self._paths[0], save(tensors), keep_as=self._paths[1])
        self._written = monotonic()

    def read(self) -> State | None:
        """The latest that is whole, or None if none was ever written."""
        damaged: list[Path] = []
        for path in filter(Path.exists, self._paths):
            try:
                state = _read(path)
            except (OSError, ValueError, KeyError, SafetensorError):
                damaged.append(path)
                continue
            for latest in damaged:
                log.warning("%s is damaged; going on from the checkpoint before it", latest)
                latest.unlink()  # or the next write would keep it in place of the good one
            return state
        if damaged:
            raise LCLRError(
                f"{' and '.join(map(str, damaged))}: damaged, and there is no other checkpoint. "
                "Delete what is named to start the run again"
            )
        return None

    def remove(self) -> None:
        for path in self._paths:
            path.unlink(missing_ok=True)


def _read(path: Path) -> State:
    tensors = load(path.read_bytes())
    if tensors.pop(_CHECKSUM).numpy().tobytes() != _checksum(tensors):
        raise ValueError("wrong checksum")
    tree = json.loads(tensors[_TREE].numpy().tobytes())
    check_version(tree["format_version"], path)
    return migrated_checkpoint(_unpacked(tree["state"], tensors), tree["format_version"])


def _packed(value: Any, tensors: dict[str, Tensor]) -> Any:
    """JSON in which each object names a type that JSON lacks. Arrays move to `tensors`."""
    if isinstance(value, Tensor | np.ndarray):
        name = str(len(tensors))
        tensor = torch.as_tensor(value).detach()
        tensors[name] = tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
        return {"tensor" if isinstance(value, Tensor) else "array": name}
    if isinstance(value, Mapping):
        return {"dict": [[key, _packed(item, tensors)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        items = [_packed(item, tensors) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    return value.item() if isinstance(value, np.generic) else value


def _unpacked(value: Any, tensors: Mapping[str, Tensor]) -> Any:
    match value:
        case {"tensor": name}:
            return tensors[name].clone()
        case {"array": name}:
            return tensors[name].numpy().copy()
        case {"dict": items}:
            return {key: _unpacked(item, tensors) for key, item in items}
        case {"tuple": items}:
            return tuple(_unpacked(items, tensors))
        case [*items]:
            return [_unpacked(item, tensors) for item in items]
    return value


def _checksum(tensors: Mapping[str, Tensor]) -> bytes:
    digest = sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.digest()


def _as_tensor(content: bytes) -> Tensor:
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)
