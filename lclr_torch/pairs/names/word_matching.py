"""The best matching of the words of two names, given the score of each two units.

A unit is a word, or a run of words that are joined into one. A match has a single word on at least
one side. Each word scores what its match does, or else the score of a word that is left over, and a
matching scores the weighted mean over the words of both names. Let best[A, B] be the top sum for
the sets of words A and B. A is extended by the first word that it lacks, alone or in a unit, so
every matching is reached exactly once. For n and m words that costs O(n · 2^m) states.

The mean ranks well, but its sign can mislead: a missing middle name drags it down, and shared words
carry a wrong one. So the best matching is judged apart from it. Where the sign belies that verdict,
f lies just on the other side of 0, still in the order of the means, which disturbs few ranks.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.support.jit import announced, inlined

MOST_WORDS, MOST_INITIALS = 8, 3
_NEAR_ZERO = 0.01
_SHARE_AT_AN_END = 0.5


class Units(NamedTuple):
    """Those of several names, end to end. A name's single words come first, in order."""

    start: np.ndarray  # (names + 1,)
    n_words: np.ndarray  # (names,)
    may_lack: np.ndarray  # (names,) it says enough to match a name that has more words
    total: np.ndarray  # (names,) the sum of its words' weights
    weight: np.ndarray  # (units,) the sum of its words' weights in the mean
    first_letters: np.ndarray  # (units, MOST_INITIALS) of its words
    initials: np.ndarray  # (units, MOST_INITIALS) its own letters, if they may be initials
    words: np.ndarray  # (units,) a bit for each word of the name
    size: np.ndarray  # (units,) how many words
    column: np.ndarray  # (units,) where its scores are
    n_initials: np.ndarray  # (units,)
    is_optional: np.ndarray  # (units,) a word that a shorter form of the name may lack
    is_key: np.ndarray  # (units,) it has the name's only full word, which no initial may match


class Costs(NamedTuple):
    """The scores of what the model does not score itself."""

    extra: float  # an optional word left over in the longer name, if the other may lack it
    unmatched: float  # any other word that is left over
    floor: float  # below this, a word is clearly wrong
    run_together: float  # added for initials that are written as one word
    initial: np.ndarray  # (letters of a, letters of b): an initial with a word's first letter
    initial_fits: np.ndarray  # likewise: 1 where the two may stand for each other, and else 0


class Room(NamedTuple):
    """For each state A · 2^m + B: its best sum, and the units of its last match (−1 for none)."""

    best: np.ndarray
    last: np.ndarray


def new_room() -> Room:
    return Room(np.empty(4**MOST_WORDS), np.empty((4**MOST_WORDS, 2), np.int64))


@announced("the kernel for matching the words of names")
def match_words(
    a: Units,
    name: int,
    b: Units,
    others: np.ndarray,
    scores: np.ndarray,
    costs: Costs,
    room: Room,
    f: np.ndarray,
) -> int:
    """Set f for one name of a with each of `others`, and return the last one's best final state.

    `scores` has a row for each unit of the name, and the columns that `b.column` names.
    """
    n, final = a.n_words[name], 0
    for k, other in enumerate(others):
        m = b.n_words[other]
        if n == m == 1:
            f[k] = scores[0, b.column[b.start[other]]]
            continue
        _fill(a, name, b, other, scores, costs, room)
        top = -np.inf
        for state in range((2**n - 1) << m, 2 ** (n + m)):
            total = room.best[state]
            for word in range(m):
                if not state >> word & 1:
                    total += _left_over(b, other, b.start[other] + word, a, name, costs)
            if total > top:
                top, final = total, state
        mean = top / (a.total[name] + b.total[other])
        if _is_same_name(a, name, b, other, final, scores, costs, room):
            f[k] = mean if mean >= 0 else _NEAR_ZERO / (1 - mean)
        else:
            f[k] = mean if mean < 0 else -_NEAR_ZERO / (1 + mean)
    return final


@inlined
def _is_same_name(
    a: Units,
    name: int,
    b: Units,
    other: int,
    state: int,
    scores: np.ndarray,
    costs: Costs,
    room: Room,
) -> bool:
    """Whether no match is wrong, only extra words are left over, and the scores sum to a yes."""
    m, of_a, of_b, total = b.n_words[other], 0, 0, 0.0
    a_abbreviates = b_abbreviates = False
    while state:
        u, v = room.last[state, 0], room.last[state, 1]
        state ^= (a.words[u] << m) ^ (b.words[v] if v >= 0 else 0)
        if v < 0:
            continue
        as_initials = _as_initials(a, u, b, v, costs.initial, costs.run_together)
        if as_initials <= scores[u - a.start[name], b.column[v]]:
            u, v = _best_within(a, name, u, b, other, v, scores)
        else:
            a_abbreviates |= a.size[u] < b.size[v]
            b_abbreviates |= b.size[v] < a.size[u]
        score = scores[u - a.start[name], b.column[v]]
        if _is_wrong(a, u, b, v, score, costs):
            return False
        of_a, of_b = of_a | a.words[u], of_b | b.words[v]
        total += (a.weight[u] + b.weight[v]) * max(score, as_initials)
    # Any short word may be read as initials. That is no reason to pass over the name's full words.
    if (a_abbreviates and of_a < 2 ** a.n_words[name] - 1) or (b_abbreviates and of_b < 2**m - 1):
        return False
    total += _left_out(a, name, of_a, b, other, costs)
    return total + _left_out(b, other, of_b, a, name, costs) >= 0


