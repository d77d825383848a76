"""Who did what to whom, read off a parse: the same for an active, a passive and a relative clause.

An arc joins a word to each word of a phrase that fills one of its roles. So "Norbeck, which bought
the firm Castell" and "Castell was bought by Norbeck" both have bought → Norbeck as the agent.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntFlag
from functools import lru_cache
from math import isnan
from typing import NamedTuple

import numpy as np

from lclr_torch.pairs.text.parses import Parse
from lclr_torch.pairs.text.trees import SUBJECTS, VERBS, Tree
from lclr_torch.pairs.text.words import number_value


class Role(IntFlag):
    """Most are those of prepositions. `KIND` is that of a modifier, and `IS` joins two names."""

    AGENT, PATIENT, IS, KIND, COUNT, TIME, PLACE = (1 << bit for bit in range(7))
    TO, FROM, OVER, UNDER, BEFORE, AFTER, FOR, AGAINST = (1 << bit for bit in range(7, 15))
    OF, WITH, THAN, AS, OTHER = (1 << bit for bit in range(15, 20))


_PREPOSITIONS = {
    Role.AGENT: "by",
    Role.PLACE: "in at on inside within across throughout during",
    Role.TO: "to into onto toward towards",
    Role.FROM: "from off",
    Role.OVER: "over above",
    Role.UNDER: "under below",
}
_ROLE_OF = {word: role for role, words in _PREPOSITIONS.items() for word in words.split()}
_ROLE_OF |= {
    w: Role[w.upper()] for w in ("of", "for", "with", "against", "before", "after", "than", "as")
}
_OF_LABEL = {"dobj": Role.PATIENT, "dative": Role.TO, "agent": Role.AGENT, "oprd": Role.AS}
_OF_LABEL |= {"npadvmod": Role.TIME, "nummod": Role.COUNT, "poss": Role.OF | Role.AGENT}
_OF_LABEL |= dict.fromkeys(("compound", "amod", "nmod"), Role.KIND | Role.OF)

_SAME_THING = "conj", "appos", "compound", "nummod", "amod", "nmod", "quantmod", "npadvmod"
_MUTUAL = {"meet", "marry", "merge", "resemble", "border", "equal", "collide", "collaborate", "tie"}
_PARTNERS = Role.AGENT | Role.PATIENT | Role.WITH | Role.TO  # which are one role for those verbs
_RELATIVES = {"who", "whom", "which", "that"}
_PRONOUNS = {"he", "she", "it", "they", "him", "her", "them", "his", "its", "their"}
_NAMED_THINGS = {"company", "firm", "group", "team", "club", "band", "city", "town", "country"}
_NAMED_THINGS |= {"film", "series", "show", "book", "novel", "album", "song", "game"}
_NOTHING = {"nobody", "nothing", "none", "neither"}
_PORTIONS = _NOTHING | {"all", "most", "many", "some", "several", "each", "both", "group", "number"}
_PORTIONS |= {"dozen", "hundred", "thousand", "million", "percent", "%", "half", "team", "pair"}
_DENIALS = {"fail", "refuse", "decline", "deny", "unable", "incapable", "without", "avoid"}


class Roles(NamedTuple):
    """The arcs, in the order of their heads, and then some facts about each word.

    Attributes:
        roles: the bits of each `Role` that the dependent has.
        guessed: whether the arc only holds if a pronoun means the dependent, or a phrase stands
            for its owner.
        clause: as `Tree.clause`.
        negated: whether the text denies the word.
    """

    heads: np.ndarray
    dependents: np.ndarray
    roles: np.ndarray
    guessed: np.ndarray
    clause: np.ndarray
    negated: np.ndarray


@lru_cache(maxsize=2**14)
def roles_of(parse: Parse) -> Roles:
    tree, arcs = Tree(parse), defaultdict[tuple[int, int, bool], int](int)
    for word in range(len(tree)):
        for head, role, filler in _fillers(tree, word):
            for dependent in _mention(tree, filler):
                refined = _refined(tree, role, head, filler, dependent)
                arcs[head, dependent, False] |= refined
                for meant in [*_antecedents(tree, dependent), *_owners(tree, dependent)]:
                    arcs[head, meant, True] |= refined
    listed = sorted((*arc, role) for arc, role in arcs.items() if arc[0] != arc[1])
    heads, dependents, guessed, roles = np.array(listed, np.int64).reshape(-1, 4).T
    clause = np.array([tree.clause(word) for word in range(len(tree))])
    negated = np.array([_is_negated(tree, word) for word in range(len(tree))])
    return Roles(heads, dependents, roles, guessed > 0, clause, negated)


def opposite(roles: np.ndarray) -> np.ndarray:
    """Such as `AFTER` for `BEFORE`; 0 where there is none."""
    first = int(Role.TO | Role.OVER | Role.BEFORE | Role.FOR)
    return (roles & first) << 1 | (roles >> 1) & first


def refers_back(tree: Tree, word: int) -> bool:
    """Whether it is a pronoun, or is used as one, like "the firm"."""
    is_bare = tree.has(word, "det", ["the", "this"]) and not tree.under(word, "appos", "compound")
    return tree.words[word].casefold() in _PRONOUNS or (
        is_bare and tree.lemmas[word] in _NAMED_THINGS
    )


def _refined(tree: Tree, role: int, head: int, filler: int, word: int) -> int:
    """The role of one word of the filler. spaCy takes "$3 million to $8 million" as one amount."""
    if tree.lemmas[head] in _MUTUAL and role & _PARTNERS:
        return _PARTNERS
    ends_range = any(tree.lemmas[k] == "to" and k < word for k in tree.under(filler, "quantmod"))
    return Role.TO if role == Role.FROM and ends_range else role


def _fillers(tree: Tree, word: int) -> Iterator[tuple[int, int, int]]:
    """The head, the role and the filler of each arc that follows from the word's place."""
    head, label = tree.heads[word], tree.labels[word]
    if tree.is_verb(word):
        yield from ((word, role, filler) for role, filler in _subjects(tree, word))
    if head < 0:
        return
    if tree.entities[word] == "DATE" and _is_number(tree, word):
        yield from ((amount, Role.TIME, word) for amount in _amount_before(tree, word))
    if label == "pobj" and tree.heads[head] >= 0:
        yield from _through_preposition(tree, word)
    elif label in _OF_LABEL and tree.tags[word] != "ADP":
        yield head, _OF_LABEL[label], word
    elif label == "appos":
        yield from ((head, Role.IS, word), (word, Role.IS, head))
    elif label in ("attr", "acomp"):
        for _, subject in _subjects(tree, head):
            yield from ((each, Role.IS, subject) for each in _conjuncts(tree, word))


