"""What h may be: the built-in structures. `Space.from_cvxpy` declares any other."""

from lclr_torch.spaces.alignments import monotone_alignment
from lclr_torch.spaces.dependency_trees import dependency_tree
from lclr_torch.spaces.graphs import graph_matching
from lclr_torch.spaces.matchings import matching
from lclr_torch.spaces.paths import path
from lclr_torch.spaces.segment_alignments import segment_alignment
from lclr_torch.spaces.segmentations import segmentation
from lclr_torch.spaces.taggings import tagging
from lclr_torch.spaces.tours import tour
from lclr_torch.spaces.word_links import links

__all__ = [
    "dependency_tree",
    "graph_matching",
    "links",
    "matching",
    "monotone_alignment",
    "path",
    "segment_alignment",
    "segmentation",
    "tagging",
    "tour",
]
