"""What a job starts from: the libraries' versions, and hashes by which it knows its rows again."""

import platform
from collections.abc import Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from lclr_torch.app.contents import read
from lclr_torch.data.rows import Row
from lclr_torch.data.splits import Splits
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.pair import Pair
from lclr_torch.reporting.run_files import PROVENANCE
from lclr_torch.runs.digests import digest
from lclr_torch.runs.migrations.unfinished import migrated_hashes
from lclr_torch.support.files import write_json

_LIBRARIES = (
    "lclr-torch",
    "torch",
    "numpy",
    "scipy",
    "numba",
    "highspy",
    "cvxpy",
    "scikit-learn",
    "babel",
    "anyascii",
    "confusable-homoglyphs",
    "spacy",
    "nltk",
    "transformers",
)


class Provenance:
    def __init__(self, splits: Splits, gold: Splits) -> None:
        self._examples: dict[str, list] = {}
        self._hashes: dict[str, Any] = {}
        for name, rows in vars(splits).items():
            self._add(name, rows, [(row.x, row.label) for row in rows])
        for name, rows in vars(gold).items():
            if rows:
                self._add(f"alignment_{name}", rows, [(r.x, r.gold.wanted.tolist()) for r in rows])

    def write(self, folder: Path) -> None:
        versions = {name: each.version for name in _LIBRARIES for each in distributions(name=name)}
        content = {"python": platform.python_version(), "versions": versions, "data": self._hashes}
        write_json(folder / PROVENANCE, content, indent=2)

    def check(self, folder: Path) -> None:
        """Refuse rows other than those that the run was started with."""
        content = read(folder / PROVENANCE)
        if not (isinstance(content, dict) and isinstance(saved := content.get("data"), dict)):
            raise LCLRError(f"{folder / PROVENANCE} is damaged: it has no hashes of the data")
        for name in saved.keys() & self._hashes.keys():
            saved[name] = migrated_hashes(saved[name], self._hashes[name], self._examples[name])
        if saved != self._hashes:
            raise LCLRError(
                f"the data has changed since {folder} was started; to train on the new data, "
                "choose another folder, or give overwrite=true in place of resume"
            )

    def _add(self, name: str, rows: Sequence[Row], examples: list) -> None:
        self._examples[name] = examples
        self._hashes[name] = {
            "rows": len(rows),
            "sha256": digest(examples),
            "annotations_sha256": digest(map(_annotations, rows)),
        }


def _annotations(row: Row) -> list[Any]:
    """What else in a file bears on training: the row's group, its texts' parses and its gold."""
    parses = [getattr(text, "parse", None) for text in row.x] if isinstance(row.x, Pair) else []
    gold = [] if row.gold is None else [row.gold]
    return [row.group, *(parse.to_json() for parse in parses if parse is not None), *gold]
