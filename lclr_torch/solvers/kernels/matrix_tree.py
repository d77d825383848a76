"""Sums over all dependency trees, projective or not, in O(n³).

For a single root, each arc from the root pays a toll so high that trees with two such arcs vanish
from the sum. The elimination runs on plain weights, and again in logarithms if any weight that
underflowed could have mattered.

The marginals' derivative is taken by a complex step: their imaginary part at scores + iε·v, over ε,
is exact to rounding, since nothing is subtracted to get it.
"""

import numpy as np

from lclr_torch.solvers.engine import Formula
from lclr_torch.solvers.kernels.elimination import by_logs, by_weights
from lclr_torch.solvers.kernels.interface import SumsKernel
from lclr_torch.solvers.plan import register
from lclr_torch.spaces.batch import Summands
from lclr_torch.spaces.structures.dependency_trees import DependencyTree
from lclr_torch.support.exponential import exp_below_zero
from lclr_torch.support.jit import announced, internal

_TOLL = 100.0  # enough on plain weights, as is checked, unless the scores span about as much
_LOWEST_LOG_Z = -450.0  # beside all choices of heads; what underflows is then below the rounding
_STEP = 1e-30
_NEGLIGIBLE = 1e-30


@announced("the sum over dependency trees")
def partition(
    spec: np.ndarray, batch: Summands, examples: np.ndarray, log_z: np.ndarray, out: np.ndarray
) -> None:
    marginals = np.empty((spec[0] + 1, spec[0]))
    for example in examples:
        log_z[example] = _marginals(_scores(spec, batch, example), spec[1], marginals)[0]
        if log_z[example] > -np.inf:
            _write(marginals, out[batch.offsets[example] :])


@announced("the gradient of the marginals of dependency trees")
def covariance(
    spec: np.ndarray, batch: Summands, examples: np.ndarray, direction: np.ndarray, out: np.ndarray
) -> None:
    marginals = np.empty((spec[0] + 1, spec[0]))
    stepped, moved = marginals.astype(np.complex128), marginals.astype(np.complex128)
    for example in examples:
        start, scores = batch.offsets[example], _scores(spec, batch, example)
        log_z, are_weights, matrix = _marginals(scores, spec[1], marginals)
        steps, size = _matrix(direction[start:], spec[0], 0.0), 0.0
        for at in np.ndindex(steps.shape):
            steps[at] = steps[at] if marginals[at] > 0 else 0.0
            size = max(size, abs(float(steps[at])))
        if log_z == -np.inf or size == 0:
            continue
        for at in np.ndindex(steps.shape):
            step = steps[at] / size * _STEP
            stepped[at] = complex(matrix[at], matrix[at] * step if are_weights else step)
        if are_weights:
            by_weights(stepped, moved)
        else:
            by_logs(stepped, moved)
        for at in np.ndindex(steps.shape):
            steps[at] = moved[at].imag / _STEP * size
        _write(steps, out[start:])


@announced("the entropy of dependency trees")
def entropy(spec: np.ndarray, batch: Summands, examples: np.ndarray, out: np.ndarray) -> None:
    """log Z − scores · marginals. Without the arcs that do not matter, both terms are small."""
    marginals = np.empty((spec[0] + 1, spec[0]))
    for example in examples:
        scores = _scores(spec, batch, example)
        _marginals(scores, spec[1], marginals)
        for at in np.ndindex(scores.shape):
            scores[at] = scores[at] if marginals[at] > _NEGLIGIBLE else -np.inf
        _level(scores)
        nats = _marginals(scores, spec[1], marginals)[0]
        for at in np.ndindex(scores.shape):
            nats -= scores[at] * marginals[at] if marginals[at] > 0 else 0.0
        out[example] = max(nats, 0.0)


@announced("sampling dependency trees")
def sample(
    spec: np.ndarray, batch: Summands, examples: np.ndarray, rng: np.random.Generator, h: np.ndarray
) -> None:
    """Each word in turn draws its head from its marginals, given the heads before it."""
    n, marginals = spec[0], np.empty((spec[0] + 1, spec[0]))
    for example in examples:
        for draw in range(len(h)):
            scores = _scores(spec, batch, example)
            for word in range(n):
                if _marginals(scores, spec[1], marginals)[0] == -np.inf:
                    break
                left, chosen = rng.random(), 0
                for head in range(n + 1):
                    if left >= 0 and marginals[head, word] > 0:
                        left, chosen = left - marginals[head, word], head
                scores[:, word], scores[chosen, word] = -np.inf, 0.0
                h[draw, batch.offsets[example] + (chosen - 1 if chosen else word) * n + word] = True


