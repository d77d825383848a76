"""What the parser, WordNet and the encoder share: found late, and asked only once."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence, Sized
from contextlib import ExitStack, suppress
from functools import cached_property
from hashlib import file_digest
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from cachetools import FIFOCache
from filelock import FileLock

from lclr_torch.errors import LCLRError
from lclr_torch.resources.cache import Cache, cache_folder
from lclr_torch.support.messages import brief

log = logging.getLogger(__name__)
Value = TypeVar("Value", bound=Sized)


class Resource(ABC, Generic[Value]):
    """A slow function of a string. Its model is loaded only for strings that are not cached.

    Attributes:
        version: the version that a run was trained with; else the one found, once it is needed.
    """

    setting: ClassVar[str]  # the key under `task` that names it
    library: ClassVar[str]
    _kept_in_memory: ClassVar[int] = 2**20  # the total length of the values, such as their words
    _compressible: ClassVar[bool] = True

    def __init__(self, name: str) -> None:
        self.name, self.version = name, ""
        self._recent: FIFOCache[str, Value] = FIFOCache(self._kept_in_memory, getsizeof=len)

    @abstractmethod
    def _locate(self) -> tuple[str, str]:
        """Find or download the files. Returns their version, and what identifies their content."""

    @abstractmethod
    def _compute(self, keys: list[str]) -> Iterable[bytes]: ...

    @abstractmethod
    def _decode(self, value: bytes) -> Value: ...

    def _fetch(self, keys: Sequence[str], *, keep: bool = True) -> list[Value]:
        found = {key: self._recent[key] for key in keys if key in self._recent}
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            values = self._cache.fetch(missing, self._compute, keep=keep)
            for key, value in zip(missing, values, strict=True):
                found[key] = self._decode(value)
                with suppress(ValueError):  # it is longer than the whole cache
                    self._recent[key] = found[key]
        return [found[key] for key in keys]

    def _fill(self, keys: Iterable[str]) -> None:
        if missing := [key for key in keys if key not in self._recent]:
            self._cache.fill(missing, self._compute)

    def _install(
        self, title: str, find: Callable[[], Any], download: Callable[[], str], command: str
    ) -> Any:
        """What `find` gives, if need be after `download`, which returns why it failed."""
        with ExitStack() as stack:
            # Parallel jobs must not unpack over each other. A job on its own needs no lock.
            with suppress(OSError, NotImplementedError):
                cache_folder().mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(cache_folder() / f"{self.setting}.lock"))
            reason = "" if find() else download()
            if found := find():
                return found
        raise LCLRError(
            f"{title} is not installed, and its download failed ({brief(reason)}). Run "
            f"`python -m {command}` or, for English, `make resources`; or name a folder with "
            f"task.{self.setting}"
        )

    @cached_property
    def _cache(self) -> Cache:
        require(self.library)
        version, content = self._locate()
        if self.version not in ("", version):
            log.warning(
                "this run was trained with the %s %s, but %s is here: its scores may differ",
                *(self.setting, self.version, version),
            )
        self.version = self.version or version
        return Cache(self.setting, f"1 {version} {content}", compress=self._compressible)


def require(library: str) -> None:
    if find_spec(library) is None:
        raise LCLRError(
            f"this needs {library}. In the clone of lclr-torch, run: pip install '.[text]'"
        )


def content_of(folder: Path) -> str:
    """Changes whenever a file in the folder does."""
    digests = []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        with path.open("rb") as file:
            digests.append(file_digest(file, "sha256").hexdigest())
    return " ".join(digests)
