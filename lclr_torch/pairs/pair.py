"""The input of a task about two texts."""

from typing import NamedTuple


class Pair(NamedTuple):
    a: str
    b: str

    def as_record(self) -> dict[str, str]:
        """The fields that a prediction repeats."""
        return {"a": self.a, "b": self.b}
