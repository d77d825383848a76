"""The word alignment task: many-to-many links, scored by a multilingual encoder's word vectors."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import torch
from scipy import sparse

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.task import Evaluation, Score
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences.with_rules import TaskWithRules
from lclr_torch.pairs.text.letters import visible
from lclr_torch.pairs.text.parses import Parse, ParsedPair, chain
from lclr_torch.pairs.words.features import Sentence, WordPairs, romanised
from lclr_torch.pairs.words.glossary import GLOSSARY
from lclr_torch.pairs.words.spaced import DEFAULT_ENCODER, USUAL_DEPTH, SpacedWordsTask
from lclr_torch.resources.text_encoder import TextEncoder
from lclr_torch.spaces import links
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.structures.word_links import STEPS
from lclr_torch.support.imports import imported
from lclr_torch.support.trust import granted

_FREQUENT_WORDS = 40
# A link that is no candidate costs so much that only a rule or a what-if makes one.
_COST_OF_OTHER_LINKS = 50.0
# Where training starts. These weights were chosen on Romanian–English alone.
_HEURISTIC = {
    "match": {"link": -0.5, "root of strength": 1.0, "one is a mark": -0.5},
    # An article or a preposition that the other language lacks joins the word after it.
    "neighbour": {f"in {side}: adds a short free word before": 0.4 for side in "ab"},
}


class WordAlignment(SpacedWordsTask, TaskWithRules):
    """Is b a translation or a paraphrase of a? A row with no label is a true pair.

    Args:
        encoder: a Hugging Face model's name, or a folder.
        layer: the encoder's layer whose vectors are used; by default the one two thirds up.
        most: the most links that a word of a, and a word of b, may have.
        negatives: how many mismatches are made for each true pair.
        constraints, on_infeasible: rules, as for the other sentence tasks.
    """

    glossary = GLOSSARY
    heuristic = _HEURISTIC
    learns_from_text_alone = True
    unlabelled_is_true = True

    def __init__(
        self,
        *,
        encoder: str = DEFAULT_ENCODER,
        layer: int | None = None,
        most: Sequence[int] = (3, 3),
        negatives: int = 1,
        constraints: Sequence[Any] = (),
        on_infeasible: str = "error",
    ) -> None:
        is_two = isinstance(most, Sequence) and len(most) == 2
        if not (is_two and all(type(k) is int and k > 0 for k in most)):
            raise LCLRError(f"task.most must be two numbers from 1, such as [3,3], got {most}")
        if negatives < 0:
            raise LCLRError(f"task.negatives must be at least 0, got {negatives}")
        options = {"encoder": encoder, "layer": layer, "most": list(most), "negatives": negatives}
        rules = {"constraints": constraints, "on_infeasible": on_infeasible}
        self._set_options(rules | options, imported)

    def prepare(self, rows: Sequence[Row], rng: np.random.Generator) -> Sequence[Row]:
        """Add mismatches. Only the training texts' vectors are kept on disk."""
        texts = [self.tokens(text) for row in rows for text in row.x]
        self._encoder.prepare(texts)
        counts = Counter(map(romanised, (word for text in texts for word in text)))
        self._name_features([word for word, _ in counts.most_common(_FREQUENT_WORDS)])
        if not self.label_kind.is_yes_no:
            return rows
        return self._with_mismatches(rows, self._options["negatives"], rng)

    def evaluate(self, rows: Sequence[Row], score: Score) -> Evaluation:
        """If all rows are true pairs, the metrics count a mismatch for each too."""
        if not self.label_kind.is_yes_no or any(row.label is False for row in rows):
            return super().evaluate(rows, score)
        found = super().evaluate(self._with_mismatches(rows, 1, np.random.default_rng(0)), score)
        return replace(found, verdicts=found.verdicts[: len(rows)])

    def encode(self, xs: Sequence[Pair]) -> Batch:
        parsed = self._parsed(xs)
        pairs = self._word_pairs(parsed)
        features = {
            "match": sparse.vstack([pair.match(self._frequent)[1] for pair in pairs], format="csr"),
            "neighbour": sparse.vstack([pair.neighbour()[1] for pair in pairs], format="csr"),
        }
        size = torch.tensor([(len(a) + len(b)) / 2 for a, b in parsed], dtype=torch.float64)
        whole = torch.tensor([[*pair.whole().values()] for pair in pairs], dtype=torch.float32)
        batch = self._checked(self._batch(parsed, features, size, whole), parsed)
        others = torch.from_numpy(np.concatenate([~p.is_candidate for p in pairs], axis=None))
        costs = batch.flatten({"match": -_COST_OF_OTHER_LINKS * others})
        if batch.fixed_scores is not None:
            costs = costs + batch.fixed_scores
        return replace(batch, fixed_scores=costs)

    def gains(self, space: Space, scores: np.ndarray) -> np.ndarray:
        """A picture leaves the links that are no candidates blank."""
        gains, size = super().gains(space, scores), sum(space.blocks["match"]) / 2
        return np.where(np.isclose(gains * size, -_COST_OF_OTHER_LINKS), np.nan, gains)

    def part_name(self, x: Pair, block: str, index: tuple[int, ...]) -> str:
        if block != "neighbour":
            return super().part_name(x, block, index)
        (i, j, step), (a, b) = index, (list(map(visible, self.tokens(text))) for text in x)
        return f"{a[i]} ↔ {b[j]} beside {a[i + STEPS[step][0]]} ↔ {b[j + STEPS[step][1]]}"

    def state(self) -> dict[str, Any]:
        return {
            "options": self._options,
            "version": self._encoder.version,
            "frequent": self._frequent,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._set_options(state["options"], granted)
        self._encoder.version = state["version"]
        self._name_features(state["frequent"])

    def _set_options(self, options: dict[str, Any], find: Callable[[str], Callable]) -> None:
        super()._set_options(options, find)
        layer = USUAL_DEPTH if options["layer"] is None else options["layer"]
        self._encoder = TextEncoder(options["encoder"], layer=layer)
        self._name_features([])

    def _name_features(self, frequent: list[str]) -> None:
        """Learn their names from a pair of one word each."""
        self._frequent = frequent
        sentence = Sentence(["a"], np.ones((1, 1)))
        pair = WordPairs(sentence, sentence)
        names = {"match": pair.match(frequent)[0], "neighbour": pair.neighbour()[0]}
        self.features = names | self._constraints.features
        self.global_features = list(pair.whole())

    def _parses(self, texts: Sequence[str]) -> list[Parse]:
        return [chain(self.tokens(text)) for text in texts]

    def _word_pairs(self, parsed: Sequence[ParsedPair]) -> list[WordPairs]:
        texts = [text.words.tolist() for pair in parsed for text in pair]
        sentences = list(map(Sentence, texts, self._encoder.vectors(texts, keep=False)))
        return list(map(WordPairs, sentences[::2], sentences[1::2]))

    def gold_parts(self, x: Pair, gold: np.ndarray) -> dict[str, np.ndarray]:
        """No weights could make a link that is no candidate."""
        [pair] = self._word_pairs(self._parsed([x]))
        return super().gold_parts(x, gold & pair.is_candidate)

    def _bases(self, parsed: Sequence[ParsedPair]) -> list[Space]:
        return [links(len(a), len(b), *self._options["most"]) for a, b in parsed]

    def _with_mismatches(
        self, rows: Sequence[Row], count: int, rng: np.random.Generator
    ) -> list[Row]:
        """Each true pair's a with the b of pairs of about its length, which is then no clue."""
        true = list(dict.fromkeys(row.x for row in rows if row.label is not False))
        order = np.argsort([len(pair.b) + rng.random() for pair in true])
        taken, wrong = set(true), []
        for place, k in enumerate(order):
            start = max(min(place, len(true) - count - 1), 0)
            for pair in (Pair(true[k].a, true[other].b) for other in order[start:][: count + 1]):
                with suppress(LCLRError):  # the made-up pair may exceed the length limit
                    self.check(pair)
                    if pair not in taken:
                        wrong.append(pair)
        groups = {row.x.a: row.group for row in rows}
        sampled = partial(Row, label=False, origin="a sampled mismatch", sampled=True)
        return [
            *(replace(row, label=row.label is not False) for row in rows),
            *(sampled(x, group=groups[x.a]) for x in compress(wrong, self.feasible(wrong))),
        ]
