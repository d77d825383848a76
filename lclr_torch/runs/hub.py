"""Models on the Hugging Face Hub."""

import re
from pathlib import Path
from typing import Any

from lclr_torch.errors import LCLRError

_SCHEME = "hf://"
_ADDRESS = re.compile(rf"{_SCHEME}([^/@]+/[^/@]+)(?:@(.+?))?/?")
# A repository may also hold code, pickles and data, none of which is wanted.
_FILES = ["*.json", "*.safetensors", "encoder/*"]


def is_address(path: Any) -> bool:
    return isinstance(path, str) and path.startswith(_SCHEME)


def downloaded(address: str) -> Path:
    """Its folder in the hub's cache, which is also used when the hub cannot be reached."""
    from huggingface_hub import snapshot_download

    if not (parts := _ADDRESS.fullmatch(address)):
        raise LCLRError(f"expected hf://owner/name or hf://owner/name@revision, got {address!r}")
    try:
        return Path(snapshot_download(parts[1], revision=parts[2], allow_patterns=_FILES))
    except (OSError, ValueError) as error:
        raise LCLRError(f"cannot download {address}: {' '.join(str(error).split())}") from error
