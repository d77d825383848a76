"""Seeded splits and samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lclr_torch.data.clusters import Cluster, Identity, by_first_text, by_group_and_texts
from lclr_torch.data.rows import Corpus, Row
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.corpora.noise import with_noise
from lclr_torch.pairs.text.letters import tidy

_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT = 1000
_MOST_OVERSHOOT = 1.5  # times the rows that are wanted


@dataclass(frozen=True)
class Splits:
    train: Sequence[Row]
    dev: Sequence[Row]
    test: Sequence[Row]


def split(
    corpus: Corpus,
    *,
    seed: int,
    train_size: int | None = None,
    dev_size: int | None = None,
    test_size: int | None = None,
    noise: float = 0.0,
    grouped: bool = True,
    identity: Identity = tidy,
    section: str = "data",
) -> Splits:
    """Take whichever of dev and test the corpus lacks from its training rows, then sample each.

    Args:
        grouped: whether rows that share a group or a text stay together. If not, only pairs with
            the same first text do.
        section: the config group whose keys an error names.
    """
    # One stream for each draw, so that no size changes which rows another split gets.
    rngs = np.random.default_rng(seed).spawn(8)
    train, dev, test = corpus.train, corpus.dev, corpus.test
    if dev is None or test is None:
        clusters = by_group_and_texts(train, identity) if grouped else by_first_text(train)
        if test is None:
            clusters, held = _hold_out(clusters, test_size, rngs[0], f"{section}.test")
            test = _rows_in(held, train)
        if dev is None:
            clusters, held = _hold_out(clusters, dev_size, rngs[1], f"{section}.dev")
            dev = _rows_in(held, train)
        train = _rows_in(clusters, train)
    return Splits(
        with_noise(_sample(train, train_size, rngs[2], f"{section}.train"), noise, rngs[5]),
        with_noise(_sample(dev, dev_size, rngs[3], f"{section}.dev"), noise, rngs[6]),
        with_noise(_sample(test, test_size, rngs[4], f"{section}.test"), noise, rngs[7]),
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
