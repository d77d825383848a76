"""What h may be: the built-in structures. `Space.from_cvxpy` declares any other."""

from lclr_torch.spaces.structures.alignments import monotone_alignment
from lclr_torch.spaces.structures.constituency_trees import constituency_tree
from lclr_torch.spaces.structures.dependency_trees import dependency_tree
from lclr_torch.spaces.structures.graphs import graph_matching
from lclr_torch.spaces.structures.matchings import matching
from lclr_torch.spaces.structures.paths import path
from lclr_torch.spaces.structures.segment_alignments import segment_alignment
from lclr_torch.spaces.structures.segmentations import segmentation
from lclr_torch.spaces.structures.simple_paths import simple_path
from lclr_torch.spaces.structures.spanning_trees import spanning_tree
from lclr_torch.spaces.structures.taggings import tagging
from lclr_torch.spaces.structures.tours import tour
from lclr_torch.spaces.structures.word_links import links

__all__ = [
    "constituency_tree",
    "dependency_tree",
    "graph_matching",
    "links",
    "matching",
    "monotone_alignment",
    "path",
    "segment_alignment",
    "segmentation",
    "simple_path",
    "spanning_tree",
    "tagging",
    "tour",
]