def _through_preposition(tree: Tree, word: int) -> Iterator[tuple[int, int, int]]:
    """A parser often hangs a phrase on the wrong word, so it counts for the clause's verb too."""
    first = tree.heads[word]
    if tree.heads[first] == first - 1 and tree.tags[first - 1] == "ADP":
        first -= 1  # as in "out of"
    lemma, head = tree.lemmas[first], tree.heads[first]
    while head >= 0 and tree.tags[head] == "ADP":  # as in "from Rome to Paris"
        head = tree.heads[head]
    if head < 0:
        return
    role = _ROLE_OF.get(lemma, Role.OTHER)
    if role == Role.PLACE and (tree.entities[word] in ("DATE", "TIME") or _is_number(tree, word)):
        role = Role.TIME
    if role == Role.OF:
        yield head, Role.OF | Role.PATIENT, word  # as in "the sale of the firm"
    else:
        yield from ((head, role, word), (tree.clause(head), role, word))


def _amount_before(tree: Tree, date: int) -> list[int]:
    """In "5 in 2018 and 9 in 2019", only the order of the words says which goes with which."""
    for word in reversed(range(date)):
        if tree.tags[word] in ("CCONJ", *VERBS) or tree.words[word] in (",", ";", "."):
            break
        if tree.entities[word] != "DATE" and _is_number(tree, word):
            return [word]
    return []


def _subjects(tree: Tree, verb: int) -> list[tuple[int, int]]:
    """Each with its role. A verb that has none takes the noun or the subject above it."""
    head, label = tree.heads[verb], tree.labels[verb]
    role, found = _subject_role(tree, verb), tree.under(verb, *SUBJECTS)
    if label == "relcl" and found and head >= 0:
        words = {tree.lemmas[word] for word in tree.phrase(verb) if word < verb}
        if words <= {tree.lemmas[word] for word in tree.phrase(found[0])} - _RELATIVES:
            return [(role, found[0]), (Role.PATIENT, head)]  # as in "the firm she bought"
    if not found and head >= 0:
        if label in ("acl", "relcl"):
            found = [head]
        elif label in ("conj", "xcomp", "advcl", "pcomp", "ccomp"):
            above = tree.clause(head)
            objects = tree.under(above, "dobj") if label == "xcomp" else []
            found = objects or [subject for _, subject in _subjects(tree, above)][:1]
    return [(role, subject) for subject in found]


