"""Explaining a pair of full names, from the explanations of the pairs of their words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from itertools import islice

import numpy as np
import pandas as pd

from lclr_torch.pairs.explanation import PairExplainer, PairExplanation
from lclr_torch.pairs.names.decomposition import Decomposition
from lclr_torch.pairs.names.inference import NamePredictor
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.pictures.alignment import Alignment
from lclr_torch.runs.explanation import Explanation
from lclr_torch.runs.what_if import Part


@dataclass(frozen=True)
class NameExplainer(PairExplainer):
    predictor: NamePredictor

    def explanations(
        self, x: Pair, force: Sequence[Part] = (), forbid: Sequence[Part] = ()
    ) -> Iterator[Explanation]:
        explain = PairExplainer(self.predictor.as_written.words).explanations
        [x] = self.predictor.best_readings([x])
        [parted] = self.predictor.as_written.decompositions([x])
        if parted is None:
            return explain(x, force, forbid)
        on, off = ([self._link(x, part) for part in parts] for parts in (force, forbid))
        if not parted.allows(on, off):
            return (replace(whole, free_score=parted.score) for whole in explain(x, on, off))
        each = [explain(p.x, p.within(on), p.within(off)) for p in parted.pieces]
        combinations = _best_first(each, [piece.weight for piece in parted.pieces])
        return (
            self._joined(x, parted, chosen, is_free=rank == 0 and not (on or off))
            for rank, chosen in enumerate(combinations)
        )

    def _joined(
        self, x: Pair, parted: Decomposition, chosen: Sequence[Explanation], *, is_free: bool
    ) -> Explanation:
        task = self.predictor.task
        a, b = map(task.tokens, x)
        gains, tables = np.full((len(a), len(b)), np.nan), []
        shares: dict[str, float] = defaultdict(float)
        for piece, explained in zip(parted.pieces, chosen, strict=True):
            names = [*explained.table.index[:-1], f"({piece.x.a} ↔ {piece.x.b})"]
            tables.append(piece.weight * explained.table.set_axis(names))
            gains[np.ix_(piece.of_a, piece.of_b)] = piece.weight * explained.structure.gains
            for name, share in explained.structure.shares.items():
                shares[name] += piece.weight * share
        for term in parted.terms:
            tables.append(pd.DataFrame({term.feature: term.value}, index=[term.part]))
            shares[term.feature] += term.value
            for link in term.links:
                gains[link] = term.value / len(term.links)
        table = pd.concat(tables).fillna(0.0).rename_axis("part")
        score = parted.score if is_free else float(table.to_numpy().sum())
        prediction = task.label_kind.prediction(np.array(score))
        verdict = task.label_kind.describe(prediction)
        links = parted.links(explained.structure.links for explained in chosen)
        picture = Alignment(a, b, gains, links, score, verdict, dict(shares))
        free = None if is_free else parted.score
        return PairExplanation(
            score, prediction, table, free, verdict, picture, glossary=dict(task.glossary)
        )


def _best_first(
    each: Sequence[Iterator[Explanation]], weights: Sequence[float]
) -> Iterator[list[Explanation]]:
    """Every choice of one explanation for each piece, given each piece's best first."""
    found = [[next(explanations)] for explanations in each]
    first = (0,) * len(each)
    waiting, seen = [(0.0, first)], {first}
    while waiting:
        loss, ranks = heappop(waiting)
        yield [found[k][rank] for k, rank in enumerate(ranks)]
        for k, rank in enumerate(ranks):
            if rank + 1 == len(found[k]):
                found[k] += islice(each[k], 1)
            following = (*ranks[:k], rank + 1, *ranks[k + 1 :])
            if rank + 1 < len(found[k]) and following not in seen:
                seen.add(following)
                more = weights[k] * (found[k][rank].score - found[k][rank + 1].score)
                heappush(waiting, (loss + more, following))
