"""Writing a file so that a kill or a full disk leaves either the old one or the new one."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from lclr_torch.errors import LCLRError


def write_atomically(
    path: Path, content: bytes, *, keep_as: Path | None = None, shared: bool = False
) -> None:
    """Replace `path` in one step.

    Args:
        keep_as: where the old file goes, once the new one is on the disk.
        shared: other processes may be writing the same file.
    """
    partial = path.with_name(f".{path.name}.{uuid4().hex[:8] if shared else 'partial'}")
    try:
        partial.unlink(missing_ok=True)  # in a folder from someone else, it may be a link
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if keep_as is not None and path.exists():
            path.replace(keep_as)
        partial.replace(path)
    except OSError as error:
        raise LCLRError(
            f"cannot write {path}: {error.strerror or error}. What was saved before is intact"
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any, *, indent: int | None = None) -> None:
    write_atomically(path, (json.dumps(value, indent=indent, default=float) + "\n").encode())


def json_line(value: Any) -> str:
    """An answer may be of any type. A value or a key that JSON lacks is written as its text."""
    try:
        return json.dumps(value, ensure_ascii=False, default=_as_json) + "\n"
    except TypeError:
        return json.dumps(_with_text_keys(value), ensure_ascii=False, default=_as_json) + "\n"


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return list(map(_with_text_keys, value)) if isinstance(value, list | tuple) else value