def _subject_role(tree: Tree, verb: int) -> int:
    if tree.lemmas[verb] in ("be", "become"):
        return Role.IS
    has_object = bool(tree.under(verb, "dobj"))
    if tree.under(verb, "auxpass", "nsubjpass", "agent"):
        return Role.TO | Role.PATIENT if has_object else Role.PATIENT
    if has_object or tree.under(verb, "aux", *SUBJECTS) or tree.words[verb].endswith("ing"):
        return Role.AGENT
    if tree.labels[verb] == "conj" and tree.heads[verb] >= 0:  # it may share a "was"
        return Role.AGENT | _subject_role(tree, tree.heads[verb])
    return Role.PATIENT if tree.labels[verb] in ("acl", "advcl") else Role.AGENT


def _mention(tree: Tree, word: int) -> list[int]:
    """The words that say what a phrase stands for: "2 rival firms", but not "of Norbeck"."""
    if tree.lemmas[word] in _RELATIVES and tree.labels[verb := tree.clause(word)] == "relcl":
        word = max(tree.heads[verb], 0)
    if tree.labels[word] == "appos":  # as in "Liszt, a composer who lived"
        word = max(tree.heads[word], 0)
    found = [word]
    for each in found:
        found += [child for child in tree.under(each, *_SAME_THING) if not tree.is_verb(child)]
        if tree.lemmas[each] in _PORTIONS or tree.tags[each] == "NUM":
            of = (child for child in tree.under(each, "prep") if tree.lemmas[child] == "of")
            found += [whole for child in of for whole in tree.under(child, "pobj")]
    return found


def _antecedents(tree: Tree, word: int) -> list[int]:
    """A pronoun may mean any subject of an earlier clause, and "a poet" in "she is a poet" hers."""
    if tree.labels[word] == "attr" and tree.heads[word] >= 0:
        return [
            k for _, subject in _subjects(tree, tree.heads[word]) for k in _mention(tree, subject)
        ]
    if not refers_back(tree, word):
        return []
    own = tree.clause(word) if tree.labels[word] != "poss" else -1
    subjects = (k for k in range(word) if tree.labels[k] in SUBJECTS and tree.heads[k] != own)
    return [meant for subject in subjects for meant in _mention(tree, subject)]


def _owners(tree: Tree, word: int) -> list[int]:
    """What the troops of Rome do, Rome may be said to do."""
    owners = tree.under(word, "poss")
    owners += [owner for each in tree.under(word, "prep") for owner in tree.under(each, "pobj")]
    meant = (each for owner in owners for each in _mention(tree, owner))
    return [each for each in meant if not _is_number(tree, each)]


def _conjuncts(tree: Tree, word: int) -> list[int]:
    return [word, *(each for child in tree.under(word, "conj") for each in _conjuncts(tree, child))]


def _is_number(tree: Tree, word: int) -> bool:
    return not isnan(number_value(tree.words[word].casefold()))


def _is_negated(tree: Tree, word: int) -> bool:
    """Two negations cancel, as in "did not fail to pay"."""
    head, label = tree.heads[word], tree.labels[word]
    following = [tree.lemmas[k + 1 : k + 2] for k in tree.under(word, "neg")]
    own = any(after not in (["only"], ["just"]) for after in following)
    own |= any(tree.has(child, "neg", ["no"]) for child in tree.under(word, "advmod"))
    if tree.is_verb(word):
        own |= any(_is_nothing(tree, k) for k in tree.under(word, *SUBJECTS, "dobj", "attr"))
    if head < 0:
        return own
    if label == "pcomp" and tree.lemmas[head] != "without":
        head = max(tree.heads[head], 0)
    if label in ("xcomp", "ccomp", "pcomp") and tree.lemmas[head] in _DENIALS:
        return own == _is_negated(tree, head)
    shares = label == "conj" and tree.has(head, "cc", ["or", "nor"])
    if label in ("xcomp", "attr", "acomp") or (shares and not tree.under(word, "aux", *SUBJECTS)):
        return own != _is_negated(tree, head)
    return own


def _is_nothing(tree: Tree, word: int) -> bool:
    marks = {tree.lemmas[child] for child in tree.under(word, "det", "preconj")}
    return tree.lemmas[word] in _NOTHING or bool(marks & {"no", "neither"})
