"""Finding a named corpus's files: under $LCLR_DATA, or else from the publisher."""

import os
from pathlib import Path

from lclr_torch.errors import LCLRError


def corpus_file(relative: str, *, url: str, sha256: str) -> Path:
    """The local path of one file. A download is checked against its hash, and cached."""
    root = os.environ.get("LCLR_DATA")
    if root and (local := Path(root, relative).expanduser()).is_file():
        return local
    import pooch

    cached = pooch.os_cache("lclr-torch") / relative
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", cached.name, cached.parent))
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
        raise LCLRError(
            f"cannot download {url} ({cause}). Fetch it yourself, save it as "
            f"$LCLR_DATA/{relative}, and set LCLR_DATA (now {root or 'unset'})"
        ) from error
