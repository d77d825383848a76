"""Chains of tags in which all positions share one matrix of transitions.

The forward values are kept in logarithms, and each step is a product with a matrix:

    arriving[t, j] = Σ_i exp(forward[t−1, i]) · exp(transition[i, j] − the top of column j)

No term exceeds 1, so those that underflow matter only where the sum is tiny itself. Such a sum is
taken again in logarithms. The result is therefore right at any scale.

Each kernel returns False if some word has an invalid score.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.support.exponential import exp_below_zero, top_of
from lclr_torch.support.jit import announced, inlined, internal, lean, unsigned

UNLABELLED = -100  # as for `torch.nn.functional.cross_entropy`
_TINY = 1e-200


class Chains(NamedTuple):
    emissions: np.ndarray  # (batch, n, k)
    is_word: np.ndarray  # bool (batch, n)
    start: np.ndarray  # float64 (k,), like the others
    transition: np.ndarray  # (k, k)
    end: np.ndarray


class Counts(NamedTuple):
    """Expected counts of each example's parts, or differences of them. Zero on entry."""

    emissions: np.ndarray
    start: np.ndarray  # (batch, k)
    transition: np.ndarray  # (batch, k, k)
    end: np.ndarray


class _Moves(NamedTuple):
    scores: np.ndarray
    tops: np.ndarray  # of each column
    weights: np.ndarray  # exponentiated below those
    transposed: np.ndarray


class _Pass(NamedTuple):
    """Each is (words, k)."""

    logs: np.ndarray  # the forward values, each position's top at zero
    forward: np.ndarray  # the same, exponentiated
    arriving: np.ndarray
    marginals: np.ndarray


@announced("the sums of a CRF")
def expected_counts(
    chains: Chains, tags: np.ndarray, sign: float, log_z: np.ndarray, out: Counts
) -> bool:
    """Add `sign` times log Z, and its gradient, over the sequences that agree with `tags`.

    Each word's best emission is taken as zero. That leaves any difference of two log Zs as it is.
    """
    moves, is_valid = _moves_of(chains.transition), True
    for example in range(len(log_z)):
        words = np.flatnonzero(chains.is_word[example])
        if len(words) == 0:
            continue
        rows, pairs = np.zeros((4, len(words), len(chains.start))), np.zeros_like(chains.transition)
        work = _Pass(rows[0], rows[1], rows[2], rows[3])
        is_valid &= _read(chains, example, words, work.logs)
        for t, word in enumerate(words):
            _keep_only(work.logs[t], tags[example, word])
        total = _forward(moves, work)
        log_z[example] += sign * total
        if total > -np.inf:
            _backward(moves, work, pairs)
            _add(out.transition[example].ravel(), sign, pairs.ravel())
            _add(out.start[example], sign, work.marginals[0])
            _add(out.end[example], sign, work.marginals[-1])
            for t, word in enumerate(words):
                _add(out.emissions[example, word], sign, work.marginals[t])
    return is_valid


@announced("the best tags of a CRF")
def viterbi(chains: Chains, out: np.ndarray) -> bool:
    """Into the words' places of `out`. It also returns False if an example has no allowed tags."""
    transition, k = chains.transition, len(chains.start)
    for example in range(len(out)):
        words = np.flatnonzero(chains.is_word[example])
        best, arriving, following = np.empty((len(words), k)), np.empty(k), np.zeros(k)
        if len(words) and not _read(chains, example, words, best):
            return False
        for t in range(1, len(words)):
            arriving[:] = -np.inf
            for i in range(k):
                before, onward = best[t - 1, i], transition[i]
                for j in range(unsigned(k)):
                    arriving[j] = max(arriving[j], before + onward[j])
            _add(best[t], 1.0, arriving)
        if len(words) and top_of(best[-1]) == -np.inf:
            return False
        for t in range(len(words) - 1, -1, -1):
            out[example, words[t]] = chosen = (best[t] + following).argmax()
            for i in range(k):
                following[i] = transition[i, chosen]
    return True


@internal
def _moves_of(transition: np.ndarray) -> _Moves:
    transposed, tops = transition.T.copy(), np.empty(len(transition))
    for j, into in enumerate(transposed):
        tops[j] = top_of(into)
        _lower(into, tops[j], into)
    return _Moves(transition, tops, transposed.T.copy(), transposed)


