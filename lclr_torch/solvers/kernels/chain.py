"""log Z and the marginals of a tagging, by the forward-backward algorithm on plain weights.

    arriving[t, j] = Σ_i forward[t−1, i] · transition[t−1, i, j]
    forward[t, j] ∝ arriving[t, j] · tag[t, j]

Each position is scaled to sum to 1, and Z is the product of those scales. Going backwards, a tag's
marginal is divided among the transitions into it. These are dense loops, several times faster than
the diagram's pass. An example in which anything might underflow is left to the diagram.
"""

import numpy as np

from lclr_torch.solvers.engine import Formula
from lclr_torch.solvers.kernels.interface import SumsKernel
from lclr_torch.solvers.plan import register
from lclr_torch.spaces.batch import Summands
from lclr_torch.spaces.structures.taggings import Tagging
from lclr_torch.support.exponential import exp_below_zero
from lclr_torch.support.jit import announced, lean, summing, unsigned

# Two weights and a forward value, each at its least, still have a product above 1e-300.
_WIDEST_SPREAD, _LEAST_FORWARD = 200.0, 1e-100


@announced("the sum over taggings")
def _partition(
    spec: np.ndarray, batch: Summands, examples: np.ndarray, log_z: np.ndarray, out: np.ndarray
) -> np.ndarray:
    n, k = spec[0], spec[1]
    forward, arriving, is_left = np.empty((n, k)), np.ones((n, k)), np.ones(len(examples), np.bool_)
    for number, example in enumerate(examples if n else examples[:0]):
        span = slice(batch.offsets[example], batch.offsets[example + 1])
        scores, weights = batch.scores[span], out[span]
        tag, transition = weights[: n * k].reshape(n, k), weights[n * k :].reshape(n - 1, k, k)
        total = n * _exponentiate(scores[: n * k], weights[: n * k])
        total += (n - 1) * _exponentiate(scores[n * k :], weights[n * k :]) if n > 1 else 0.0
        log_z[example] = total + _forward(tag, transition, forward, arriving)
        if np.isfinite(log_z[example]):
            _backward(tag, transition, forward, arriving)
            is_left[number] = _lacks(batch.required[span], weights)
        if is_left[number]:
            weights[:] = 0.0
    return examples[is_left]


register(Tagging, SumsKernel(Formula(_partition, examples_per_call=1024)))


@lean
def _exponentiate(scores: np.ndarray, weights: np.ndarray) -> float:
    """weights = exp(scores − level). Returns the level, or NaN if the scores are too far apart."""
    level, outliers = 0.0, 0
    for part in range(len(scores)):
        if scores[part] > -np.inf:
            level = scores[part] + _WIDEST_SPREAD / 2
            break
    for part in range(unsigned(len(scores))):
        gap = scores[part] - level
        outliers += (gap > 0) | ((gap < -_WIDEST_SPREAD) & (gap > -np.inf))
        weights[part] = exp_below_zero(min(gap, 0.0))
    return np.nan if outliers else level


@summing
def _forward(
    tag: np.ndarray, transition: np.ndarray, forward: np.ndarray, arriving: np.ndarray
) -> float:
    """Returns log Z of the weights, or NaN if some value comes near to underflowing."""
    (n, k), log_z = tag.shape, 0.0
    for t in range(n):
        if t:
            here = arriving[t]
            here[:] = 0.0
            for i in range(k):
                before, onward = forward[t - 1, i], transition[t - 1, i]
                for j in range(unsigned(k)):
                    here[j] += before * onward[j]
        scale = 0.0
        for j in range(unsigned(k)):
            forward[t, j] = arriving[t, j] * tag[t, j]
            scale += forward[t, j]
        for j in range(unsigned(k)):
            forward[t, j] /= scale
            if 0 < forward[t, j] < _LEAST_FORWARD:
                return np.nan
        log_z += np.log(scale)
    return log_z


@summing
def _backward(
    tag: np.ndarray, transition: np.ndarray, forward: np.ndarray, arriving: np.ndarray
) -> None:
    """Turns the weights into the marginals."""
    n, k = tag.shape
    for j in range(k):
        tag[n - 1, j] = forward[n - 1, j]
    for t in range(n - 1, 0, -1):
        ratio = arriving[t]
        for j in range(unsigned(k)):
            ratio[j] = tag[t, j] / ratio[j] if ratio[j] > 0 else 0.0
        for i in range(k):
            before, onward, total = forward[t - 1, i], transition[t - 1, i], 0.0
            for j in range(unsigned(k)):
                onward[j] *= before * ratio[j]
                total += onward[j]
            tag[t - 1, i] = min(total, 1.0)


@lean
def _lacks(required: np.ndarray, marginals: np.ndarray) -> bool:
    """Whether structures without a required part have been counted."""
    missing = 0
    for part in range(unsigned(len(required))):
        missing += required[part] & (marginals[part] < 1 - 1e-13)
    return missing > 0
