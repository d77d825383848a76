"""Saved simplex bases, from which an LP whose scores have moved a little needs few pivots."""

from highspy import HighsBasis

from lclr_torch.spaces.program import Program

_MAX_BYTES = 2**26
_BYTES_PER_BASIS = 400  # besides a byte for each row and column

Key = tuple[int, int, int]


class Bases:
    """The last optimal basis for each matrix. A copy, or a pickled one, starts empty."""

    def __init__(self) -> None:
        self._saved: dict[Key, HighsBasis] = {}
        self._bytes = 0

    def __reduce__(self) -> tuple[type, tuple]:
        return Bases, ()

    def __len__(self) -> int:
        return len(self._saved)

    def get(self, key: Key) -> HighsBasis | None:
        return self._saved.get(key)

    def put(self, key: Key, basis: HighsBasis) -> None:
        if key not in self._saved:
            size = _BYTES_PER_BASIS + key[0] + key[1]
            if self._bytes + size > _MAX_BYTES:
                self._saved.clear()
                self._bytes = 0
            self._bytes += size
        self._saved[key] = basis


def key_of(program: Program) -> Key:
    """Two matrices that share a key by chance only get a poor start: the sizes are exact."""
    pattern = program.start.tobytes(), program.column.tobytes()
    return len(program.row_lower), len(program.lower), hash(pattern)
