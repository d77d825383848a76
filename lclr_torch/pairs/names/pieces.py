"""The explanation of a pair that is scored in pieces, from the explanations of those."""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from lclr_torch.data.rows import Pair
from lclr_torch.pairs.matches import Link
from lclr_torch.pairs.names.decomposition import Decomposition, Piece
from lclr_torch.pairs.task import PairTask
from lclr_torch.reporting.events import Alignment
from lclr_torch.runs.explanation import Explanation


def within(piece: Piece, links: Sequence[Link]) -> list[Link]:
    """Those of the links that lie in the piece, by its own positions."""
    a, b = piece.of_a, piece.of_b
    return [(a.index(i), b.index(j)) for i, j in links if i in a and j in b]


def can_hold(parted: Decomposition, on: Sequence[Link], off: Sequence[Link]) -> bool:
    """Whether the pair may keep these pieces when links are forced and forbidden."""
    fixed = {link for term in parted.terms for link in term.links}
    inside = (link in fixed or any(within(p, [link]) for p in parted.pieces) for link in on)
    return all(inside) and fixed.isdisjoint(off)


def combined(
    task: PairTask,
    x: Pair,
    parted: Decomposition,
    each: Sequence[Iterator[Explanation]],
    *,
    narrowed: bool,
) -> Iterator[Explanation]:
    """Best first, given each piece's explanations best first."""
    found = [[next(own)] for own in each]
    first = (0,) * len(each)
    waiting, seen = [(0.0, first)], {first}
    while waiting:
        loss, ranks = heappop(waiting)
        chosen = [own[rank] for own, rank in zip(found, ranks, strict=True)]
        yield _joined(task, x, parted, chosen, is_free=ranks == first and not narrowed)
        for k, (rank, piece) in enumerate(zip(ranks, parted.pieces, strict=True)):
            found[k] += islice(each[k], rank + 1 == len(found[k]))
            following = (*ranks[:k], rank + 1, *ranks[k + 1 :])
            if rank + 1 < len(found[k]) and following not in seen:
                seen.add(following)
                more = piece.weight * (found[k][rank].score - found[k][rank + 1].score)
                heappush(waiting, (loss + more, following))


def _joined(
    task: PairTask, x: Pair, parted: Decomposition, chosen: Sequence[Any], *, is_free: bool
) -> Explanation:
    a, b = map(task.tokens, x)
    gains, shares, tables = np.full((len(a), len(b)), np.nan), Counter[str](), []
    for piece, own in zip(parted.pieces, chosen, strict=True):
        names = [*own.table.index[:-1], f"({piece.x.a} ↔ {piece.x.b})"]
        tables.append(piece.weight * own.table.set_axis(names))
        gains[np.ix_(piece.of_a, piece.of_b)] = piece.weight * own._structure.gains
        shares.update({name: piece.weight * v for name, v in own._structure.shares.items()})
    for term in parted.terms:
        tables.append(pd.DataFrame({term.feature: term.value}, index=[term.part]))
        shares[term.feature] += term.value  # type: ignore[assignment]
        for link in term.links:
            gains[link] = term.value / len(term.links)
    table = pd.concat(tables).fillna(0.0).rename_axis("part")
    score = parted.score if is_free else float(table.to_numpy().sum())
    prediction = task.label_kind.prediction(np.array(score))
    verdict = task.label_kind.describe(prediction)
    links = parted.links(own._structure.links for own in chosen)
    picture = Alignment(a, b, gains, links, score, verdict, dict(shares))
    free = None if is_free else parted.score
    return Explanation(score, prediction, table, free, verdict, picture)
