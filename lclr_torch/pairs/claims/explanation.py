"""Explaining a hypothesis by its weakest claim, which is drawn against its evidence alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.nn.solution import Solution
from lclr_torch.pairs.claims.inference import ClaimPredictor, Finding
from lclr_torch.pairs.explanation import PairExplainer
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.annotator import sentences_of
from lclr_torch.runs.explanation import Explanation
from lclr_torch.runs.what_if import Part
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.spaces.narrowing import fixing
from lclr_torch.spaces.space import Space


@dataclass(frozen=True)
class ClaimExplainer(PairExplainer):
    """A what-if is about the claim that has its tokens. It may lead to other evidence."""

    predictor: ClaimPredictor

    def explanations(
        self, x: Pair, force: Sequence[Part] = (), forbid: Sequence[Part] = ()
    ) -> Iterator[Explanation]:
        [found] = self.predictor.findings([x])
        starts = offsets_of(np.array([len(each.claim.parses.b) for each in found]))
        on, off = ([self._link(x, part) for part in parts] for parts in (force, forbid))
        touched = {int(np.searchsorted(starts, j, side="right")) - 1 for _, j in on + off}
        if len(touched) > 1:
            raise LCLRError("the tokens that are forced or forbidden must lie in one claim")
        k = touched.pop() if touched else int(np.argmin([each.score for each in found]))
        on, off = ([(i, j - starts[k]) for i, j in links] for links in (on, off))
        others = [(f"other claim ({f.score:+.2f})", f.claim.b) for f in found if f is not found[k]]
        for each in super().explanations(found[k].claim, on, off):
            yield replace(each, notes=[*each.notes, *others])

    def _explanation(self, x: Any, batch: Batch, best: Solution, free: float | None) -> Explanation:
        explained = super()._explanation(x, batch, best, free)
        [found], picture = Finding.all_of([x], batch, best), explained.structure
        sentences = sentences_of(x.a, x.parses.a)
        notes = [("claim", x.b), *(("evidence", sentences[k]) for k in found.sentences)]
        if picture.unsupported:
            notes.append(
                ("unsupported", ", ".join(picture.tokens_b[j] for j in picture.unsupported))
            )
        # Most words of the evidence are deleted, which adds nothing.
        return replace(explained, notes=notes, table=explained.table[explained.table.any(axis=1)])

    def _aligned(self, x: Any, batch: Batch, best: Solution, scores: np.ndarray) -> dict[str, Any]:
        [found], task = Finding.all_of([x], batch, best), self.predictor.task
        blocks, rows = batch.spaces[0].split(scores), x.rows(found.candidate)
        of_claim = blocks["delete_b"].reshape(len(x.candidates), -1)[found.candidate]
        own = {"match": blocks["match"][rows], "delete_a": blocks["delete_a"][rows]}
        [unsupported] = task.unsupported([found.pair], [found.links])
        return {
            "tokens_a": found.pair.a.words.tolist(),
            "tokens_b": found.pair.b.words.tolist(),
            "gains": task.matches.gains(own | {"delete_b": of_claim}),
            "links": [(i, j) for i, j in found.links.tolist()],
            "edges": [text.edges.tolist() if task.has_edges else () for text in found.pair],
            "unsupported": np.flatnonzero(unsupported).tolist(),
        }

    def _fixed(self, x: Any, space: Space, part: Part, *, chosen: bool) -> Space:
        """To force a link, every other way to cover its token of the claim is forbidden."""
        (i, j), places = part, space.split(np.arange(space.n_parts))
        is_token = x.tokens == i
        if not chosen:
            return fixing(space, [], places["match"][is_token, j].tolist())
        if not is_token.any():
            word = x.parses.a.words[i]
            raise LCLRError(
                f"the token {word}@{i} is in no sentence that may be this claim's evidence"
            )
        deleted = places["delete_b"].reshape(len(x.candidates), -1)[:, j]
        return fixing(space, [], [*places["match"][~is_token, j], *deleted])
