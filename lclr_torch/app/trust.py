"""Which of a saved job's settings may be used again without asking.

Each must be plain data, or name what is built in or on this machine already. Whatever is not known
to be one of those is refused.
"""

import re
from collections.abc import Mapping
from typing import Any

from lclr_torch.data.fields import ROLES
from lclr_torch.resources.trust import is_at_hand

FILE_KEYS = [
    *(f"data.{split}" for split in ("train", "dev", "test")),
    *(f"alignments.{split}{of}" for split in ("train", "dev", "test") for of in ("", "_links")),
]
RESOURCE_KEYS = "task.parser", "task.encoder", "model.encoder"
# Any text will do for these, since it only says what to read, and how.
_TEXT_KEYS = {*FILE_KEYS, "data.columns", "data.positive_label", "task.wordnet", "device"}
_TEXT_KEYS |= {f"data.fields.{role}" for role in ROLES}
# A word can name an option or a built-in, and never code: an import path has a dot.
_WORD = re.compile(r"\w[\w-]*")
# With no leading underscore, as the keys have that make Hydra import and call.
_KEY = re.compile(r"[^\W_]\w*([./][^\W_]\w*)*")


def is_trusted(key: str, value: Any) -> bool:
    """Whether a saved setting may be used without asking."""
    if not _KEY.fullmatch(key):
        return False
    if key in RESOURCE_KEYS and value is not None:
        return is_at_hand(key, str(value))
    match value:
        case None | bool() | int() | float():
            return True
        case str() if key in _TEXT_KEYS:
            return "${" not in value
        case str():
            return bool(_WORD.fullmatch(value))
        case list():
            return all(is_trusted(key, item) for item in value)
        case Mapping():
            return all(is_trusted(f"{key}.{name}", item) for name, item in value.items())
    return False
