"""Seeded splits and samples."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lclr_torch.data.clusters import Cluster
from lclr_torch.data.rows import Corpus, Row
from lclr_torch.errors import LCLRError

DRAWS = 5  # the random streams that `split` spawns from its seed
_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT = 1000
_MOST_OVERSHOOT = 1.5  # times the rows that are wanted

Clustering = Callable[[Sequence[Row]], list[Cluster]]


@dataclass(frozen=True)
class Splits:
    train: Sequence[Row]
    dev: Sequence[Row]
    test: Sequence[Row]


@dataclass(frozen=True)
class Sizes:
    """How many rows each split is to have. None takes all, or holds out the usual share."""

    train: int | None = None
    dev: int | None = None
    test: int | None = None


USUAL_SIZES = Sizes()


def split(
    corpus: Corpus, seed: int, sizes: Sizes, clustering: Clustering, *, section: str = "data"
) -> Splits:
    """Take whichever of dev and test the corpus lacks from its training rows, then sample each.

    Args:
        clustering: finds the rows that must stay in one split.
        section: the config group whose keys an error names.
    """
    # One stream for each draw, so that no size changes which rows another split gets.
    rngs = np.random.default_rng(seed).spawn(DRAWS)
    train, dev, test = corpus.train, corpus.dev, corpus.test
    if dev is None or test is None:
        clusters = clustering(train)
        if test is None:
            clusters, held = _hold_out(clusters, sizes.test, rngs[0], f"{section}.test")
            test = _rows_in(held, train)
        if dev is None:
            clusters, held = _hold_out(clusters, sizes.dev, rngs[1], f"{section}.dev")
            dev = _rows_in(held, train)
        train = _rows_in(clusters, train)
    return Splits(
        _sample(train, sizes.train, rngs[2], f"{section}.train"),
        _sample(dev, sizes.dev, rngs[3], f"{section}.dev"),
        _sample(test, sizes.test, rngs[4], f"{section}.test"),
    )


def _hold_out(
    clusters: Sequence[Cluster], size: int | None, rng: np.random.Generator, name: str
) -> tuple[list[Cluster], list[Cluster]]:
    """The clusters kept and the clusters held out."""
    sizes = [len(cluster.rows) for cluster in clusters]
    wanted = size or min(max(round(_HELD_OUT_SHARE * sum(sizes)), 1), _MOST_HELD_OUT)
    if not size and any(c.must_fit for c in clusters):  # dev and test share what the largest leaves
        wanted = min(wanted, max((sum(sizes) - max(sizes)) // 2, 1))
    held, count, too_large = set[int](), 0, []
    for k in rng.permutation(len(clusters)):
        if clusters[k].must_fit and count + sizes[k] > _MOST_OVERSHOOT * wanted:
            too_large.append(k)
        elif count < wanted:
            held.add(k)
            count += sizes[k]
    for k in sorted(too_large, key=sizes.__getitem__):
        if count < (size or wanted / 2):
            held.add(k)
            count += sizes[k]
    if len(held) == len(clusters):
        raise LCLRError(
            f"too few training rows ({count}) to split {wanted} off, when rows that share a group "
            f"or a text stay together; give more rows or more groups, or give {name}"
        )
    return [c for k, c in enumerate(clusters) if k not in held], [clusters[k] for k in held]


def _rows_in(clusters: Iterable[Cluster], rows: Sequence[Row]) -> list[Row]:
    return [rows[k] for k in sorted(k for cluster in clusters for k in cluster.rows)]


def _sample(
    rows: Sequence[Row], size: int | None, rng: np.random.Generator, name: str
) -> Sequence[Row]:
    if size is None:
        return rows
    if size > len(rows):
        raise LCLRError(f"{name}_size is {size}, but there are only {len(rows)} such rows")
    return [rows[k] for k in np.sort(rng.permutation(len(rows))[:size])]
