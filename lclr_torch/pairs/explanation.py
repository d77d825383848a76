"""Explaining a pair: what-ifs about its links, and the picture of its alignment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.pairs.inference import PairPredictor
from lclr_torch.pairs.matches import Link
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.pictures.alignment import Alignment
from lclr_torch.pairs.pictures.figures import checked_kind, draw_on
from lclr_torch.reporting.pictures.canvas import Drawing, Style
from lclr_torch.runs.explanation import Explanation
from lclr_torch.runs.what_if import Explainer, Part
from lclr_torch.spaces.space import Space

_KINDS_OF_PART = {
    "match": "matches",
    "delete": "deletions",
    "edge_match": "matched edges",
    "edge_delete": "deleted edges",
    "neighbour": "neighbouring links",
    "choice": "the evidence as a whole",
    "waive": "waived rules",
}


@dataclass(frozen=True, eq=False, repr=False)
class PairExplanation(Explanation):
    structure: Alignment

    def _drawing(self, kind: str | None, style: Style) -> Drawing:
        kind = checked_kind(self.structure, kind, style)
        return partial(draw_on, alignment=self.structure, kind=kind, style=style)


@dataclass(frozen=True)
class PairExplainer(Explainer):
    """A part is a link: a token of a and one of b, or their positions."""

    predictor: PairPredictor

    def _explanation(self, x: Any, batch: Batch, best: Solution, free: float | None) -> Explanation:
        plain, predictor = super()._explanation(x, batch, best, free), self.predictor
        if not predictor.spec.has_structure:
            return plain
        task, space = predictor.task, batch.spaces[0]
        column = task.label_kind.deciding(as_float64(best.value)[0])
        blocks = [space.part(position)[0] for position in best.flat.nonzero()[:, 0].tolist()]
        scores = predictor.spec.contributions(predictor.model, batch, column)
        alignment = Alignment(
            score=plain.score,
            verdict=plain.verdict,
            shares=_shares(plain, blocks),
            **self._aligned(x, batch, best, scores),
        )
        return PairExplanation(**vars(replace(plain, structure=alignment)))

    def _aligned(self, x: Any, batch: Batch, best: Solution, scores: np.ndarray) -> dict[str, Any]:
        """The fields of an `Alignment` that are about its tokens."""
        task = self.predictor.task
        return {
            "tokens_a": task.tokens(x.a),
            "tokens_b": task.tokens(x.b),
            "gains": task.gains(batch.spaces[0], scores),
            "links": [(i, j) for i, j in self.predictor.links(best, 0)],
            "edges": task.edges(x),
        }

    def _structure(self, x: Any, batch: Batch, best: Solution) -> None:
        """An alignment takes its place, once the table is there."""

    def _fixed(self, x: Pair, space: Space, part: Part, *, chosen: bool) -> Space:
        return self.predictor.task.matches.fixed(space, self._link(x, part), linked=chosen)

    def _link(self, x: Pair, part: Part) -> Link:
        if len(part) != 2:
            raise LCLRError(f"a match has two ends, each a token or its position, got {part!r}")
        i, j = map(self._token_number, x, part, "ab")
        n, m = (len(self.predictor.task.tokens(text)) for text in x)
        if not (0 <= i < n and 0 <= j < m):
            raise LCLRError(
                f"{part} is no part of texts with {n} and {m} tokens; positions count from 0"
            )
        return i, j

    def _token_number(self, text: str, end: Any, side: str) -> int:
        if isinstance(end, Integral):
            return int(end)
        task = self.predictor.task
        tokens, ways = task.tokens(text), {str(end).casefold(), task.identity(str(end)).casefold()}
        places = [k for k, token in enumerate(tokens) if token.casefold() in ways]
        if len(places) != 1:
            listed = " ".join(f"{token}@{k}" for k, token in enumerate(tokens))
            raise LCLRError(
                f"{side} has the token {end!r} {len(places)} times; give its position, as a number "
                f"in Python and as @N in a command. The tokens are: {listed}"
            )
        return places[0]


def _shares(explained: Explanation, blocks: Sequence[str]) -> dict[str, float]:
    """The table's sums: by block for the chosen parts, and by feature for the rows below them."""
    stems = (block.removesuffix("_a").removesuffix("_b") for block in blocks)
    kinds, table = [_KINDS_OF_PART.get(stem, f"{stem} parts") for stem in stems], explained.table
    of_parts = table[: len(kinds)].sum(axis=1).groupby(np.array(kinds), sort=False).sum()
    below = table[len(kinds) :].sum().groupby(explained.in_words, sort=False).sum()
    return {name: value for name, value in [*of_parts.items(), *below.items()] if value}