register(DependencyTree, SumsKernel(Formula(partition, covariance, entropy, sample)))


@internal
def _matrix(flat: np.ndarray, n: int, loops: float) -> np.ndarray:
    """From the block `arc` to the layout of `elimination`."""
    matrix = np.empty((n + 1, n))
    for head in range(n):
        for word in range(n):
            matrix[head + 1, word] = flat[head * n + word]
        matrix[0, head], matrix[head + 1, head] = flat[head * n + head], loops
    return matrix


@internal
def _write(matrix: np.ndarray, flat: np.ndarray) -> None:
    n = matrix.shape[1]
    for head in range(n):
        for word in range(n):
            flat[head * n + word] = matrix[head + 1, word]
        flat[head * n + head] = matrix[0, head]


@internal
def _scores(spec: np.ndarray, batch: Summands, example: int) -> np.ndarray:
    """A required arc forbids the other heads of its word."""
    n, start = spec[0], batch.offsets[example]
    scores = _matrix(batch.scores[start:], n, -np.inf)
    for part in range(n * n if len(batch.required) else 0):
        if batch.required[start + part]:
            head, word = divmod(part, n)
            place = 0 if head == word else head + 1
            scores[:place, word] = scores[place + 1 :, word] = -np.inf
    return scores


@internal
def _level(scores: np.ndarray) -> float:
    """Lower each word's scores until its best is 0. Returns what every tree has lost."""
    tops = scores[0].copy()
    for from_head in scores:
        for word in range(len(tops)):
            tops[word] = from_head[word] if from_head[word] > tops[word] else tops[word]
    for from_head in scores:
        for word in range(len(tops)):
            from_head[word] -= tops[word] if tops[word] > -np.inf else 0.0
    return tops.sum()


@internal
def _marginals(
    scores: np.ndarray, single_root: int, out: np.ndarray
) -> tuple[float, bool, np.ndarray]:
    """Returns log Z, whether plain weights were enough, and the matrix that was eliminated."""
    levelled = scores.copy()
    lost, weights = _level(levelled), np.empty_like(scores)
    flat_scores, flat_weights = levelled.ravel(), weights.ravel()
    for part in range(len(flat_scores)):
        flat_weights[part] = exp_below_zero(flat_scores[part])
    toll = _TOLL * single_root
    for word in range(scores.shape[1]):
        weights[0, word] = exp_below_zero(levelled[0, word] - toll)
    log_z, floor = by_weights(weights, out), _LOWEST_LOG_Z + _log_of_all_choices(weights)
    are_weights = log_z > floor and not (single_root and abs(out[0].sum() - 1) > 1e-12)
    if not are_weights:
        toll = _sure_toll(levelled) * single_root
        for word in range(scores.shape[1]):
            levelled[0, word] -= toll
        log_z = by_logs(levelled, out)
        if single_root and out[0].sum() > 1.5:
            log_z = -np.inf
    marginals = out.ravel()
    for part in range(len(marginals)):
        marginals[part] = min(max(marginals[part], 0.0), 1.0)
    return log_z + toll + lost, are_weights, weights if are_weights else levelled


@internal
def _log_of_all_choices(weights: np.ndarray) -> float:
    """Of the sum over every choice of heads, tree or not."""
    total = 0.0
    for word in range(weights.shape[1]):
        total += np.log(weights[:, word].sum())
    return total


@internal
def _sure_toll(levelled: np.ndarray) -> float:
    """More than any two trees differ by, and than the logarithm of their number."""
    n, span = levelled.shape[1], 0.0
    for word in range(n):
        lowest = 0.0
        for score in levelled[:, word]:
            lowest = score if -np.inf < score < lowest else lowest
        span -= lowest
    return 2 * span + n * np.log(n + 1) + _TOLL