@lean
def _read(chains: Chains, example: int, words: np.ndarray, scores: np.ndarray) -> bool:
    """Each word's scores, with those of the start and the end. False if one is NaN or +inf."""
    strays = 0
    for t in range(len(words)):
        given, here = chains.emissions[example, words[t]], scores[t]
        level = np.float64(top_of(given))
        for j in range(unsigned(len(here))):
            strays += not given[j] < np.inf
            here[j] = given[j] - level if given[j] > -np.inf else -np.inf
    _add(scores[0], 1.0, chains.start)
    _add(scores[-1], 1.0, chains.end)
    return strays == 0


@inlined
def _keep_only(scores: np.ndarray, tag: int) -> None:
    for j in range(len(scores) if tag != UNLABELLED else 0):
        scores[j] = scores[j] if j == tag else -np.inf


@lean
def _forward(moves: _Moves, work: _Pass) -> float:
    """From the words' scores in `work.logs`. Returns log Z."""
    log_z = 0.0
    for t in range(len(work.logs)):
        logs, arriving = work.logs[t], work.arriving[t]
        if t:
            _add_rows(arriving, work.forward[t - 1], moves.weights)
        for j in range(len(logs) if t else 0):
            if logs[j] > -np.inf and arriving[j] >= _TINY:
                logs[j] += np.log(arriving[j]) + moves.tops[j]
            elif logs[j] > -np.inf:
                logs[j] += _log_sum_into(j, work.logs[t - 1], moves)
        top = top_of(logs)
        if top == -np.inf:
            return top
        _lower(logs, top, work.forward[t])
        for j in range(unsigned(len(logs))):
            logs[j] -= top
        log_z += top
    return log_z + np.log(work.forward[-1].sum())


@lean
def _backward(moves: _Moves, work: _Pass, pairs: np.ndarray) -> None:
    """A tag's marginal is divided among the transitions into it, whose counts `pairs` gets."""
    (n, k), marginals, ratios = work.logs.shape, work.marginals, work.arriving
    _add(marginals[-1], 1 / work.forward[-1].sum(), work.forward[-1])
    for t in range(n - 1, 0, -1):
        here, before, ratio, n_tiny = marginals[t], marginals[t - 1], ratios[t], 0
        for j in range(unsigned(k)):
            n_tiny += (here[j] > 0) & (ratio[j] < _TINY)
            ratio[j] = here[j] / ratio[j] if ratio[j] >= _TINY else 0.0
        _add_rows(before, ratio, moves.transposed)
        for i in range(unsigned(k)):
            before[i] *= work.forward[t - 1, i]
        for j in range(k if n_tiny else 0):
            if ratio[j] == 0 and here[j] > 0:
                _divide_by_logs(moves, work, t, j, pairs)
    for i in range(k):
        onward = work.logs[0]  # which is no longer needed
        onward[:] = 0.0
        _add_rows(onward, work.forward[:-1, i], ratios[1:])
        for j in range(unsigned(k)):
            pairs[i, j] += onward[j] * moves.weights[i, j]


@lean
def _divide_by_logs(moves: _Moves, work: _Pass, t: int, j: int, pairs: np.ndarray) -> None:
    logs = work.logs[t - 1]
    total = _log_sum_into(j, logs, moves)
    for i in range(len(logs)):
        share = work.marginals[t, j] * np.exp(logs[i] + moves.scores[i, j] - total)
        work.marginals[t - 1, i] += share
        pairs[i, j] += share


@lean
def _log_sum_into(j: int, logs: np.ndarray, moves: _Moves) -> float:
    top, total = -np.inf, 0.0
    for i in range(len(logs)):
        top = max(top, logs[i] + moves.scores[i, j])
    for i in range(len(logs) if top > -np.inf else 0):
        total += exp_below_zero(logs[i] + moves.scores[i, j] - top)
    return top + np.log(total)


@inlined
def _add_rows(total: np.ndarray, factors: np.ndarray, rows: np.ndarray) -> None:
    """total += factors @ rows. Four rows at a time spare most loads and stores of `total`."""
    whole = len(factors) // 4 * 4
    for i in range(0, whole, 4):
        a, b, c, d = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
        of_a, of_b, of_c, of_d = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        for j in range(unsigned(len(total) if a + b + c + d > 0 else 0)):
            total[j] += (a * of_a[j] + b * of_b[j]) + (c * of_c[j] + d * of_d[j])
    for i in range(whole, len(factors)):
        _add(total, factors[i], rows[i])


@inlined
def _add(total: np.ndarray, factor: float, values: np.ndarray) -> None:
    for j in range(unsigned(len(total))):
        total[j] += factor * values[j]


@lean
def _lower(logs: np.ndarray, top: float, exponentiated: np.ndarray) -> None:
    for j in range(unsigned(len(logs))):
        exponentiated[j] = exp_below_zero(logs[j] - top)
