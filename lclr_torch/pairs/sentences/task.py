"""What paraphrase, entailment and answer selection share: matching two graphs of words."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import asdict
from typing import Any, ClassVar, Self

import numpy as np
import torch

from lclr_torch.data.rows import Row, naming
from lclr_torch.learning.examples import Batch
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences import limits, pair_features
from lclr_torch.pairs.sentences.columns import Feature, matrix_of, names_of
from lclr_torch.pairs.sentences.comparison import Comparison
from lclr_torch.pairs.sentences.edge_features import Edges
from lclr_torch.pairs.sentences.heuristic import heuristic_for
from lclr_torch.pairs.sentences.node_features import Nodes
from lclr_torch.pairs.sentences.vocabulary import Vocabulary
from lclr_torch.pairs.sentences.with_rules import TaskWithRules
from lclr_torch.pairs.text.annotator import AUTO, Annotator
from lclr_torch.pairs.text.parses import Parse, ParsedPair, chain
from lclr_torch.resources.trust import check_resource
from lclr_torch.spaces import graph_matching, matching
from lclr_torch.spaces.space import Space
from lclr_torch.support.imports import imported
from lclr_torch.support.trust import granted


class SentenceTask(TaskWithRules):
    """A subclass says which sides must be covered. docs/reference/config.md describes the options.

    Attributes:
        covered: "a", "b" or "ab": the sides whose deletions are scored, and whose mean length is
            the size. With both, the score is symmetric.
    """

    covered: ClassVar[str]

    def __init__(
        self,
        *,
        graph: str = "tree",
        parser: str = "en_core_web_sm",
        wordnet: str | None = AUTO,
        encoder: str | None = AUTO,
        edges: bool = True,
        constraints: Sequence[Any] = (),
        on_infeasible: str = "error",
        interactions: bool | None = None,
    ) -> None:
        self._annotator = Annotator(graph=graph, parser=parser, wordnet=wordnet, encoder=encoder)
        options = {"edges": edges, "constraints": constraints, "on_infeasible": on_infeasible}
        self._set_options(options | {"features": True, "interactions": interactions}, imported)

    @property
    def has_edges(self) -> bool:
        return bool(self._options["edges"])

    @property
    def has_constraints(self) -> bool:
        return bool(self._options["constraints"])

    def without_features(self) -> Self:
        """A copy that gives only the parses, and so needs neither WordNet nor word vectors."""
        task = copy(self)
        task.drop_features()
        return task

    def drop_features(self) -> None:
        settings: dict[str, Any] = self._annotator.settings | {"wordnet": None, "encoder": None}
        self._options, self._annotator = self._options | {"features": False}, Annotator(**settings)
        self.global_features, self.tied, self.heuristic = (), {}, {}

    def whole_features(self, pairs: Comparison) -> Iterator[Feature]:
        yield from pair_features.overlap(pairs)
        yield from pair_features.mismatches(pairs)

    def tokens(self, text: str) -> list[str]:
        limits.checked_length(text)
        return self._annotator.parses([text])[0].words.tolist()

    def check(self, x: Pair) -> None:
        limits.check_size(x)

    def check_texts(self, rows: Sequence[Row]) -> None:
        for row in rows:
            with naming(row):
                limits.checked_length(row.x)
        self._annotator.prepare([row.x for row in rows])

    def prepare(self, rows: Sequence[Row], rng: np.random.Generator) -> Sequence[Row]:
        texts = list(dict.fromkeys(text for row in rows for text in row.x))
        self._name_features(Vocabulary.of(self._annotator.parses(texts)))
        return rows

    def encode(self, xs: Sequence[Pair]) -> Batch:
        parsed = self._parsed(xs)
        lengths = [[len(getattr(pair, side)) for side in self.covered] for pair in parsed]
        features, whole = self._features_of(parsed)
        size = torch.from_numpy(np.mean(lengths, axis=1))
        return self._batch(parsed, features, size, torch.from_numpy(whole.astype(np.float32)))

    def part_name(self, x: Pair, block: str, index: tuple[int, ...]) -> str:
        if not block.startswith("edge"):
            return super().part_name(x, block, index)
        a, b = (
            ["→".join(text.words[edge]) for edge in text.edges] for text in self._parsed([x])[0]
        )
        if block == "edge_match":
            return f"{a[index[0]]} ↔ {b[index[1]]}"
        return f"{a[index[0]]} ↔ ∅" if block == "edge_delete_a" else f"∅ ↔ {b[index[0]]}"

    def state(self) -> dict[str, Any]:
        return {
            "annotator": self._annotator.settings,
            "versions": {each.setting: each.version for each in self._annotator.resources},
            "options": self._options,
            "vocabulary": asdict(self._vocabulary),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._annotator = Annotator(**state["annotator"])
        for resource in self._annotator.resources:
            check_resource(f"task.{resource.setting}", resource.name)
            resource.version = state["versions"][resource.setting]
        self._set_options(state["options"], granted)
        self._name_features(Vocabulary(**state["vocabulary"]))

    def edges(self, x: Pair) -> Sequence[Sequence[Sequence[int]]]:
        return [text.edges.tolist() if self.has_edges else () for text in self._parsed([x])[0]]

    def _name_features(self, vocabulary: Vocabulary) -> None:
        """Learn their names from a pair of one word each."""
        self._vocabulary, self.features = vocabulary, self._constraints.features
        if not self._options["features"]:
            return
        pairs = self._compared([ParsedPair(chain(["a"]), chain(["a"]))])
        features, tied = {}, dict[str, str]()
        for kind in self._kinds(pairs):
            first, *others = (f"{kind.prefix}delete_{side}" for side in self.covered)
            features[f"{kind.prefix}match"] = names_of(kind.match())
            features[first] = names_of(kind.delete())
            tied |= dict.fromkeys(others, first)
        self.features, self.tied = features | self._constraints.features, tied
        self.global_features = names_of(self._whole(pairs))
        self.heuristic = heuristic_for(self.features)

    def _features_of(self, parsed: Sequence[ParsedPair]) -> tuple[dict[str, Any], np.ndarray]:
        """Each block's, and those of the pairs as wholes."""
        if not self._options["features"]:
            return {}, np.zeros((len(parsed), 0))
        pairs, features = self._compared(parsed), {}
        for kind in self._kinds(pairs):
            features[f"{kind.prefix}match"] = matrix_of(kind.match())
            deletions = matrix_of(kind.delete())
            for side in self.covered:
                features[f"{kind.prefix}delete_{side}"] = deletions[kind.grid.sides[side]]
        return features, np.column_stack([feature.value for feature in self._whole(pairs)])

    def _whole(self, pairs: Comparison) -> list[Feature]:
        features, wanted = list(self.whole_features(pairs)), self._options["interactions"]
        if wanted or (wanted is None and not self.label_kind.is_yes_no):
            features += list(pair_features.products(features))
        return features

    def _kinds(self, pairs: Comparison) -> list[Nodes | Edges]:
        return [Nodes(pairs), Edges(pairs)] if self.has_edges else [Nodes(pairs)]

    def _parses(self, texts: Sequence[str]) -> list[Parse]:
        return self._annotator.parses(texts)

    def _compared(self, parsed: Sequence[ParsedPair]) -> Comparison:
        parses = [pair.a for pair in parsed] + [pair.b for pair in parsed]
        return Comparison(parses, self._vocabulary, self._annotator, symmetric=self.covered == "ab")

    def _bases(self, parsed: Sequence[ParsedPair]) -> list[Space]:
        if self.has_edges:
            return [graph_matching(len(a), len(b), a.edges, b.edges) for a, b in parsed]
        return [matching(len(a), len(b)) for a, b in parsed]

    def _prepare_texts(self, texts: Sequence[str]) -> None:
        self._annotator.prepare(texts)
