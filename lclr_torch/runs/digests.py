"""Hashes by which a run recognises its data and its features."""

import json
import re
from collections.abc import Iterable
from hashlib import sha256
from typing import Any


def digest(values: Iterable) -> str:
    listed = list(values)
    try:
        text = json.dumps(listed, default=_content)
    except (TypeError, ValueError, RecursionError):  # keys that JSON lacks, or a cycle
        text = _without_addresses(listed)
    return sha256(text.encode(errors="backslashreplace")).hexdigest()


def _content(value: Any) -> Any:
    """Of an input that JSON lacks. A repr may cut an array short, or hold an address."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return getattr(value, "__dict__", None) or _without_addresses(value)


def _without_addresses(value: Any) -> str:
    return re.sub(r" at 0x\w+", "", repr(value))
