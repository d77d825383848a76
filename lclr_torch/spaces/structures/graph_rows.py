"""Tight rows for graph matching, written in compiled code for the live parts only.

Let x be the node matches and z the edge matches. Fix an edge e of one graph and a node j of the
other, and let f run over the edges whose head is j. Since e has at most one partner,

    Σ z[e, f] ≤ x[head e, j]                                             ("only if")
    Σ z[e, f] ≥ x[head e, j] + Σ x[dependent e, dependent f] − 1         ("if")

"Only if" is also written for dependents and for the other graph. These sums give a far tighter LP
than a row for each pair of edges.

While nothing but their scores bears on edges, a pair that gains is matched whenever it can be, so
it needs no "if"; and a pair that gains nothing needs no column. `mark_edges` then reads the edge
blocks off the node matches.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.spaces.program import Program
from lclr_torch.support.jit import announced, compiled, inlined, internal, lean

HEAD, DEPENDENT = 0, 1


class Graphs(NamedTuple):
    """Two graphs, and where their blocks start in flat order. `match` starts at 0."""

    n: int
    m: int
    edges_a: np.ndarray  # (edges, 2)
    edges_b: np.ndarray
    edge_match: int
    edge_delete_a: int
    edge_delete_b: int


class _Writer(NamedTuple):
    """CSR rows as they are being written."""

    start: np.ndarray
    column: np.ndarray
    coefficient: np.ndarray
    upper: np.ndarray
    tally: np.ndarray  # the rows and the entries so far


@internal
def graphs_of(spec: np.ndarray) -> Graphs:
    n, m, a, b = spec[0], spec[1], spec[2], spec[3]
    edges = spec[4 : 4 + 2 * (a + b)].reshape(a + b, 2)
    first = n * m + n + m
    return Graphs(n, m, edges[:a], edges[a:], first, first + a * b, first + a * b + a)


@compiled
def mark_edges(spec: np.ndarray, h: np.ndarray) -> None:
    """Set the three edge blocks of h from its node matches."""
    graphs = graphs_of(spec)
    h[graphs.edge_match : graphs.edge_delete_a] = False
    h[graphs.edge_delete_a :] = True
    for e in range(len(graphs.edges_a)):
        for f in range(len(graphs.edges_b)):
            if h[_ends(graphs, e, f, DEPENDENT)] and h[_ends(graphs, e, f, HEAD)]:
                h[_pair(graphs, e, f)] = True
                h[graphs.edge_delete_a + e] = h[graphs.edge_delete_b + f] = False


@announced("the rows for matching graphs", takes="about ten seconds")
def graph_rows(spec: np.ndarray, scores: np.ndarray, edges_constrained: bool) -> Program:
    """Rows with the optimum of the graph matching under `scores`."""
    graphs = graphs_of(spec)
    n, m, a, b = graphs.n, graphs.m, len(graphs.edges_a), len(graphs.edges_b)
    upper = np.ones(len(scores))
    for part, score in enumerate(scores):
        if score == -np.inf:
            upper[part] = 0.0
            edges_constrained |= part >= graphs.edge_delete_a
    live, forced = _edge_pairs(graphs, scores, edges_constrained, upper)

    n_partner_rows = n + m + a + b
    n_rows = n_partner_rows + 4 * len(live) + len(forced)
    n_entries = 2 * len(scores) + 8 * len(live) + 3 * len(forced)
    rows = _Writer(
        np.zeros(n_rows + 1, np.int32),
        np.empty(n_entries, np.int32),
        np.empty(n_entries),
        np.empty(n_rows),
        np.zeros(2, np.int64),
    )
    _write_partners(rows, upper, 0, n, m)
    _write_partners(rows, upper, graphs.edge_match, a, b)
    for end in (HEAD, DEPENDENT):
        _write_only_if(rows, graphs, live, end)
    _write_if(rows, graphs, forced)

    n_rows, n_entries = rows.tally
    row_lower = np.full(n_rows, -np.inf)
    row_lower[:n_partner_rows] = 1.0
    lower = np.zeros(len(scores))
    # "Only if" implies this bound. Without it, presolve can drop the edges' partner rows.
    lower[graphs.edge_delete_a :] = -np.inf
    return Program(
        rows.start[: n_rows + 1],
        rows.column[:n_entries],
        rows.coefficient[:n_entries],
        row_lower,
        rows.upper[:n_rows],
        lower,
        upper,
        np.ones(len(scores), np.bool_),
    )


@internal
def _edge_pairs(
    graphs: Graphs, scores: np.ndarray, constrained: bool, upper: np.ndarray
) -> tuple[list, list]:
    """The pairs (e, f) that get a column, and those that need "if". Zeroes the others' `upper`."""
    live, forced = [], []
    for e in range(len(graphs.edges_a)):
        for f in range(len(graphs.edges_b)):
            pair = _pair(graphs, e, f)
            if not _ends_can_match(graphs, e, f, upper):
                upper[pair] = 0.0
                continue
            gain = scores[pair] - scores[graphs.edge_delete_a + e]
            gain -= scores[graphs.edge_delete_b + f]
            if gain == 0 and not constrained:
                upper[pair] = 0.0
            if upper[pair]:
                live.append((e, f))
            if gain < 0 or constrained:
                forced.append((e, f))
    return live, forced


