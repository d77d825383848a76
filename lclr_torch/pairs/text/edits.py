"""Rewriting an English sentence, so that its meaning is kept or so that it is not.

Each edit gives the words of a new sentence, or None if the sentence offers nothing to edit.
"""

from collections.abc import Sequence
from itertools import combinations, compress, groupby
from math import isfinite
from typing import TypeVar

import numpy as np

from lclr_torch.pairs.text.trees import SUBJECTS, Tree
from lclr_torch.pairs.text.words import number_value

Item = TypeVar("Item")
Words = list[str]

_ASIDES = "relcl", "acl", "appos", "advcl", "punct", "parataxis", "ccomp", "dep", "mark", "preconj"
NUMBERS = "DATE", "CARDINAL", "MONEY", "PERCENT", "QUANTITY"
NAMES = "PERSON", "ORG", "GPE", "LOC", "NORP"
# Their subject and object may trade places, or they have no passive.
_NOT_TRANSITIVE = {"be", "become", "have", "meet", "marry", "join", "resemble", "equal", "mean"}
_PARTICIPLES = """begin:begun break:broken build:built buy:bought catch:caught choose:chosen
    do:done draw:drawn drive:driven eat:eaten fight:fought find:found fly:flown forbid:forbidden
    get:got give:given grow:grown hide:hidden hit:hit hold:held keep:kept know:known lead:led
    leave:left lose:lost make:made pay:paid put:put run:run say:said see:seen sell:sold send:sent
    set:set show:shown sing:sung speak:spoken spend:spent steal:stolen take:taken teach:taught
    tell:told throw:thrown undergo:undergone wear:worn win:won write:written"""
_PARTICIPLE = dict(each.split(":") for each in _PARTICIPLES.split())


def any_of(items: Sequence[Item], rng: np.random.Generator) -> Item | None:
    return items[int(rng.integers(len(items)))] if items else None


def main_verb(tree: Tree) -> int | None:
    """The first root that is a verb with a subject."""
    roots = (word for word, head in enumerate(tree.heads) if head < 0)
    return next((w for w in roots if tree.is_verb(w) and tree.under(w, *SUBJECTS)), None)


def core(tree: Tree, rng: np.random.Generator) -> Words | None:
    """Kept: the main clause, without its asides, its other verbs and some of its phrases."""
    if (verb := main_verb(tree)) is None or tree.under(verb, "ccomp"):
        return None
    dropped = tree.under(verb, "conj", "cc", "advmod")
    dropped += [
        word for word in tree.phrase(verb) if _is_optional(tree, word) and rng.random() < 0.5
    ]
    gone = {word for head in dropped for word in tree.phrase(head)}
    if any(tree.labels[word] == "neg" and tree.clause(word) == verb for word in gone):
        return None
    kept = [word for word in tree.phrase(verb, _ASIDES) if word not in gone]
    return _sentence(tree, kept) if kept[-1] > verb else None


def other_voice(tree: Tree) -> Words | None:
    """Kept: the passive of an active clause, or the active of a passive one."""
    if (verb := main_verb(tree)) is None or tree.lemmas[verb] in _NOT_TRANSITIVE:
        return None
    if tree.under(verb, "neg", "conj") or any(tree.tags[w] == "PRON" for w in tree.children[verb]):
        return None
    subject, auxiliaries = tree.under(verb, *SUBJECTS)[0], tree.under(verb, "aux", "auxpass")
    if any(tree.lemmas[word] not in ("be", "have") for word in auxiliaries):
        return None
    lemma, by = tree.lemmas[verb], tree.under(verb, "agent")
    past = _PARTICIPLE.get(lemma) or (tree.words[verb] if tree.words[verb].endswith("ed") else None)
    if by and (agents := tree.under(by[0], "pobj")):
        first, middle, used = agents[0], ["has", tree.words[verb]], by[0]
    elif (objects := tree.under(verb, "dobj")) and tree.labels[subject] == "nsubj":
        first = used = objects[0]
        middle = ["was", past or f"{lemma.removesuffix('e')}ed", "by"]
    else:
        return None
    gone = {verb, *auxiliaries, *tree.phrase(subject), *tree.phrase(used)}
    rest = [word for word in tree.phrase(verb, ["punct"]) if word not in gone]
    return _sentence(tree, [*tree.phrase(first), *middle, *tree.phrase(subject), *rest])


