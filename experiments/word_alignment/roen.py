"""The Romanian–English pairs. Settings are chosen on the first 48, and tested on the other 200."""

from collections.abc import Iterable, Sequence

from lclr_torch.data.downloads import local_file
from lclr_torch.data.rows import Row
from lclr_torch.pairs.files.alignments import read_alignments

DEV = 48


def roen() -> list[Row]:
    pairs, links = (local_file(f"align/roen/roen.{name}") for name in ("src-tgt", "gold"))
    if pairs is None:
        raise SystemExit("save roen.src-tgt and roen.gold under $LCLR_DATA/align/roen")
    return read_alignments(pairs, links=links, first_index=1)


def aer(rows: Sequence[Row], found: Iterable[set[tuple[int, int]]]) -> float:
    """All of this corpus's links are sure."""
    hits = links = 0
    for row, own in zip(rows, found, strict=True):
        hits += len(own.intersection(row.gold.sure))
        links += len(own) + len(row.gold.sure)
    return 1 - 2 * hits / links
