"""What the parser, WordNet and the encoder share: found late, and asked only once."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import file_digest
from importlib.util import find_spec
from pathlib import Path
from textwrap import shorten
from typing import ClassVar, Generic, TypeVar

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.text.cache import Cache

log = logging.getLogger(__name__)
Value = TypeVar("Value")
_LONGEST_REASON = 300  # characters


class Resource(ABC, Generic[Value]):
    """A slow function of a string. Its model is loaded only for strings that are not cached.

    Attributes:
        version: the version that a run was trained with; else the one found, once it is needed.
    """

    setting: ClassVar[str]  # the key under `task` that names it
    library: ClassVar[str]
    _kept_in_memory: ClassVar[int] = 2**15
    _compressible: ClassVar[bool] = True

    def __init__(self, name: str) -> None:
        self.name, self.version = name, ""
        self._recent: dict[str, Value] = {}

    @abstractmethod
    def _locate(self) -> tuple[str, str]:
        """Find or download the files. Returns their version, and what identifies their content."""

    @abstractmethod
    def _compute(self, keys: list[str]) -> Iterable[bytes]: ...

    @abstractmethod
    def _decode(self, value: bytes) -> Value: ...

    def _fetch(self, keys: Sequence[str], *, keep: bool = True) -> list[Value]:
        if len(self._recent) > self._kept_in_memory:
            self._recent = {}
        recent = self._recent
        if missing := [key for key in dict.fromkeys(keys) if key not in recent]:
            values = map(self._decode, self._cache.fetch(missing, self._compute, keep=keep))
            recent.update(zip(missing, values, strict=True))
        return [recent[key] for key in keys]

    def _fill(self, keys: Iterable[str]) -> None:
        if missing := [key for key in keys if key not in self._recent]:
            self._cache.fill(missing, self._compute)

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
            f"the sentence tasks need {library}. In the clone of lclr-torch, run: "
            "pip install '.[text]'"
        )


def brief(reason: str) -> str:
    """A library's reason for a failure, on one line."""
    return shorten(reason, _LONGEST_REASON, placeholder="…") or "no reason was given"


def content_of(folder: Path) -> str:
    """Changes whenever a file in the folder does."""
    digests = []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        with path.open("rb") as file:
            digests.append(file_digest(file, "sha256").hexdigest())
    return " ".join(digests)
