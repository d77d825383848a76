"""A hypothesis is as true as its weakest claim: a predictor that wraps the predictor of claims."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import inf
from typing import NamedTuple

import numpy as np
import torch

from lclr_torch.data.rows import Row, chunks
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.labels.kind import Record
from lclr_torch.learning.task import Outcomes
from lclr_torch.nn.solution import Solution
from lclr_torch.pairs.inference import PairPredictor
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences.entailment import Entailment
from lclr_torch.pairs.sentences.evidence import EVIDENCE, Claim
from lclr_torch.pairs.text.annotator import sentences_of
from lclr_torch.pairs.text.parses import ParsedPair
from lclr_torch.reporting.metrics import Parts
from lclr_torch.spaces.batch import starts_of
from lclr_torch.spaces.unions import CHOICE

_CLAIMS_AT_ONCE = 64


class Finding(NamedTuple):
    """What a model makes of one claim.

    Attributes:
        candidate: the number of the one that is its evidence. If the rules allow none, it is 0.
        links: (links, 2): each token of the evidence that has a partner, with that partner.
    """

    claim: Claim
    score: float
    optimal: bool
    candidate: int
    links: np.ndarray

    @classmethod
    def all_of(cls, claims: Sequence[Claim], batch: Batch, best: Solution) -> Iterator["Finding"]:
        for k, (claim, flat) in enumerate(
            zip(claims, batch.spaces.split(best.parts.numpy()), strict=True)
        ):
            h = batch.spaces[k].split(flat)
            candidate = int(h[CHOICE].argmax())
            links = np.argwhere(h["match"][claim.rows(candidate)])
            yield cls(claim, best.value[k].item(), bool(best.optimal[k]), candidate, links)

    @property
    def sentences(self) -> tuple[int, ...]:
        return self.claim.candidates[self.candidate].sentences if self.score > -inf else ()

    @property
    def pair(self) -> ParsedPair:
        return self.claim.pairs[self.candidate]


@dataclass(frozen=True)
class ClaimPredictor(PairPredictor):
    task: Entailment

    def __call__(self, xs: Sequence[Pair]) -> np.ndarray:
        return np.array([_score(found) for some in chunks(xs) for found in self.findings(some)])

    def findings(self, xs: Sequence[Pair]) -> list[list[Finding]]:
        """For each pair, those of its claims."""
        claims = self.task.claims(xs)
        found = chain.from_iterable(map(self._judged, chunks(chain(*claims), _CLAIMS_AT_ONCE)))
        return [list(islice(found, len(of_pair))) for of_pair in claims]

    def outcomes(self, rows: Sequence[Row]) -> Outcomes:
        findings = self.findings([row.x for row in rows])
        seen, structures = [], list[tuple[Parts, Parts] | None]()
        for row, found in zip(rows, findings, strict=True):
            parts, count = _parts(found), len(found[0].claim.parses.a.sentences)
            seen.append(replace(row, h={EVIDENCE: np.isin(np.arange(count), parts[EVIDENCE])}))
            structures.append(None if row.gold is None else (parts, row.gold))
        return Outcomes(seen, np.array(list(map(_score, findings))), structures)

    def predict(self, rows: Iterable[Row]) -> Iterator[Record]:
        for some in chunks(rows, _CLAIMS_AT_ONCE):
            findings = self.findings([row.x for row in some])
            each = list(chain(*findings))
            unsupported = iter(
                self.task.unsupported([f.pair for f in each], [f.links for f in each])
            )
            for row, found in zip(some, findings, strict=True):
                yield self._record(row, found, list(islice(unsupported, len(found))))

    @torch.no_grad()
    def _judged(self, claims: Sequence[Claim]) -> list[Finding]:
        batch = self.task.encode(claims)
        return list(Finding.all_of(claims, batch, self.model(batch)))

    def _record(self, row: Row, found: list[Finding], unsupported: list[np.ndarray]) -> Record:
        kind, score = self.task.label_kind, np.array(_score(found))
        text, claims = found[0].claim.parses.a, [each.claim.parses.b for each in found]
        sentences = sentences_of(row.x.a, text)
        links = [
            [int(each.claim.tokens[each.claim.rows(each.candidate)][i]), int(start + j)]
            for each, start in zip(found, starts_of(claims), strict=True)
            for i, j in each.links
        ]
        listed = [
            {
                "claim": each.claim.b,
                **kind.record(np.array(each.score), probabilities=self.probabilities),
                "evidence": [sentences[k] for k in each.sentences],
                "sentences": list(each.sentences),
                "unsupported": claim.words[marked].tolist(),
            }
            for each, claim, marked in zip(found, claims, unsupported, strict=True)
        ]
        optimal = all(each.optimal for each in found)
        return self._decision(row, score, kind.prediction(score), optimal) | {
            "claims": listed,
            "parts": _parts(found),
            "tokens_a": text.words.tolist(),
            "tokens_b": [word for claim in claims for word in claim.words],
            "alignment": sorted(links),
        }


def _score(found: Sequence[Finding]) -> float:
    return min(each.score for each in found)


def _parts(found: Sequence[Finding]) -> Parts:
    return {EVIDENCE: [[k] for k in sorted({k for each in found for k in each.sentences})]}
