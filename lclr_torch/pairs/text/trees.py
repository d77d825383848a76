"""Walking a parse, by the labels of spaCy's English pipelines."""

from collections.abc import Container

from lclr_torch.pairs.text.parses import Parse

SUBJECTS = "nsubj", "nsubjpass", "csubj"
VERBS = "VERB", "AUX"
_UNIVERSAL = {"obj": "dobj", "iobj": "dative", "nsubj:pass": "nsubjpass", "aux:pass": "auxpass"}
_UNIVERSAL |= {"obl:agent": "agent", "acl:relcl": "relcl", "nmod:poss": "poss", "flat": "compound"}


class Tree:
    """The columns of a parse as lists, which are quicker than arrays word by word."""

    def __init__(self, parse: Parse) -> None:
        self.words, self.lemmas = parse.words.tolist(), parse.lemmas.tolist()
        self.tags, self.entities = parse.tags.tolist(), parse.entities.tolist()
        self.heads = parse.heads.tolist()
        self.labels = [_UNIVERSAL.get(label, label) for label in parse.labels]
        self.children: list[list[int]] = [[] for _ in self.words]
        for head, dependent in parse.edges.tolist():
            self.children[head].append(dependent)

    def __len__(self) -> int:
        return len(self.words)

    def under(self, word: int, *labels: str) -> list[int]:
        """The word's dependents that have one of the labels."""
        return [child for child in self.children[word] if self.labels[child] in labels]

    def has(self, word: int, label: str, lemmas: Container[str]) -> bool:
        return any(self.lemmas[child] in lemmas for child in self.under(word, label))

    def phrase(self, word: int, without: Container[str] = ()) -> list[int]:
        """The word and all below it, in order, but for the branches with these labels."""
        found = [word]
        for each in found:
            found += [child for child in self.children[each] if self.labels[child] not in without]
        return sorted(found)

    def clause(self, word: int) -> int:
        """The nearest verb at or above the word, or else its root."""
        while self.heads[word] >= 0 and not self.is_verb(word):
            word = self.heads[word]
        return word

    def is_verb(self, word: int) -> bool:
        """An auxiliary is none, and nor is a participle before a noun."""
        return self.tags[word] in VERBS and self.labels[word] not in ("aux", "auxpass", "amod")
