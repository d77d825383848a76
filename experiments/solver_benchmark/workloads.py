"""What is solved: pairs of trees and pairs of names, read from files or drawn at random."""

import gzip
import json
from dataclasses import dataclass, replace
from pathlib import Path

import cvxpy as cp
import numpy as np

import lclr_torch as lclr


@dataclass(frozen=True, eq=False)
class Pair:
    space: lclr.Space
    scores: np.ndarray  # in flat order
    optimum: float | None = None  # if it is on record


def trees(kind: str, folder: Path | None, count: int) -> list[Pair]:
    """`positive`, `mixed` or `pruned` from `folder`, or drawn at random if there is none."""
    if folder is None:
        rng = np.random.default_rng(0)
        return [random_trees(kind, int(size), rng) for size in rng.integers(10, 30, count)]
    with gzip.open(folder / f"{kind}.jsonl.gz", "rt") as lines:
        return [tree_pair(**json.loads(line)) for line in lines.readlines()[:count]]


def tree_pair(
    heads_a: list[int],
    heads_b: list[int],
    node_gain: np.ndarray,
    edge_gain: np.ndarray,
    allowed: np.ndarray,
    optimum: float | None = None,
) -> Pair:
    """Edges are named by their dependents, and deletions score zero."""
    n, m = len(heads_a), len(heads_b)
    a, b = ([(h, d) for d, h in enumerate(heads) if h >= 0] for heads in (heads_a, heads_b))
    edges = np.asarray(edge_gain)[np.ix_([d for _, d in a], [d for _, d in b])]
    blocks = np.ravel(node_gain), np.zeros(n + m), edges.ravel(), np.zeros(len(a) + len(b))
    space = lclr.spaces.graph_matching(n, m, a, b, None if np.all(allowed) else allowed)
    return Pair(space, np.concatenate(blocks), optimum)


def random_trees(kind: str, size: int, rng: np.random.Generator) -> Pair:
    """A sentence and a paraphrase, which keeps about two in three of its words and edges."""
    heads_a, words_a = _random_heads(size, rng), rng.integers(0, 2 * size, size)
    heads_b = np.where(rng.random(size) < 2 / 3, heads_a, _random_heads(size, rng))
    words_b = np.where(rng.random(size) < 2 / 3, words_a, rng.integers(0, 2 * size, size))
    same_word = words_a[:, None] == words_b
    if kind == "positive":
        node_gain = 3 * same_word + rng.uniform(0.2, 0.3, (size, size))
        edge_gain = rng.uniform(0.5, 1, (size, size))
    else:  # few distinct values, so that many matchings tie
        node_gain = 4 * same_word + rng.uniform(1.5, 5, (5, 5))[np.ix_(words_a % 5, words_b % 5)]
        edge_gain = rng.uniform(-2, 4, (7, 7))[np.ix_(words_a % 7, words_b % 7)]
    allowed = same_word | (kind != "pruned")
    return tree_pair(heads_a.tolist(), heads_b.tolist(), node_gain, edge_gain, allowed)


def _random_heads(size: int, rng: np.random.Generator) -> np.ndarray:
    """Each word hangs on an earlier one, usually a near one."""
    heads = np.maximum(np.arange(size) - rng.geometric(0.3, size), 0)
    heads[0] = -1
    return heads


def training(folder: Path, stage: str, count: int) -> list[Pair]:
    """A saved run's dev pairs, under the weights it started from (`early`) or kept (`late`)."""
    run = lclr.load(folder)
    batch = run.task.encode([(row["a"], row["b"]) for row in run.predictions["dev"][:count]])
    scorer = run.two_stage.scorer if stage == "early" else run.model.scorer
    scores = np.split(scorer(batch)[0].double().numpy(force=True), batch.spaces.offsets[1:-1])
    return list(map(Pair, batch.spaces, scores))


def at_most(matches: int, pairs: list[Pair]) -> list[Pair]:
    def rule(h: dict[str, cp.Variable]) -> list[cp.Constraint]:
        return [cp.sum(h["match"]) <= matches]

    return [replace(pair, space=pair.space.where(rule), optimum=None) for pair in pairs]


def names(file: Path | None, count: int) -> list[Pair]:
    """Alignments with the lengths of a Wikidata file's pairs, or of random names."""
    rng = np.random.default_rng(0)
    if file is None:
        lengths = rng.integers(3, 11, (count, 2)).tolist()
    else:
        rows = (line.split("\t") for line in file.read_text("utf-8").splitlines()[:count])
        lengths = [(len(row[0]), len(row[1].split())) for row in rows]
    return [random_alignment(n, m, rng) for n, m in lengths]


def random_alignment(n: int, m: int, rng: np.random.Generator) -> Pair:
    space = lclr.spaces.monotone_alignment(n, m)
    return Pair(space, rng.normal(size=space.n_parts))
