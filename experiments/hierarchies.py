"""Data sets whose labels form a hierarchy, in the ARFF files of Vens et al. (2008)."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import cvxpy as cp
import numpy as np

import lclr_torch as lclr

_ROOT = "root"


@dataclass(frozen=True)
class Hierarchy:
    """Label `children[k]` implies label `parents[k]`.

    The labels come level by level, as the usual loader gives them, and without a common root.
    """

    labels: list[str]
    children: np.ndarray
    parents: np.ndarray

    def space(self) -> lclr.Space:
        x = cp.Variable(len(self.labels), boolean=True, name="x")
        return lclr.Space.from_cvxpy([x], [x[self.children] <= x[self.parents]])

    def with_ancestors(self, labels: np.ndarray) -> np.ndarray:
        """Close (rows, labels) bool under the implications."""
        closed = labels.copy()
        while (closed[:, self.children] > closed[:, self.parents]).any():
            for child, parent in zip(self.children[::-1], self.parents[::-1], strict=True):
                closed[:, parent] |= closed[:, child]
        return closed


def read_arff(path: Path | str) -> tuple[Hierarchy, np.ndarray, np.ndarray]:
    """The hierarchy, the features with NaN where one is missing, and (rows, labels) bool."""
    header, _, data = gzip.decompress(Path(path).read_bytes()).decode().partition("@DATA")
    hierarchy = _hierarchy(header.split()[-1].split(","))
    rows = [line.split(",") for line in data.split()]
    features = np.array([[value.replace("?", "nan") for value in row[:-1]] for row in rows], float)
    number = {label: k for k, label in enumerate(hierarchy.labels)}
    labels = np.zeros((len(rows), len(number)), bool)
    for given, row in zip(labels, rows, strict=True):
        given[[number[label] for label in row[-1].split("@")]] = True
    return hierarchy, features, hierarchy.with_ancestors(labels)


def _hierarchy(entries: list[str]) -> Hierarchy:
    """Gene Ontology lists pairs of a parent and a child. The others list each label's path."""
    if any(entry.startswith(f"{_ROOT}/") for entry in entries):
        pairs = [tuple(entry.split("/")) for entry in entries]
    else:
        pairs = [(path.rpartition("/")[0] or _ROOT, path) for path in entries]
    depth = {_ROOT: 0}
    while level := {child for parent, child in pairs if parent in depth and child not in depth}:
        depth |= dict.fromkeys(sorted(level), max(depth.values()) + 1)
    labels = list(depth)[1:]
    number = {label: k for k, label in enumerate(labels)}
    edges = sorted((number[child], number[parent]) for parent, child in pairs if parent != _ROOT)
    return Hierarchy(labels, *np.array(edges).T)
