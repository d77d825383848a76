"""What earlier releases saved, in today's format. No other code knows a release.

See docs/reference/run_folder.md.
"""

from typing import Any

from lclr_torch.errors import LCLRError

FORMAT_VERSION = 3

Tree = dict[str, Any]


def check_version(version: Any, what: object) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise LCLRError(
            f"{what} has format version {version}, and this release reads versions up to "
            f"{FORMAT_VERSION}; upgrade lclr-torch"
        )
