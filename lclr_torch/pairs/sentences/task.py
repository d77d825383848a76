"""What paraphrase, entailment and answer selection share: matching two graphs of words."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
import torch

from lclr_torch.data.rows import Row, naming
from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.task import Capabilities
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences import limits, pair_features
from lclr_torch.pairs.sentences.columns import Feature, matrix_of, names_of
from lclr_torch.pairs.sentences.comparison import Comparison
from lclr_torch.pairs.sentences.contrasts import Contrasts
from lclr_torch.pairs.sentences.edge_features import Edges
from lclr_torch.pairs.sentences.glossary import GLOSSARY
from lclr_torch.pairs.sentences.heuristic import heuristic_for
from lclr_torch.pairs.sentences.node_features import Nodes
from lclr_torch.pairs.sentences.role_features import NodesWithRoles
from lclr_torch.pairs.sentences.support import unsupported
from lclr_torch.pairs.sentences.vocabulary import Vocabulary
from lclr_torch.pairs.sentences.with_rules import TaskWithRules
from lclr_torch.pairs.text.annotator import AUTO, Annotator
from lclr_torch.pairs.text.parses import Parse, ParsedPair, chain
from lclr_torch.resources.trust import check_resource
from lclr_torch.spaces import graph_matching, matching
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.unions import WAIVE
from lclr_torch.support.imports import imported
from lclr_torch.support.trust import granted

log = logging.getLogger(__name__)

_MOST_CONTRASTS = 600


class SentenceTask(TaskWithRules):
    """A subclass says which sides must be covered. docs/reference/config.md describes the options.

    Attributes:
        covered: "a", "b" or "ab": the sides whose deletions are scored, and whose mean length is
            the size. With both, the score is symmetric.
    """

    covered: ClassVar[str]
    glossary = GLOSSARY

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
        contrasts: bool | int | None = False,
        roles: bool | None = None,
    ) -> None:
        if contrasts is not None and contrasts < 0:
            raise LCLRError(
                f"task.contrasts must be true, false or a number of pairs, got {contrasts}"
            )
        if contrasts and "b" not in self.covered:
            raise LCLRError("task.contrasts is for task=rte and task=paraphrase")
        self._annotator = Annotator(graph=graph, parser=parser, wordnet=wordnet, encoder=encoder)
        options = {"edges": edges, "constraints": constraints, "on_infeasible": on_infeasible}
        options |= {"interactions": interactions, "contrasts": contrasts, "roles": roles}
        self._set_options(options | {"features": True}, imported)

    @property
    def capabilities(self) -> Capabilities:
        if self._is_on("contrasts"):
            return replace(
                super().capabilities, loss="logistic", needs_yes_no="task.contrasts=true"
            )
        return super().capabilities

    @property
    def limit(self) -> limits.Limit:
        return limits.WHOLE

    @property
    def has_evidence(self) -> bool:
        """Whether a text is taken sentence by sentence."""
        return False

    @property
    def has_roles(self) -> bool:
        wanted = self._options["roles"]
        return self._is_on("contrasts") if wanted is None else wanted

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
        if self.has_roles:
            yield from pair_features.leaps(pairs)

    def tokens(self, text: str) -> list[str]:
        self.limit.checked_length(text)
        return self._annotator.parses([text])[0].words.tolist()

    def check(self, x: Pair) -> None:
        self.limit.check(x)

    def check_texts(self, rows: Sequence[Row]) -> None:
        for row in rows:
            with naming(row):
                self.limit.checked_length(row.x)
        self._prepare_texts([row.x for row in rows])

    def prepare(self, rows: Sequence[Row], rng: np.random.Generator) -> Sequence[Row]:
        texts = list(dict.fromkeys(text for row in rows for text in row.x))
        self._name_features(Vocabulary.of(self._units(self._parses(texts))))
        if not self._is_on("contrasts"):
            return rows
        if not self._annotator.parses_english:
            log.info("no contrasts are made, since they need an English parser")
            return rows
        contrasts = Contrasts(self._parses, self._compared, rng, symmetric=self.covered == "ab")
        most = self._options["contrasts"]
        made = list(islice(contrasts.of(rows), most if type(most) is int else _MOST_CONTRASTS))
        log.info("made %d pairs of a true and a false row from the positives", len(made))
        return [*rows, *(row for both in made for row in both)]

    def encode(self, xs: Sequence[Pair]) -> Batch:
        parsed = self._parsed(xs)
        return self._checked(self._encode(parsed), parsed)

    def unsupported(
        self, parsed: Sequence[ParsedPair], links: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        """For each pair with its (links, 2), whether each word of b lacks support in a."""
        return unsupported(self._compared(parsed), links)

    def part_name(self, x: Pair, block: str, index: tuple[int, ...]) -> str:
        return self._name_of(self._parsed([x])[0], block, index)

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

    def _is_on(self, option: str) -> bool:
        """One that is None is on for a model of features with yes/no labels."""
        if (wanted := self._options[option]) is None:
            return self._options["features"] and self.label_kind.is_yes_no
        return bool(wanted)

    def _units(self, parses: Sequence[Parse]) -> Sequence[Parse]:
        """What counts as one text, for a word's rarity and for its vector."""
        return [s for parse in parses for s in parse.sentences] if self.has_evidence else parses

    def _name_of(self, pair: ParsedPair, block: str, index: tuple[int, ...]) -> str:
        if block == WAIVE:
            return self._constraints.waiver_name(*index)
        kind = block.removeprefix("edge_")
        a, b = (
            t.words if kind == block else ["→".join(t.words[edge]) for edge in t.edges]
            for t in pair
        )
        if kind == "match":
            return f"{a[index[0]]} ↔ {b[index[1]]}"
        return f"{a[index[0]]} ↔ ∅" if kind == "delete_a" else f"∅ ↔ {b[index[0]]}"

    def _encode(self, parsed: Sequence[ParsedPair]) -> Batch:
        lengths = [[len(getattr(pair, side)) for side in self.covered] for pair in parsed]
        features, whole = self._features_of(parsed, size := np.mean(lengths, axis=1))
        return self._batch(
            parsed, features, torch.from_numpy(size), torch.from_numpy(whole).float()
        )

    def _name_features(self, vocabulary: Vocabulary) -> None:
        """Learn their names from a pair of one word each."""
        self._vocabulary, self.features = vocabulary, self._constraints.features
        if not self._options["features"]:
            return
        pairs = self._compared([ParsedPair(chain(["a"]), chain(["a"]))])
        features, tied = {}, dict[str, str]()
        for kind in self._kinds(pairs, np.ones(1)):
            first, *others = (f"{kind.prefix}delete_{side}" for side in self.covered)
            features[f"{kind.prefix}match"] = names_of(kind.match())
            features[first] = names_of(kind.delete())
            tied |= dict.fromkeys(others, first)
        self.features, self.tied = features | self._constraints.features, tied
        self.global_features = names_of(self._whole(pairs))
        self.heuristic = heuristic_for(self.features)

    def _features_of(
        self, parsed: Sequence[ParsedPair], size: np.ndarray
    ) -> tuple[dict[str, Any], np.ndarray]:
        """Each block's, and those of the pairs as wholes."""
        if not self._options["features"]:
            return {}, np.zeros((len(parsed), 0))
        pairs, features = self._compared(parsed), {}
        for kind in self._kinds(pairs, size):
            features[f"{kind.prefix}match"] = matrix_of(kind.match(), len(kind.grid.i))
            deletions = matrix_of(kind.delete(), len(kind.grid.text))
            for side in self.covered:
                features[f"{kind.prefix}delete_{side}"] = deletions[kind.grid.sides[side]]
        return features, np.column_stack([feature.value for feature in self._whole(pairs)])

    def _whole(self, pairs: Comparison) -> list[Feature]:
        features, wanted = list(self.whole_features(pairs)), self._options["interactions"]
        if wanted or (wanted is None and not self.label_kind.is_yes_no):
            features += list(pair_features.products(features))
        return features

    def _kinds(self, pairs: Comparison, size: np.ndarray) -> list[Nodes | Edges]:
        nodes = NodesWithRoles(pairs, size, self.covered) if self.has_roles else Nodes(pairs)
        return [nodes, Edges(pairs)] if self.has_edges else [nodes]

    def _parses(self, texts: Sequence[str]) -> list[Parse]:
        return self._annotator.parses(texts)

    def _compared(self, parsed: Sequence[ParsedPair]) -> Comparison:
        parses = [pair.a for pair in parsed] + [pair.b for pair in parsed]
        return Comparison(
            parses,
            self._vocabulary,
            self._annotator,
            self._units(parses),
            symmetric=self.covered == "ab",
            by_amount=self.has_roles,
        )

    def _bases(self, parsed: Sequence[ParsedPair]) -> list[Space]:
        if self.has_edges:
            return [graph_matching(len(a), len(b), a.edges, b.edges) for a, b in parsed]
        return [matching(len(a), len(b)) for a, b in parsed]

    def _prepare_texts(self, texts: Sequence[str]) -> None:
        if self.has_evidence:  # only a few sentences of a longer text will need vectors
            counts = (len(parse.sentences) for parse in self._parses(texts))
            texts = [text for text, count in zip(texts, counts, strict=True) if count == 1]
        self._annotator.prepare(texts)
