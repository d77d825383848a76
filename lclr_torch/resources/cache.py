"""Slow results, kept on disk. The processes of one machine may share the folder."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from time import monotonic

from platformdirs import user_cache_path

from lclr_torch.errors import LCLRError

log = logging.getLogger(__name__)

_CHUNK = 256  # keys that are computed, and then saved, together
_SECONDS_BETWEEN_LOGS = 5
_SECONDS_FOR_LOCK = 300

Compute = Callable[[list[str]], Iterable[bytes]]


def cache_folder() -> Path:
    return Path(os.environ.get("LCLR_CACHE") or user_cache_path("lclr-torch")).expanduser()


class Cache:
    """Bytes by key, in an SQLite file of their own for each `version` of what makes them."""

    def __init__(self, name: str, version: str, *, compress: bool = True) -> None:
        self._name, self._level = name, int(compress)
        self._file = f"{name}-{_digest(version).hex()[:16]}.sqlite"

    def fetch(self, keys: Sequence[str], compute: Compute, *, keep: bool = True) -> list[bytes]:
        """The value of each key. `compute` gives those that are missing or damaged.

        Args:
            keep: False does not save what is computed.
        """
        found = {}
        with self._opened() as table:
            for key in set(keys):
                for (value,) in table.execute("SELECT value FROM t WHERE key = ?", [_digest(key)]):
                    with suppress(zlib.error):
                        found[key] = zlib.decompress(value)
        if keep:
            found.update(self._computed(set(keys) - found.keys(), compute))
        elif missing := _by_length(set(keys) - found.keys()):
            found.update(zip(missing, compute(missing), strict=True))
        return [found[key] for key in keys]

    def fill(self, keys: Iterable[str], compute: Compute) -> None:
        """Compute what is missing, without holding the values in memory."""
        with self._opened() as table:
            query = "SELECT 1 FROM t WHERE key = ?"
            missing = {k for k in set(keys) if not table.execute(query, [_digest(k)]).fetchone()}
        for _ in self._computed(missing, compute):
            pass

    def _computed(self, keys: set[str], compute: Compute) -> Iterator[tuple[str, bytes]]:
        ordered, logged = _by_length(keys), monotonic()
        for first in range(0, len(ordered), _CHUNK):
            chunk = ordered[first : first + _CHUNK]
            entries = list(zip(chunk, compute(chunk), strict=True))
            rows = [(_digest(key), zlib.compress(value, self._level)) for key, value in entries]
            with self._opened() as table:
                table.executemany("INSERT OR REPLACE INTO t VALUES (?, ?)", rows)
            yield from entries
            if monotonic() > logged + _SECONDS_BETWEEN_LOGS:
                log.info("caching %s: %d of %d", self._name, first + len(chunk), len(ordered))
                logged = monotonic()

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        path = cache_folder() / self._file
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=_SECONDS_FOR_LOCK)) as table, table:
                table.execute("CREATE TABLE IF NOT EXISTS t (key BLOB PRIMARY KEY, value BLOB)")
                yield table
        except (sqlite3.Error, OSError) as error:
            raise LCLRError(
                f"cannot use the cache {path}: {error}. It is safe to delete, and LCLR_CACHE "
                "names another folder"
            ) from error


def _by_length(keys: Iterable[str]) -> list[str]:
    """Keys of like lengths batch well."""
    return sorted(keys, key=lambda key: (len(key), key))


def _digest(key: str) -> bytes:
    return sha256(key.encode(errors="surrogatepass")).digest()
