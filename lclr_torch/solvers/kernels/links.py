"""Many-to-many links by dynamic programming over the links that are worth keeping.

Those links are decided one at a time, row by row. What the later ones can add depends on the
earlier ones only through a *state*: how many links each open word has, and which open links are
made. A word is open until its last link is decided, and a link until its last neighbour is. The
best way to reach each state is kept, so the one state at the end has the optimum.

Two things keep the states few. A word with no more candidate links than it may have needs no count,
only whether it has a link. And a link between two such words that gains whatever else is made is in
an optimum, so it is made at once, and its words need no state at all.

The problem is NP-hard, and many open words mean many states. The kernel then gives up, at a bound
on its work, and the example goes on to the other routes.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.hashing import bucket, mixed
from lclr_torch.solvers.kernels.interface import FlatBatch, Kernel, example_of
from lclr_torch.solvers.outcome import PROVEN
from lclr_torch.solvers.plan import register
from lclr_torch.spaces.structures.word_links import STEPS, Links, neighbour_part, worth_keeping
from lclr_torch.support.jit import announced, inlined, internal, signed

_TABLE_BITS = 16
_MOST_AT_ONCE = 2 ** (_TABLE_BITS - 2)  # states before one link; after it they half fill the table
_MOST_STATES = 2**20


class _States(NamedTuple):
    """Those after each link, end to end."""

    key: np.ndarray  # a field of bits for each open word and link
    value: np.ndarray
    origin: np.ndarray  # twice the state before, plus 1 if the link is made
    table: np.ndarray  # a hash table of the states after the present link


@announced("the kernel for links")
def _solve(batch: FlatBatch, examples: np.ndarray) -> None:
    key, origin = np.empty(_MOST_STATES, np.int64), np.empty(_MOST_STATES, np.int32)
    states = _States(key, np.empty(_MOST_STATES), origin, np.empty(2**_TABLE_BITS, np.int32))
    for example in examples:
        scores, h, spec = example_of(batch, example)
        n, m = spec[0], spec[1]
        links = np.flatnonzero(worth_keeping(scores, n, m))
        state = _best_last_state(scores, spec, links, states)
        if state >= 0:
            for link in links[::-1]:
                state, h[link] = divmod(states.origin[state], 2)
            _complete(h, n, m)
            if not (h & (scores == -np.inf)).any():
                batch.status[example] = PROVEN


@internal
def _best_last_state(
    scores: np.ndarray, spec: np.ndarray, links: np.ndarray, states: _States
) -> int:
    """Negative if there are too many states, or none."""
    n, m = spec[0], spec[1]
    most_a, most_b = min(spec[2], m), min(spec[3], n)
    width = 1
    while max(most_a, most_b) >> width:
        width += 1
    field, (last, shift) = (1 << width) - 1, _fields(n, m, links, width)
    if len(shift) and shift.max() + width > 63:
        return -1
    is_bounded, is_sure, deletion = _simplified(scores, spec, links)
    states.table[:], states.key[0], states.value[0] = -1, 0, 0.0
    first, end = 0, 1
    bits, rewards = np.zeros(len(STEPS), np.int64), np.zeros(len(STEPS))
    for turn, link in enumerate(links):
        if not 0 < end - first <= _MOST_AT_ONCE or end + 2 * (end - first) > _MOST_STATES:
            return -1
        i, j = divmod(link, m)
        a, b, closing, counted, noted = n * m + i, n * m + n + j, 0, 0, 1 << shift[link]
        for item in (a, b, link):
            closing |= field << shift[item] if last[item] == turn else 0
        for word in (i, n + j):
            counted |= is_bounded[word] << shift[n * m + word]
            noted |= (not is_bounded[word] and deletion[word] != 0) << shift[n * m + word]
        for step in range(len(STEPS)):
            bits[step], before = 0, _before(m, i, j, step)
            if before >= 0 and last[before] >= turn:
                bits[step] = 1 << shift[before]
                rewards[step] = scores[neighbour_part(n, m, before // m, before % m, step)]
                closing |= bits[step] if last[before] == turn else 0
        count = end
        for state in range(first, end):
            key, value = states.key[state], states.value[state]
            of_a, of_b = key >> shift[a] & field, key >> shift[b] & field
            if not is_sure[turn]:
                deleted = deletion[i] if last[a] == turn and not of_a else 0.0
                deleted += deletion[n + j] if last[b] == turn and not of_b else 0.0
                count = _offer(states, end, count, key & ~closing, value + deleted, 2 * state)
            if of_a < most_a and of_b < most_b:
                value += scores[link]
                for step in range(len(STEPS)):
                    value += rewards[step] if key & bits[step] else 0.0
                key = (key + counted | noted) & ~closing
                count = _offer(states, end, count, key, value, 2 * state + 1)
        first, end = end, count
    return first if first < end else -1


@internal
def _simplified(
    scores: np.ndarray, spec: np.ndarray, links: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which words' bounds can bind, which links are sure, and the deletions that still count."""
    n, m = spec[0], spec[1]
    least_gain, is_kept = scores[: n * m].astype(np.float64), np.zeros(n * m, np.bool_)
    room, deletion = np.full(n + m, spec[3]), scores[n * m : n * m + n + m].astype(np.float64)
    room[:n] = spec[2]
    for link in links:
        i, j = divmod(link, m)
        room[i], room[n + j], is_kept[link] = room[i] - 1, room[n + j] - 1, True
        least_gain[link] -= max(deletion[i], 0.0) + max(deletion[n + j], 0.0)
        for step in range(len(STEPS)):
            before = _before(m, i, j, step)
            if before >= 0 and is_kept[before]:
                cost = min(scores[neighbour_part(n, m, before // m, before % m, step)], 0.0)
                least_gain[link] += cost
                least_gain[before] += cost
    is_sure = np.zeros(len(links), np.bool_)
    for turn, link in enumerate(links):
        i, j = divmod(link, m)
        if least_gain[link] > 0 and min(room[i], room[n + j]) >= 0:
            is_sure[turn], deletion[i], deletion[n + j] = True, 0.0, 0.0
    return room < 0, is_sure, deletion


@internal
def _fields(n: int, m: int, links: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """For each link and word, in flat order: the last turn that it is open, and its first bit."""
    last, shift = np.full(n * m + n + m, -1), np.full(n * m + n + m, -1)
    for turn, link in enumerate(links):
        i, j = divmod(link, m)
        last[link] = last[n * m + i] = last[n * m + n + j] = turn
        for step in range(len(STEPS)):
            before = _before(m, i, j, step)
            if before >= 0 and last[before] >= 0:
                last[before] = turn
    taken_until = np.full(len(last), -1)
    for turn, link in enumerate(links):
        for item in (n * m + link // m, n * m + n + link % m, link):
            if shift[item] < 0:
                free = 0
                while taken_until[free] >= turn:
                    free += 1
                shift[item], taken_until[free] = free * width, last[item]
    return last, shift


@inlined
def _before(m: int, i: int, j: int, step: int) -> int:
    """The link from which this step leads to (i, j), or −1."""
    down, right = STEPS[step]
    return (i - down) * m + j - right if i >= down and 0 <= j - right < m else -1


@inlined
def _offer(states: _States, first: int, count: int, key: int, value: float, origin: int) -> int:
    """Keep a way to a state, if it is the best so far. The present states are first to count."""
    if value == -np.inf:
        return count
    slot = signed(bucket(mixed(np.uint64(0), np.uint64(key)), 2**_TABLE_BITS))
    while states.table[slot] >= first and states.key[states.table[slot]] != key:
        slot = (slot + 1) % 2**_TABLE_BITS
    state = states.table[slot]
    if state < first:
        state = states.table[slot] = count
        states.key[state], states.value[state], count = key, -np.inf, count + 1
    if value > states.value[state]:
        states.value[state], states.origin[state] = value, origin
    return count


@inlined
def _complete(h: np.ndarray, n: int, m: int) -> None:
    """Set the deletions and the neighbours from the links."""
    h[n * m : n * m + n + m] = True
    for link in range(n * m):
        if h[link]:
            i, j = divmod(link, m)
            h[n * m + i] = h[n * m + n + j] = False
            for step in range(len(STEPS)):
                before = _before(m, i, j, step)
                if before >= 0 and h[before]:
                    h[neighbour_part(n, m, before // m, before % m, step)] = True


register(Links, Kernel(_solve, parts_per_job=200_000))