@inlined
def _ends_can_match(graphs: Graphs, e: int, f: int, upper: np.ndarray) -> bool:
    allowed = upper[_ends(graphs, e, f, DEPENDENT)] * upper[_ends(graphs, e, f, HEAD)] > 0
    return allowed & (_is_loop(graphs.edges_a, e) == _is_loop(graphs.edges_b, f))


@lean
def _write_partners(rows: _Writer, upper: np.ndarray, first: int, n: int, m: int) -> None:
    """For the (n, m) block at `first`: each item's matches and its deletion sum to 1."""
    for item in range(n + m):
        start, step, count = (item * m, 1, m) if item < n else (item - n, m, n)
        for k in range(count):
            if upper[first + start + k * step]:
                _put(rows, first + start + k * step, 1.0)
        _put(rows, first + n * m + item, 1.0)
        _end_row(rows, 1.0)


@internal
def _write_only_if(rows: _Writer, graphs: Graphs, pairs: list, end: int) -> None:
    key_a = [e * graphs.m + graphs.edges_b[f, end] for e, f in pairs]
    key_b = [f * graphs.n + graphs.edges_a[e, end] for e, f in pairs]
    first_a, next_a = _grouped(key_a, len(graphs.edges_a) * graphs.m)
    first_b, next_b = _grouped(key_b, len(graphs.edges_b) * graphs.n)
    for k in range(len(pairs)):
        # A pair that is alone in its group on one side is covered by its row on the other.
        alone_b = first_b[key_b[k]] == k and next_b[k] < 0
        if first_a[key_a[k]] == k and (next_a[k] >= 0 or alone_b):
            _write_group(rows, graphs, pairs, end, k, next_a)
        if first_b[key_b[k]] == k and not alone_b:
            _write_group(rows, graphs, pairs, end, k, next_b)


@internal
def _write_group(
    rows: _Writer, graphs: Graphs, pairs: list, end: int, k: int, following: np.ndarray
) -> None:
    _put(rows, _ends(graphs, pairs[k][0], pairs[k][1], end), -1.0)
    while k >= 0:
        _put(rows, _pair(graphs, pairs[k][0], pairs[k][1]), 1.0)
        k = following[k]
    _end_row(rows, 0.0)


@internal
def _write_if(rows: _Writer, graphs: Graphs, pairs: list) -> None:
    keys = [e * graphs.m + graphs.edges_b[f, HEAD] for e, f in pairs]
    first, following = _grouped(keys, len(graphs.edges_a) * graphs.m)
    for k, (e, f) in enumerate(pairs):
        if first[keys[k]] != k:
            continue
        loop = _is_loop(graphs.edges_a, e)  # whose two ends are one match
        if not loop:
            _put(rows, _ends(graphs, e, f, HEAD), 1.0)
        member = k
        while member >= 0:
            _put(rows, _ends(graphs, e, pairs[member][1], DEPENDENT), 1.0)
            _put(rows, _pair(graphs, e, pairs[member][1]), -1.0)
            member = following[member]
        _end_row(rows, 0.0 if loop else 1.0)


@internal
def _grouped(keys: list, n_keys: int) -> tuple[np.ndarray, np.ndarray]:
    """Linked lists: the first position with each key, and the next with the same key, or −1."""
    first, following = np.full(n_keys, -1), np.empty(len(keys), np.int64)
    for k in range(len(keys) - 1, -1, -1):
        following[k], first[keys[k]] = first[keys[k]], k
    return first, following


@inlined
def _put(rows: _Writer, column: int, coefficient: float) -> None:
    entry = rows.tally[1]
    rows.column[entry], rows.coefficient[entry] = column, coefficient
    rows.tally[1] += 1


@inlined
def _end_row(rows: _Writer, upper: float) -> None:
    rows.upper[rows.tally[0]] = upper
    rows.tally[0] += 1
    rows.start[rows.tally[0]] = rows.tally[1]


@inlined
def _ends(graphs: Graphs, e: int, f: int, end: int) -> int:
    """The part that matches one end of e to the same end of f."""
    return graphs.edges_a[e, end] * graphs.m + graphs.edges_b[f, end]


@inlined
def _pair(graphs: Graphs, e: int, f: int) -> int:
    return graphs.edge_match + e * len(graphs.edges_b) + f


@inlined
def _is_loop(edges: np.ndarray, edge: int) -> bool:
    return edges[edge, HEAD] == edges[edge, DEPENDENT]