@inlined
def _best_within(
    a: Units, name: int, u: int, b: Units, other: int, v: int, scores: np.ndarray
) -> tuple[int, int]:
    """The units of a match, or of one joined word if that matches better without the others."""
    first, best_u, best_v = a.start[name], u, v
    for word in range(first, first + a.n_words[name]):
        if a.words[u] & a.words[word] and (
            scores[word - first, b.column[v]] > scores[best_u - first, b.column[v]]
        ):
            best_u = word
    for word in range(b.start[other], b.start[other] + b.n_words[other]):
        if b.words[v] & b.words[word] and (
            scores[u - first, b.column[word]] > scores[u - first, b.column[best_v]]
        ):
            best_v = word
    return best_u, best_v


@inlined
def _left_out(a: Units, name: int, matched: int, b: Units, other: int, costs: Costs) -> float:
    """What the words outside `matched` add to the verdict. One between two matches is free."""
    total = 0.0
    for place in range(a.n_words[name]):
        word, bit = a.start[name] + place, 1 << place
        if not matched & bit:
            if not is_extra(a, name, word, b, other):
                return -np.inf
            if not 0 < matched % bit < matched:
                total += _SHARE_AT_AN_END * a.weight[word] * costs.extra
    return total


@inlined
def _is_wrong(a: Units, u: int, b: Units, v: int, score: float, costs: Costs) -> bool:
    """Of a match, given the model's score. Initials must all fit, unless they match as a word."""
    fit = _as_initials(a, u, b, v, costs.initial_fits, 0.0)
    return score < costs.floor if fit == -np.inf else fit < 1 and score < 0


@inlined
def _fill(
    a: Units, name: int, b: Units, other: int, scores: np.ndarray, costs: Costs, room: Room
) -> None:
    n, m = a.n_words[name], b.n_words[other]
    room.best[: 2 ** (n + m)], room.best[0] = -np.inf, 0.0
    for done in range(2**n - 1):
        if not _is_reached(room, m, done):
            continue
        following = ~done & (done + 1)
        for u in range(a.start[name], a.start[name + 1]):
            if a.words[u] & done or not a.words[u] & following:
                continue
            if a.size[u] == 1:
                _extend(
                    room, m, done, a.words[u], 0, _left_over(a, name, u, b, other, costs), u, -1
                )
            for v in range(b.start[other], b.start[other + 1]):
                if a.size[u] > 1 and b.size[v] > 1:
                    break
                as_initials = _as_initials(a, u, b, v, costs.initial, costs.run_together)
                score = max(scores[u - a.start[name], b.column[v]], as_initials)
                gain = (a.weight[u] + b.weight[v]) * score
                _extend(room, m, done, a.words[u], b.words[v], gain, u, v)


@inlined
def _is_reached(room: Room, m: int, done: int) -> bool:
    reached = False
    for state in range(done << m, (done + 1) << m):
        reached |= room.best[state] > -np.inf
    return reached


@inlined
def _extend(
    room: Room, m: int, done: int, of_a: int, of_b: int, gain: float, u: int, v: int
) -> None:
    for state in range(done << m, (done + 1) << m):
        reached = state | of_a << m | of_b
        if not state & of_b and room.best[state] + gain > room.best[reached]:
            room.best[reached] = room.best[state] + gain
            room.last[reached, 0], room.last[reached, 1] = u, v


@inlined
def is_extra(a: Units, name: int, word: int, b: Units, other: int) -> bool:
    return a.n_words[name] > b.n_words[other] and a.is_optional[word] and b.may_lack[other]


@inlined
def _left_over(a: Units, name: int, word: int, b: Units, other: int, costs: Costs) -> float:
    return a.weight[word] * (costs.extra if is_extra(a, name, word, b, other) else costs.unmatched)


@inlined
def _as_initials(
    a: Units, u: int, b: Units, v: int, table: np.ndarray, run_together: float
) -> float:
    """The table's mean for one unit's letters with the first letters of the other's words."""
    if a.is_key[u] or b.is_key[v]:
        return -np.inf
    if a.n_initials[u] == b.size[v]:
        of_a, of_b, count = a.initials[u], b.first_letters[v], b.size[v]
    elif b.n_initials[v] == a.size[u]:
        of_a, of_b, count = a.first_letters[u], b.initials[v], a.size[u]
    else:
        return -np.inf
    total = 0.0
    for k in range(count):
        total += table[of_a[k], of_b[k]]
    return total / count + (run_together if count > 1 else 0.0)
