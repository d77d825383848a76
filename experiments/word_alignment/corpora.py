"""The pairs with gold links. Settings are chosen on the first of them, and tested on the others."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lclr_torch.data.downloads import local_file
from lclr_torch.data.rows import Row
from lclr_torch.pairs.corpora.alignments import alignment_corpus
from lclr_torch.pairs.files.alignments import read_alignments

Links = set[tuple[int, int]]
DEV = {"roen": 48, "jaen": 291}


def corpus(name: str) -> list[Row]:
    pairs, links = (local_file(f"align/{name}/{name}.{end}") for end in ("src-tgt", "gold"))
    if pairs is None:
        raise SystemExit(f"save {name}.src-tgt and {name}.gold under $LCLR_DATA/align/{name}")
    return read_alignments(pairs, links=links, first_index=1)


def paraphrases() -> list[Row]:
    """Edinburgh's test pairs, which have possible links too."""
    sure, both = (alignment_corpus("edinburgh", possible=flag).test for flag in (False, True))
    return [
        replace(row, gold=row.gold._replace(possible=other.gold.wanted))
        for row, other in zip(sure, both, strict=True)
    ]


def counts(rows: Sequence[Row], found: Iterable[Links]) -> np.ndarray:
    """(pairs, 2): |A ∩ S| + |A ∩ P|, and |A| + |S|."""
    return np.array(
        [
            (
                len(links.intersection(row.gold.sure)) + len(links.intersection(row.gold.possible)),
                len(links) + len(row.gold.sure),
            )
            for row, links in zip(rows, found, strict=True)
        ]
    )


def aer(counts: np.ndarray) -> float:
    hits, links = counts.sum(axis=0)
    return 1 - hits / links
