"""The matrix-tree theorem, as an elimination that never subtracts.

The sum over all trees is the determinant of a Laplacian. Gaussian elimination takes out one word k
at a time. Its pivot is the sum of the weights of the arcs into k, and each remaining arc gains the
way through k:

    weight[i, j] += weight[i, k] / pivot · weight[k, j]

Z is the product of the pivots. Since only positive numbers are added, nothing cancels, however
ill-conditioned the matrix is. The same steps backwards give the marginals.

Matrices are (n + 1, n): row 0 is the root, and row k + 1 is word k. They may be complex, for the
derivatives in `matrix_tree`.
"""

import numpy as np

from lclr_torch.support.jit import inlined, internal, summing, unsigned


@summing
def by_weights(weights: np.ndarray, marginals: np.ndarray) -> float:
    """Returns log Z, or −inf if a pivot is zero. Weights that underflow are lost."""
    n, table, log_z = weights.shape[1], weights.copy(), 0.0
    pivots, gains = np.zeros_like(weights[0]), np.zeros_like(weights[0])
    for k in range(n - 1, -1, -1):
        for i in range(k + 1):
            pivots[k] += table[i, k]
        if not pivots[k].real > 0:
            return -np.inf
        log_z, through = log_z + np.log(pivots[k].real), table[k + 1]
        for i in range(k + 1):
            from_i, share = table[i], table[i, k] / pivots[k]
            for j in range(unsigned(k)):
                from_i[j] += share * through[j]
            from_i[k] = share
    slopes = np.zeros_like(weights)  # of log Z in each weight
    for k in range(n):
        through, onward, rest = table[k + 1], slopes[k + 1], 1 + 0 * pivots[k]
        for i in range(k + 1):
            from_i, share, gain = slopes[i], table[i, k], 0 * rest
            for j in range(unsigned(k)):
                gain += from_i[j] * through[j]
                onward[j] += share * from_i[j]
            gains[i], rest = gain, rest - share * gain
        for i in range(k + 1):
            slopes[i, k] = (gains[i] + rest) / pivots[k]
    for i in range(n + 1):
        for j in range(n):
            marginals[i, j] = weights[i, j] * slopes[i, j]
    return log_z


@internal
def by_logs(scores: np.ndarray, marginals: np.ndarray) -> float:
    """The same in logarithms, for any scale. Going backwards, only probabilities are passed on."""
    n, table, log_z = scores.shape[1], scores.copy(), 0.0
    terms, flow = np.zeros_like(scores[0]), np.zeros_like(scores)
    for k in range(n - 1, -1, -1):
        for j in range(k):
            table[k + 1, j] = _ways(scores, table, k + 1, j, k, terms)
        for i in range(k + 1):
            table[i, k] = _ways(scores, table, i, k, k, terms)
        for i in range(k + 1):
            terms[i] = table[i, k]
        pivot = _softmax(terms[: k + 1])
        if pivot.real == -np.inf:
            return -np.inf
        log_z += pivot.real
        for i in range(k + 1):
            table[i, k] -= pivot
    for k in range(n):
        rest = 1 + 0 * flow[0, 0]
        for i in range(k + 1):
            terms[i], rest = table[i, k], rest - flow[i, k]
        _softmax(terms[: k + 1])
        for i in range(k + 1):
            flow[i, k] += terms[i] * rest
        for entry in range(2 * k + 1):
            i, j = (entry, k) if entry <= k else (k + 1, entry - k - 1)
            _ways(scores, table, i, j, k, terms)
            marginals[i, j] = flow[i, j] * terms[k]
            for through in range(k + 1, n):
                flow[i, through] += flow[i, j] * terms[through]
                flow[through + 1, j] += flow[i, j] * terms[through]
        marginals[k + 1, k] = 0
    return log_z


@inlined
def _ways(
    scores: np.ndarray, table: np.ndarray, i: int, j: int, k: int, terms: np.ndarray
) -> float:
    """The log weight from i to j once the words after k are out.

    terms[k] gets the share of the arc itself, and each later term that of the way through its word.
    """
    terms[k] = scores[i, j]
    for through in range(k + 1, len(terms)):
        terms[through] = table[i, through] + table[through + 1, j]
    return _softmax(terms[k:])


@internal
def _softmax(terms: np.ndarray) -> float:
    """In place. Returns their log-sum-exp."""
    top = terms[0]
    for term in terms:
        top = term if term.real > top.real else top
    if top.real == -np.inf:
        terms[:] = 0
        return top
    for k, term in enumerate(terms):
        terms[k] = np.exp(term - top) if term.real > -np.inf else 0
    total = terms.sum()
    for k in range(len(terms)):
        terms[k] /= total
    return top + np.log(total)
