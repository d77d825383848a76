"""Hashes by which a run recognises its data and its features."""

import json
import re
from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import Any

import numpy as np
import torch
from torch import Tensor

_SMALL = 256  # items


def digest(values: Iterable, as_json: Callable[[Any], Any] | None = None) -> str:
    """`as_json` stands in for what JSON lacks. By default a large array is hashed by its bytes."""
    listed = list(values)
    try:
        text = json.dumps(listed, default=as_json or _bytes_or_content)
    except (TypeError, ValueError, RecursionError):  # keys that JSON lacks, or a cycle
        text = _without_addresses(listed)
    return sha256(text.encode(errors="backslashreplace")).hexdigest()


def _bytes_or_content(value: Any) -> Any:
    if isinstance(value, Tensor) and value.layout == torch.strided and value.numel() > _SMALL:
        value = value.detach().cpu()
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    if isinstance(value, np.ndarray) and value.size > _SMALL and value.dtype != object:
        return [value.dtype.str, value.shape, sha256(value.tobytes()).hexdigest()]
    return content(value)


def content(value: Any) -> Any:
    """Of an input that JSON lacks. A repr may cut an array short, or hold an address."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return getattr(value, "__dict__", None) or _without_addresses(value)


def _without_addresses(value: Any) -> str:
    return re.sub(r" at 0x\w+", "", repr(value))
