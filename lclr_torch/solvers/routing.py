"""What `ILPLayer.route` answers."""

from typing import NamedTuple


class Routing(NamedTuple):
    """What solves a space, as `ILPLayer.route` tells it.

    Attributes:
        name: "kernel", "diagram" or "highs".
        reason: why, in a sentence.
    """

    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"
