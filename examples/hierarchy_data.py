"""Data sets whose labels form a hierarchy, in the ARFF files of Vens et al. (2008)."""

import gzip
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import cvxpy as cp
import numpy as np
import pooch

import lclr_torch as lclr

_ROOT = "root"
_COMMIT = "e887855ab4b3b8f22e4fafc80a0a33c1d1ac0041"
_URL = f"https://raw.githubusercontent.com/EGiunchiglia/C-HMCNN/{_COMMIT}/HMC_data/"
_EISEN = "datasets_FUN/eisen_FUN/eisen_FUN"
FILES = {
    "diatoms": {"train": "others/Diatoms_train", "test": "others/Diatoms_test"},
    "imclef07a": {"train": "others/ImCLEF07A_Train", "test": "others/ImCLEF07A_Test"},
    "eisen": {"train": f"{_EISEN}.train", "dev": f"{_EISEN}.valid", "test": f"{_EISEN}.test"},
}
_SHA256 = {
    "Diatoms_train": "19baf9a53db0d3e636481c3b80d0f6532ddb9586f829e22c9cb326effc917e36",
    "Diatoms_test": "04c4ae6e90297e3da1771615f0ac2a535a0ea5bd4c0625d43052b5130e2f6a09",
    "ImCLEF07A_Train": "fe240039db5272579924897bcac6c0c38b6cb117277aa49281a2ec936b01e7c9",
    "ImCLEF07A_Test": "e95c33e0bc8a23be9b093bc34268404c47f304739bd73eceda58f8cbc42a90fb",
    "eisen_FUN.train": "6c92516517f6bb041ae1058fc948444bc3117e0c3b394743d33765122da89fbb",
    "eisen_FUN.valid": "f60f30c2806818ea840bb65fe8758a0da6cd257c0827b43661f77fab5ccaf091",
    "eisen_FUN.test": "bb55674c313f9916f5b3ee675d6bc0e7463216f927035de28a539187cdc31dc1",
}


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


def labelled_rows(corpus: str) -> tuple[list[str], dict[str, list[dict]]]:
    """All labels, and the rows by split. A row's `gold` has its labels with their ancestors."""
    if corpus not in (*FILES, "made_up"):
        raise lclr.LCLRError(f"the corpus is {', '.join(FILES)} or made_up, got {corpus}")
    try:
        read = {split: read_arff(_fetched(name)) for split, name in FILES.get(corpus, {}).items()}
    except (OSError, ValueError, EOFError) as error:  # unreachable, or damaged
        logging.warning("no %s (%s), so made-up rows stand in", corpus, error)
        read = {}
    read, splits = read or {"train": _made_up()}, {}
    for split, (hierarchy, features, labels) in read.items():
        golds = (np.compress(row, hierarchy.labels).tolist() for row in labels)
        splits[split] = [{"x": x, "gold": gold} for x, gold in zip(features, golds, strict=True)]
    return hierarchy.labels, splits


def read_arff(path: Path | str) -> tuple[Hierarchy, np.ndarray, np.ndarray]:
    """The hierarchy, the features with NaN where one is missing, and (rows, labels) bool."""
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        header, _, data = file.read().partition("@DATA")
    hierarchy = _hierarchy(header.split()[-1].split(","))
    rows = [line.split(",") for line in data.split()]
    features = np.array([[value.replace("?", "nan") for value in row[:-1]] for row in rows], float)
    number = {label: k for k, label in enumerate(hierarchy.labels)}
    labels = np.zeros((len(rows), len(number)), bool)
    for given, row in zip(labels, rows, strict=True):
        given[[number[label] for label in row[-1].split("@")]] = True
    return hierarchy, features, hierarchy.with_ancestors(labels)


def _fetched(name: str) -> Path:
    """From $LCLR_DATA/hmc, or else by download from Giunchiglia and Lukasiewicz (2020)."""
    stem = name.rpartition("/")[2]
    path = Path(os.environ.get("LCLR_DATA", "."), "hmc", f"{stem}.arff.gz").expanduser()
    if path.is_file():
        return path
    return Path(pooch.retrieve(f"{_URL}{name}.arff", f"sha256:{_SHA256[stem]}"))


def _made_up(count: int = 600) -> tuple[Hierarchy, np.ndarray, np.ndarray]:
    """Four genera of three species each. Every label of a row moves its features."""
    hierarchy = _hierarchy([*"abcd", *(f"{genus}/{k}" for genus in "abcd" for k in "123")])
    rng, size = np.random.default_rng(0), len(hierarchy.labels)
    labels = hierarchy.with_ancestors(np.eye(size, dtype=bool)[rng.integers(4, size, count)])
    return hierarchy, labels @ rng.normal(size=(size, 12)) + rng.normal(size=(count, 12)), labels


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
