"""The input of a task about two texts."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Pair(NamedTuple):
    a: str
    b: str

    def as_record(self) -> dict[str, str]:
        """The fields that a prediction repeats."""
        return {"a": self.a, "b": self.b}


class NamedPair(Pair):
    """For a task of one's own. As in any row with fields, a column's name gives its text too."""

    names: Sequence[str]

    @classmethod
    def of(cls, pair: Pair, names: Sequence[str]) -> "NamedPair":
        named = cls(*pair)
        named.names = names
        return named

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return dict(zip(self.names, self, strict=True))[key]
        return super().__getitem__(key)
