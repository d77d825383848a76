"""What h may be: the built-in structures. `Space.from_cvxpy` declares any other."""

from lclr_torch.spaces.alignments import monotone_alignment
from lclr_torch.spaces.graphs import graph_matching
from lclr_torch.spaces.matchings import matching

__all__ = ["graph_matching", "matching", "monotone_alignment"]
