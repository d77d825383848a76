"""Textual entailment: does the hypothesis b follow from the text a?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np
import torch

from lclr_torch.data.rows import Row, chunks
from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.task import Capabilities
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences import limits
from lclr_torch.pairs.sentences.columns import names_of
from lclr_torch.pairs.sentences.evidence import EVIDENCE, Candidate, Claim, place_features
from lclr_torch.pairs.sentences.heuristic import heuristic_for
from lclr_torch.pairs.sentences.task import SentenceTask
from lclr_torch.pairs.sentences.vocabulary import Vocabulary
from lclr_torch.pairs.text.parses import chain
from lclr_torch.reporting.metrics import Metrics
from lclr_torch.spaces.batch import SpaceBatch, offsets_of
from lclr_torch.spaces.unions import CHOICE, WAIVE, is_empty, one_of


class Entailment(SentenceTask):
    """Only the hypothesis must be covered: deletions in the text score zero.

    With `evidence`, a structure is one of a claim's candidates and an alignment with it alone. The
    block `choice` then has the features of the whole pair, and `evidence` marks the sentences.
    """

    covered = "b"
    numbered_labels = False  # entailment is 1 in some corpora and 0 in others

    def __init__(self, *, evidence: bool | None = False, **options: Any) -> None:
        super().__init__(**options)
        self._options["evidence"] = evidence

    @property
    def has_evidence(self) -> bool:
        return self._options["features"] and self._is_on("evidence")

    @property
    def capabilities(self) -> Capabilities:
        if not self.has_evidence:
            return super().capabilities
        changes: dict[str, Any] = {"run": "ClaimRun", "needs_yes_no": "task.evidence=true"}
        return replace(super().capabilities, carries_gold=True, **changes)

    @property
    def limit(self) -> limits.Limit:
        return limits.DOCUMENT if self.has_evidence else super().limit

    def claims(self, xs: Sequence[Pair]) -> list[list[Claim]]:
        """Those of each pair: one for each sentence of its hypothesis."""
        parsed = iter(self._parsed([x for x in xs if not isinstance(x, Claim)]))
        return [[x] if isinstance(x, Claim) else Claim.all_of(x, next(parsed)) for x in xs]

    def prepare(self, rows: Sequence[Row], rng: np.random.Generator) -> Sequence[Row]:
        """All claims of a yes are true. Of a no, the one that the text covers least is taken."""
        rows = super().prepare(rows, rng)
        if not self.has_evidence:
            return rows
        return [
            replace(row, x=claim)
            for row, claims in zip(rows, self.claims([row.x for row in rows]), strict=True)
            for claim in (claims if row.label else [_least_covered(claims)])
        ]

    def feasible(self, xs: Sequence[Pair]) -> list[bool]:
        if not (self.has_evidence and self._constraints.hard):
            return super().feasible(xs)
        return [
            not any(all(map(is_empty, self._spaces(claim.pairs))) for claim in claims)
            for some in chunks(xs)
            for claims in self.claims(some)
        ]

    def encode(self, xs: Sequence[Pair]) -> Batch:
        """A batch has one claim for each pair, so of several it takes the one least covered."""
        if not self.has_evidence:
            return super().encode(xs)
        claims = list(map(_least_covered, self.claims(xs)))
        each = self._encode([pair for claim in claims for pair in claim.pairs])
        places = place_features([candidate for claim in claims for candidate in claim.candidates])
        whole = np.column_stack([each.global_features, *(feature.value for feature in places)])
        members, counts = iter(each.spaces), [len(claim.candidates) for claim in claims]
        unions = (
            one_of([next(members) for _ in range(count)], EVIDENCE, claim.uses)
            for claim, count in zip(claims, counts, strict=True)
        )
        batch = Batch(
            SpaceBatch.of(unions),
            {**each.features, CHOICE: (each.size[:, None] * torch.from_numpy(whole)).float()},
            size=each.size[np.cumsum(counts) - 1],
            global_features=torch.zeros(len(claims), 0),
        )
        if each.fixed_scores is not None:
            batch.fixed_scores = batch.flatten({WAIVE: each.fixed_scores[each.slots[WAIVE]]})
        return self._checked(batch, [claim.parses for claim in claims])

    def part_name(self, x: Pair, block: str, index: tuple[int, ...]) -> str:
        if not self.has_evidence:
            return super().part_name(x, block, index)
        claim, (first, *others) = _least_covered(*self.claims([x])), index
        if block == EVIDENCE:
            return f"sentence {first}"
        if block == CHOICE:
            return "(the evidence as a whole)"
        lengths = [space.blocks[block][0] for space in self._spaces(claim.pairs)]
        starts = offsets_of(np.array(lengths))
        k = np.searchsorted(starts, first, side="right") - 1
        return self._name_of(claim.pairs[k], block, (first - starts[k], *others))

    def gold_parts(self, x: Pair, gold: Any) -> Mapping[str, Any]:  # type: ignore[override]
        if not self.has_evidence:
            return super().gold_parts(x, gold)
        if not isinstance(gold, Mapping):
            raise LCLRError("gold links are between whole texts, and need task.evidence=false")
        return gold

    def metrics(self, rows: Sequence[Row], scores: np.ndarray) -> Metrics:
        """With gold, also the share of the rows whose evidence has a gold sentence."""
        found = [
            any(row.h[EVIDENCE][k] for [k] in row.gold[EVIDENCE])
            for row in rows
            if row.gold is not None and row.h is not None
        ]
        metrics = super().metrics(rows, scores)
        return metrics | {"evidence_found": float(np.mean(found))} if found else metrics

    def _name_features(self, vocabulary: Vocabulary) -> None:
        super()._name_features(vocabulary)
        if self.has_evidence:
            places = names_of(place_features([Candidate((0,), chain(["a"]), 1.0)]))
            self.features = {**self.features, CHOICE: [*self.global_features, *places]}
            self.global_features, self.heuristic = (), heuristic_for(self.features)


def _least_covered(claims: Sequence[Claim]) -> Claim:
    return min(claims, key=attrgetter("coverage"))
