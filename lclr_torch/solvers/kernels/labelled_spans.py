"""log Z and the marginals of constituency trees with labels.

A span's label bears on no other part. So the labels are summed out first, in dense loops, and the
diagram of unlabelled trees does the rest. That is several times faster than the whole diagram.
"""

import numpy as np

from lclr_torch.diagrams import sums
from lclr_torch.diagrams.cache import diagram_of
from lclr_torch.solvers.engine import Formula, Refusal
from lclr_torch.solvers.kernels.interface import SumsKernel
from lclr_torch.solvers.plan import register
from lclr_torch.spaces.batch import Summands
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.structures.constituency_trees import ConstituencyTree, constituency_tree
from lclr_torch.support.exponential import LARGEST_SPLIT, exp_below_zero, top_of
from lclr_torch.support.jit import announced, compiled, inlined, unsigned


class _LabelledSpans(SumsKernel):
    def sums(self, space: Space, max_nodes: int) -> Formula | Refusal:
        n, labels = space.spec
        whole = diagram_of(space, max_nodes)  # which has to answer all other questions
        if labels == 1 or isinstance(whole, Refusal):
            return ""
        return self.formula._replace(form=(diagram_of(constituency_tree(n), max_nodes), n, labels))


def _partition(
    form: tuple[Diagram, int, int],
    batch: Summands,
    examples: np.ndarray,
    log_z: np.ndarray,
    out: np.ndarray,
) -> np.ndarray | None:
    """Required parts, and scores that would round a sum over labels away, are left."""
    (diagram, n, labels), count, starts = form, len(examples), batch.offsets[examples]
    spans, totals = np.full((count, n * n), -np.inf), np.ones((count, n * n))
    if len(batch.required) or not _sum_labels(batch.scores, starts, n, labels, spans, totals, out):
        return examples
    unlabelled = Summands(spans.ravel(), n * n * np.arange(count + 1), batch.required)
    found, marginals = np.zeros(count), np.zeros((count, n * n))
    sums.partition(diagram, unlabelled, np.arange(count), found, marginals.ravel())
    log_z[examples] = found
    _share_out(marginals / totals, starts, labels, out)
    return None


@announced("the sum over the labels of spans")
def _sum_labels(
    scores: np.ndarray,
    starts: np.ndarray,
    n: int,
    labels: int,
    spans: np.ndarray,
    totals: np.ndarray,
    out: np.ndarray,
) -> bool:
    """`out` gets the labels' weights, `totals` their sum, and `spans` the score that this makes."""
    for example, start in enumerate(starts):
        for first in range(n):
            row = slice(start + first * (n + 1) * labels, start + (first + 1) * n * labels)
            given, weights = scores[row].reshape(-1, labels), out[row].reshape(-1, labels)
            tops = spans[example, first * (n + 1) : (first + 1) * n]
            for span in range(len(given)):
                tops[span] = _lower(given[span], weights[span])
                if LARGEST_SPLIT < abs(tops[span]) < np.inf:
                    return False
            _exponentiate(out[row])
            for span in range(len(given)):
                totals[example, first * (n + 1) + span] = total = max(weights[span].sum(), 1.0)
                tops[span] += np.log(total)
    return True


@inlined
def _lower(scores: np.ndarray, lowered: np.ndarray) -> float:
    """By their top, which it returns."""
    top = top_of(scores)
    for label in range(unsigned(len(scores))):
        lowered[label] = scores[label] - top
    return top


@inlined
def _exponentiate(values: np.ndarray) -> None:
    for k in range(unsigned(len(values))):
        values[k] = exp_below_zero(values[k])


@compiled
def _share_out(factors: np.ndarray, starts: np.ndarray, labels: int, out: np.ndarray) -> None:
    for example, start in enumerate(starts):
        weights = out[start : start + factors.shape[1] * labels].reshape(-1, labels)
        for span, factor in enumerate(factors[example]):
            for label in range(unsigned(labels)):
                weights[span, label] *= factor


register(ConstituencyTree, _LabelledSpans(Formula(_partition)))