def fronted(tree: Tree) -> Words | None:
    """Kept: the main verb's last prepositional phrase comes first."""
    verb = main_verb(tree)
    if verb is None or not (phrases := [w for w in tree.under(verb, "prep") if w > verb + 1]):
        return None
    phrase = tree.phrase(phrases[-1])
    return _sentence(tree, [*phrase, ",", *(w for w in tree.phrase(verb) if w not in phrase)])


def with_subject(tree: Tree, subject: Words) -> Words | None:
    if (verb := main_verb(tree)) is None:
        return None
    old = tree.phrase(tree.under(verb, *SUBJECTS)[0])
    return _replaced(tree, {(old[0], old[-1] + 1): subject})


def subject_of(tree: Tree) -> Words | None:
    """That of the main verb, unless it is a pronoun."""
    if (verb := main_verb(tree)) is None:
        return None
    subject = tree.under(verb, *SUBJECTS)[0]
    return None if tree.tags[subject] == "PRON" else _cased(tree, tree.phrase(subject, _ASIDES))


def negated(tree: Tree, rng: np.random.Generator) -> Words | None:
    """Changed: the main verb gains a negation, or loses it."""
    if (verb := main_verb(tree)) is None:
        return None
    if negations := tree.under(verb, "neg"):
        return _replaced(tree, {(word, word + 1): [] for word in negations})
    negation, lemma = ("not", "not", "never")[rng.integers(3)], tree.lemmas[verb]
    if (first := min([verb, *tree.under(verb, "aux", "auxpass")])) < verb or lemma == "be":
        return _replaced(tree, {(first + 1, first + 1): [negation]})
    do = "does" if tree.words[verb].endswith("s") else "did"
    ways = (
        [do, "not", lemma],
        [do, "n't", lemma],
        ["never", tree.words[verb]],
        ["failed", "to", lemma],
    )
    return _replaced(tree, {(verb, verb + 1): ways[rng.integers(len(ways))]})


def exchanged(tree: Tree, rng: np.random.Generator) -> Words | None:
    """Changed: the main verb's subject and object trade places, or two names or numbers do."""
    verb, choices = main_verb(tree), list[list[tuple[int, int]]]()
    if verb is not None and tree.lemmas[verb] not in _NOT_TRANSITIVE:
        agents = [word for by in tree.under(verb, "agent") for word in tree.under(by, "pobj")]
        for word in tree.under(verb, "dobj") + agents:
            phrases = tree.phrase(tree.under(verb, *SUBJECTS)[0]), tree.phrase(word)
            choices.append([(phrase[0], phrase[-1] + 1) for phrase in phrases])
    for (one, kind), (other, other_kind) in combinations(_entities(tree), 2):
        is_listed = any(tree.labels[word] in ("conj", "appos") for word in range(*other))
        if kind == other_kind and not is_listed:
            choices.append([one, other])
    if (spans := any_of(choices, rng)) is None:
        return None
    first, second = (_cased(tree, range(*span)) for span in spans)
    return None if first == second else _replaced(tree, {spans[0]: second, spans[1]: first})


