"""Whether a word of one text has the arguments that a word of the other text has.

Each arc of the one word (see `text/roles.py`) is looked for at the other word. It is *kept* if the
other word has a dependent like it in one of its roles. If not, what has the role is its *rival*.
A true claim loses many arcs, since it is worded anew. So only a few ways to lose one are *faults*.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.pairs.sentences.comparison import Comparison
from lclr_torch.pairs.text.roles import Role, opposite, roles_of
from lclr_torch.pairs.text.trees import VERBS
from lclr_torch.spaces.batch import offsets_of


class Lookup(NamedTuple):
    """What was found for some pairs of words.

    Attributes:
        kept: for each pair, whether any arc is.
        denied: for each pair, whether one word is negated or an antonym, but not both.
        at, sought: for each arc, the number of its pair and its dependent.
        faults: by name, whether each arc has it.
    """

    kept: np.ndarray
    denied: np.ndarray
    at: np.ndarray
    sought: np.ndarray
    faults: dict[str, np.ndarray]

    @property
    def has_fault(self) -> np.ndarray:
        return np.any(list(self.faults.values()), axis=0)

    def any_arc(self, holds: np.ndarray) -> np.ndarray:
        """For each pair, whether this holds for any of its arcs."""
        return _any_of(self.at[holds], len(self.kept))


class Arcs:
    """The roles of all the texts of a batch, whose words are numbered as in `Words`.

    Attributes:
        negated, verb: for each word, whether it is so.
        comparable: for each cell, whether its words should have the same arguments.
    """

    def __init__(self, pairs: Comparison) -> None:
        self._pairs, words, grid = pairs, pairs.words, pairs.grid
        each = list(map(roles_of, pairs.parses))
        columns = map(np.concatenate, zip(*each, strict=True))
        heads, dependents, self._roles, self._guessed, clause, self.negated = columns
        shifts = np.repeat(words.starts[:-1], [len(of_text.heads) for of_text in each])
        self._dependent = dependents + shifts
        self._first = offsets_of(np.bincount(heads + shifts, minlength=len(words)))
        self._clause = clause + words.starts[grid.text]
        lengths = [len(sentence) for parse in pairs.parses for sentence in parse.sentences]
        self._sentence = np.repeat(np.arange(len(lengths)), lengths)
        self._name = (words.named | words.capitalised | (words.tags == "PROPN")) & ~words.number
        self.verb = (self._clause == np.arange(len(words))) & np.isin(words.tags, VERBS)
        self._predicate = self.verb | np.isin(words.labels, ("attr", "acomp"))

        # Vectors put Italy close to Spain, and red to blue. So a word's twin outranks its likes.
        vague = ~pairs.related & (self._name[grid.i] | self._name[grid.j])
        self._alike = pairs.same | (pairs.alike & ~vague & ~grid.both(pairs.twinned))
        self.comparable = pairs.alike & grid.both(words.content | self.verb)
        for relation in pairs.wordnet.keys() & {"hypernym", "hyponym", "antonym"}:
            self.comparable |= grid.both(self._predicate) & pairs.wordnet[relation]
        self._antonym = np.zeros_like(pairs.same)
        if pairs.wordnet:
            self._antonym = pairs.wordnet["antonym"] & ~pairs.wordnet["synonym"]

    def look_for(self, heads: np.ndarray, others: np.ndarray) -> Lookup:
        """The arcs of each of the heads, at the word of the other text that stands beside it."""
        words, grid = self._pairs.words, self._pairs.grid
        at, arc = self._arcs_of(heads)
        stated = ~self._guessed[arc] & words.content[self._dependent[arc]]
        at, arc = at[stated], arc[stated]
        sought, role, own, other = self._dependent[arc], self._roles[arc], heads[at], others[at]

        # An entry for each arc and each arc of its other word.
        which, offered = self._arcs_of(other)
        found, is_sure = self._dependent[offered], ~self._guessed[offered]
        alike = self._alike[self._cell(sought[which], found)]
        same_role = (role[which] & self._roles[offered]) > 0
        filler = at[which] * len(words) + found
        # What both words have in the role, as "men" beside two numbers, is no rival.
        rival = same_role & is_sure & words.content[found]
        rival &= ~np.isin(filler, filler[alike & same_role])

        def offers(holds: np.ndarray) -> np.ndarray:
            return _any_of(which[holds], len(arc))

        def any_arc(holds: np.ndarray) -> np.ndarray:
            return _any_of(at[holds], len(heads))

        kept = offers(alike & same_role)
        recast, is_agent = ~kept & offers(alike & is_sure), role & Role.AGENT > 0
        # Antonyms with other agents, as "buy" and "sell" may have, can say the same.
        is_antonym = self._antonym[self._cell(heads, others)]
        denied = (
            self.negated[heads] ^ self.negated[others] ^ (is_antonym & ~any_arc(recast & is_agent))
        )
        denied &= self._predicate[heads] | self._predicate[others]

        exchanged = recast & offers(rival & np.isin(filler, filler[alike]))
        # Two verbs may share an agent and order the rest anew, as "pay" and "buy" do.
        exchanged &= (words.lemma[own] == words.lemma[other]) | is_agent
        exchanged |= offers(alike & is_sure & (opposite(role[which]) & self._roles[offered] > 0))
        in_text, in_sentence, in_clause = (
            self._has_twin(sought, other, unit)
            for unit in (grid.text, self._sentence, self._clause)
        )
        phrase = (at << len(Role)) + role
        moved = in_text & ~exchanged & ~np.isin(phrase, phrase[kept])
        number, renamed = (
            words.number[sought],
            self._name[sought] & offers(rival & self._name[found]),
        )
        same_event = self.verb[own] & self.verb[other] & any_arc(kept)[at]
        is_core = role & (Role.AGENT | Role.PATIENT) > 0
        faults = {
            "roles exchanged": exchanged,
            "argument of another clause": moved & same_event & is_core & offers(rival) & ~in_clause,
            "name of another sentence": moved & renamed & ~in_sentence,
            "name of another thing": moved & renamed & (role == Role.IS) & ~self.verb[own],
            "name replaced": renamed & ~in_text,
            "number replaced": number & offers(rival & words.number[found]),
            "number of another sentence": number & in_text & ~in_sentence,
            "number absent": number & ~in_text,
        }
        faults = {name: holds & ~kept & ~is_antonym[at] for name, holds in faults.items()}
        return Lookup(any_arc(kept), denied, at, sought, faults)

    def _cell(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return self._pairs.grid.cell(np.minimum(one, other), np.maximum(one, other))

    def _arcs_of(self, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of their arcs, the head's place among them, and the arc's number."""
        counts = self._first[heads + 1] - self._first[heads]
        at = np.repeat(np.arange(len(heads)), counts)
        return at, np.arange(len(at)) + (self._first[heads] - offsets_of(counts)[:-1])[at]

    def _has_twin(self, sought: np.ndarray, near: np.ndarray, unit: np.ndarray) -> np.ndarray:
        """Whether a word like the one sought is in the same unit as a word of the other text."""
        grid, count = self._pairs.grid, len(unit)
        i, j = grid.i[self._alike], grid.j[self._alike]
        return np.isin(sought * count + unit[near], [i * count + unit[j], j * count + unit[i]])


def _any_of(numbers: np.ndarray, count: int) -> np.ndarray:
    """For each number below `count`, whether it is among these."""
    return np.bincount(numbers, minlength=count) > 0
