"""One job at a time in a folder. The system frees a lock when its process ends or is killed."""

import errno
import logging
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from lclr_torch.errors import LCLRError

log = logging.getLogger(__name__)

_FILE = ".lock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


class FolderLock:
    """Held from `acquire` until the `with` block ends."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.held = folder, False
        self._lock = FileLock(folder.absolute() / _FILE)

    def acquire(self) -> None:
        """Make the folder if need be, and take it."""
        if self.held:
            return
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
        except Timeout:
            raise LCLRError(
                f"another job is running in {self.folder}; wait for it, or choose another folder"
            ) from None
        except (OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise LCLRError(f"cannot write in {self.folder}: {error.strerror}") from error
            log.warning("%s cannot be locked; start no other job in it", self.folder)
        self.held = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()
        self.held = False
