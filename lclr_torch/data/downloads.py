"""Finding a named corpus's files: under $LCLR_DATA, or else from the publisher."""

import os
import zipfile
from contextlib import suppress
from pathlib import Path

from lclr_torch.errors import LCLRError
from lclr_torch.support.files import write_atomically
from lclr_torch.support.messages import brief


def local_file(relative: str) -> Path | None:
    root = os.environ.get("LCLR_DATA")
    return path if root and (path := Path(root, relative).expanduser()).is_file() else None


def corpus_file(relative: str, *, url: str, sha256: str) -> Path:
    """The local path of one file. A download is checked against its hash, and cached."""
    if local := local_file(relative):
        return local
    import pooch

    cached = pooch.os_cache("lclr-torch") / relative
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", cached.name, cached.parent))
    except (OSError, ValueError) as error:
        # Every failure of the network or the disk is an OSError.
        cause = brief(str(error)) if isinstance(error, OSError) else "its checksum is wrong"
        raise LCLRError(
            f"cannot download {url} ({cause}). Fetch it yourself, {_where_to_save(relative)}"
        ) from error


def archived_file(relative: str, *, url: str, sha256: str) -> Path:
    """The local path of one file, which its publisher offers in a zip archive with this hash."""
    if local := local_file(relative):
        return local
    import pooch

    wanted = Path(relative)
    path = corpus_file(str(wanted.with_name(url.rpartition("/")[2])), url=url, sha256=sha256)
    with zipfile.ZipFile(path) as archive:
        member = next(n for n in archive.namelist() if Path(n).name == wanted.name.lower())
        content, unpacked = archive.read(member), pooch.os_cache("lclr-torch") / member
    if not (unpacked.is_file() and unpacked.read_bytes() == content):
        with suppress(OSError):  # writing then fails, and says why
            unpacked.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(unpacked, content, shared=True)
    return unpacked


def given_file(relative: str, *other_names: str, page: str) -> Path:
    """The local path of a file that only the user can fetch, from this page."""
    for name in (relative, *other_names):
        if local := local_file(name):
            return local
    raise LCLRError(f"get {Path(relative).name} from {page}, {_where_to_save(relative)}")


def _where_to_save(relative: str) -> str:
    root = os.environ.get("LCLR_DATA") or "unset"
    return f"save it as $LCLR_DATA/{relative}, and set LCLR_DATA (now {root})"