def borrowed(
    tree: Tree, text: Tree, kinds: Sequence[str], rng: np.random.Generator
) -> Words | None:
    """Changed: an entity of these kinds gives way to another of the text, or a date is added."""
    own, said = _entities(tree), {word.casefold() for word in tree.words}
    choices = []
    for span, kind in _entities(text):
        words = text.words[slice(*span)]
        if kind not in kinds or not said.isdisjoint(
            w.casefold() for w in words if w.istitle() or w[0].isdigit()
        ):
            continue
        choices += [{place: words} for place, other in own if other == kind]
        is_year = kind == "DATE" and len(words) == 1 and words[0].isdigit()
        if is_year and "DATE" not in tree.entities and tree.tags[-1] == "PUNCT":
            choices.append({(len(tree) - 1, len(tree) - 1): ["in", *words]})
    return None if (change := any_of(choices, rng)) is None else _replaced(tree, change)


def numbers_exchanged(tree: Tree, rng: np.random.Generator) -> Words | None:
    """Changed: two numbers trade places."""
    twos = [(k, j) for k, j in combinations(_numbers(tree), 2) if tree.words[k] != tree.words[j]]
    if (two := any_of([(k, j) for k, j in twos if tree.labels[j] != "conj"], rng)) is None:
        return None
    return _replaced(tree, {(k, k + 1): [tree.words[j]] for k, j in (two, two[::-1])})


def with_other_number(tree: Tree, text: Tree, rng: np.random.Generator) -> Words | None:
    """Changed: a number gives way to another of the text or, if it has none, to a new one."""
    if (place := any_of(_numbers(tree), rng)) is None:
        return None
    others = [text.words[k] for k in _numbers(text) if text.words[k] not in tree.words]
    number = any_of(others, rng) or str(round(number_value(tree.words[place]) + rng.integers(2, 9)))
    return _replaced(tree, {(place, place + 1): [number]})


def with_other_subject(tree: Tree, text: Tree, rng: np.random.Generator) -> Words | None:
    """Changed: the subject gives way to the subject or the object of another verb of the text."""
    nouns = (w for w, tag in enumerate(text.tags) if tag in ("NOUN", "PROPN"))
    others = [
        w
        for w in nouns
        if text.labels[w] in (*SUBJECTS, "dobj") and text.lemmas[w] not in tree.lemmas
    ]
    if (other := any_of(others, rng)) is None:
        return None
    return with_subject(tree, _cased(text, text.phrase(other, (*_ASIDES, "prep"))))


def _is_optional(tree: Tree, word: int) -> bool:
    is_phrase = tree.labels[word] == "prep" and tree.lemmas[word] != "of"
    return tree.labels[word] == "amod" or (is_phrase and tree.lemmas[tree.heads[word]] != "be")


def _numbers(tree: Tree) -> list[int]:
    """A bound, as in "more than 5", could be changed and stay true."""
    is_number = (isfinite(number_value(word)) and word != "one" for word in tree.words)
    return [
        k
        for k in compress(range(len(tree)), is_number)
        if not tree.under(k, "quantmod", "advmod", "amod")
    ]


def _entities(tree: Tree) -> list[tuple[tuple[int, int], str]]:
    """The span and the type of each name, and of each number that is written in digits."""
    found = []
    for kind, group in groupby(range(len(tree)), key=tree.entities.__getitem__):
        span = list(group)
        if kind in NAMES or (kind in NUMBERS and any(tree.words[w][0].isdigit() for w in span)):
            found.append(((span[0], span[-1] + 1), kind))
    return found


def _replaced(tree: Tree, changes: dict[tuple[int, int], Words]) -> Words:
    words: list[int | str] = list(range(len(tree)))
    for span in sorted(changes, reverse=True):
        words[slice(*span)] = changes[span]
    return _sentence(tree, words)


def _cased(tree: Tree, words: Sequence[int | str]) -> Words:
    """From positions and new words. The first word of the old sentence may lose its capital."""
    first = tree.words[0] if tree.tags[0] == "PROPN" or tree.entities[0] else tree.words[0].lower()
    return [w if isinstance(w, str) else tree.words[w] if w else first for w in words]


def _sentence(tree: Tree, words: Sequence[int | str]) -> Words:
    first, *rest = _cased(tree, words)
    return [first[:1].upper() + first[1:], *rest, *([] if rest[-1:] == ["."] else ["."])]
