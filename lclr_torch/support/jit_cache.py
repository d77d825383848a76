"""Compiled functions on disk, in numba's folders but in files of our own.

numba's files miss a change to a function in another module, raise if they are damaged, and share
an index that parallel jobs can mix up. Here each signature has one file, which counts only if it is
whole and was compiled from today's sources.
"""

import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.serialize import dumps

from lclr_torch.errors import LCLRError
from lclr_torch.support.files import write_atomically

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from lclr_torch\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def cache_for(function: Callable) -> Any:
    """What a numba dispatcher takes as its cache. With no folder to write in, nothing is kept."""
    try:
        found: Any = FunctionCache(function)
    except RuntimeError:
        return NullCache()
    found._cache_file = _Files(function, Path(found.cache_path))  # noqa: SLF001  (no public hook)
    return found


class _Files:
    def __init__(self, function: Callable, folder: Path) -> None:
        self._source, self._folder = Path(function.__code__.co_filename), folder
        self._name = f"{self._source.stem}.{function.__name__}"

    def load(self, key: tuple) -> Any:
        try:
            content = zlib.decompress(self._path(key).read_bytes())  # zlib has a checksum
        except (OSError, zlib.error):
            return None
        stamp = _stamp(self._source)
        return pickle.loads(content[len(stamp) :]) if content.startswith(stamp) else None

    def save(self, key: tuple, compiled: Any) -> None:
        content = zlib.compress(_stamp(self._source) + dumps(compiled), level=1)
        with suppress(LCLRError):  # a full disk costs only the next process's time
            write_atomically(self._path(key), content, shared=True)

    def _path(self, key: tuple) -> Path:
        signature, processor, _ = key
        variant = repr((signature, processor, sys.implementation.cache_tag)).encode()
        return self._folder / f"{self._name}.{sha256(variant).hexdigest()[:16]}.nbc"


@cache
def _stamp(source: Path) -> bytes:
    """A hash of numba's version, of `source`, and of all our modules that it imports."""
    sources, digest = [source], sha256(numba.__version__.encode())
    for path in sources:
        digest.update(content := path.read_bytes())
        for module, names in _IMPORT.findall(content):
            base = _PACKAGE.joinpath(*module.decode().split("."))
            for each in (base, *(base / name for name in re.findall(r"\w+", names.decode()))):
                if (file := each.with_suffix(".py")).is_file() and file not in sources:
                    sources.append(file)
    return digest.digest()
