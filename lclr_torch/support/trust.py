"""What a run's folder may ask for, given that it may come from anyone.

Each saved value must be plain data, or name what is built in, what is on this machine already, or
what the user has allowed. Whatever is not known to be one of those is refused.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from lclr_torch.errors import LCLRError
from lclr_torch.support.imports import imported

Allowed = Iterable[str | Callable]

FILE_KEYS = [
    *(f"data.{split}" for split in ("train", "dev", "test")),
    *(f"alignments.{split}{of}" for split in ("train", "dev", "test") for of in ("", "_links")),
]
RESOURCE_KEYS = "task.parser", "task.encoder", "model.encoder"
# Any text will do for these, since it only says what to read, and how.
_TEXT_KEYS = {*FILE_KEYS, "data.columns", "data.positive_label", "task.wordnet", "device"}
# A word can name an option or a built-in, and never code: an import path has a dot.
_WORD = re.compile(r"\w[\w-]*")
# With no leading underscore, as the keys have that make Hydra import and call.
_KEY = re.compile(r"[^\W_]\w*([./][^\W_]\w*)*")
_DEFAULT_RESOURCES = {
    "auto",
    "en_core_web_sm",
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-bert/bert-base-multilingual-cased",
}


def is_trusted(key: str, value: Any) -> bool:
    """Whether a saved setting may be used without asking."""
    if not _KEY.fullmatch(key):
        return False
    if key in RESOURCE_KEYS and value is not None:
        return _is_at_hand(key, str(value))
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


def check_resource(key: str, name: str | None, allowed: Allowed) -> None:
    """Refuse a saved run's parser or encoder, unless it is trusted or the caller allows it."""
    if name not in list(allowed) and not is_trusted(key, name):
        raise LCLRError(
            f"this run was trained with {key}={name}, which is not installed, and is never "
            f"downloaded or run unasked. If you trust it, add --allow {name}; in Python, "
            f"lclr.load(path, allow=[{name!r}])"
        )


def granted(path: str, allowed: Allowed) -> Any:
    """The code that a saved run names, if the caller has passed it in or allowed its import."""
    name = path.rpartition(".")[2]
    for item in allowed:
        if item == path:
            return imported(path)
        if getattr(item, "__name__", None) == name:
            return item
    raise LCLRError(
        f"this run was trained with {path}, which is never imported unasked. If you trust it, "
        f"add --allow {path}; in Python, lclr.load(path, allow=[{name}]) or allow=[{path!r}]"
    )


def _is_at_hand(key: str, name: str) -> bool:
    """An encoder's folder is only data, but a spaCy pipeline's names what to import and call."""
    is_folder = Path(name).expanduser().is_dir()
    if key == "task.parser":
        installed = entry_points(group="spacy_models").names
        return not is_folder and name in _DEFAULT_RESOURCES | installed
    return "${" not in name and (is_folder or name in _DEFAULT_RESOURCES or _is_downloaded(name))


def _is_downloaded(encoder: str) -> bool:
    try:
        from huggingface_hub import try_to_load_from_cache

        return isinstance(try_to_load_from_cache(encoder, "config.json"), str)
    except (ImportError, ValueError):  # no extra `text`, or no name that the hub could have
        return False
