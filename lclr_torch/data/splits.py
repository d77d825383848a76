"""Seeded splits and samples."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from lclr_torch.data.noise import with_noise
from lclr_torch.data.rows import Corpus, Pair, Row
from lclr_torch.errors import LCLRError

_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT = 1000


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
    group: str = "data",
) -> Splits:
    """Take whichever of dev and test the corpus lacks from its training rows, then sample each.

    Args:
        group: the config group whose keys an error names.
    """
    # One stream for each draw, so that no size changes which rows another split gets.
    rngs = np.random.default_rng(seed).spawn(8)
    train, dev, test = corpus.train, corpus.dev, corpus.test
    if test is None:
        train, test = _hold_out(train, test_size, rngs[0], f"{group}.test")
    if dev is None:
        train, dev = _hold_out(train, dev_size, rngs[1], f"{group}.dev")
    return Splits(
        with_noise(_sample(train, train_size, rngs[2], f"{group}.train"), noise, rngs[5]),
        with_noise(_sample(dev, dev_size, rngs[3], f"{group}.dev"), noise, rngs[6]),
        with_noise(_sample(test, test_size, rngs[4], f"{group}.test"), noise, rngs[7]),
    )


def _hold_out(
    rows: Sequence[Row], size: int | None, rng: np.random.Generator, name: str
) -> tuple[list[Row], list[Row]]:
    """The rows kept and the rows held out. Pairs with the same first text stay together."""
    groups: dict[Hashable, list[int]] = {}
    for k, row in enumerate(rows):
        groups.setdefault(row.x.a.casefold() if isinstance(row.x, Pair) else k, []).append(k)
    wanted = size or min(max(round(_HELD_OUT_SHARE * len(rows)), 1), _MOST_HELD_OUT)
    members, held = list(groups.values()), set[int]()
    for group in rng.permutation(len(members)):
        if len(held) < wanted:
            held.update(members[group])
    if len(held) == len(rows):
        raise LCLRError(
            f"too few training rows ({len(rows)}) to split {wanted} off; give more, or give {name}"
        )
    return [row for k, row in enumerate(rows) if k not in held], [rows[k] for k in sorted(held)]


def _sample(
    rows: Sequence[Row], size: int | None, rng: np.random.Generator, name: str
) -> Sequence[Row]:
    if size is None:
        return rows
    if size > len(rows):
        raise LCLRError(f"{name}_size is {size}, but there are only {len(rows)} such rows")
    return [rows[k] for k in np.sort(rng.permutation(len(rows))[:size])]
