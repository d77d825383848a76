"""What `ILPLayer.route` answers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Routing:
    """What solves a space, as `ILPLayer.route` tells it.

    Attributes:
        name: "kernel", "diagram" or "highs".
        reason: why, in a sentence.
        has_distribution: whether `ILPLayer.distribution` answers for finite scores, at the default
            `max_nodes`.
    """

    name: str
    reason: str
    has_distribution: bool = False

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"
