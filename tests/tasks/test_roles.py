import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences.answer_selection import AnswerSelection
from lclr_torch.pairs.sentences.entailment import Entailment
from lclr_torch.pairs.sentences.paraphrase import Paraphrase
from lclr_torch.pairs.text import edits
from lclr_torch.pairs.text.parser import Parser
from lclr_torch.pairs.text.parses import Tokenised, chain
from lclr_torch.pairs.text.roles import Role, roles_of
from lclr_torch.pairs.text.trees import Tree
from lclr_torch.pairs.text.words import amounts
from tests.samples import prepared, random_model, sentence_rows

pytestmark = [pytest.mark.slow, pytest.mark.resources]
ROWS = sentence_rows(40)


@pytest.fixture(scope="module")
def parse():
    parser = Parser("en_core_web_sm")
    return lambda text: parser.parses([text])[0]


@pytest.fixture(scope="module")
def task():
    return prepared(Entailment(roles=True), ROWS)


@pytest.mark.parametrize(
    "text",
    [
        "The dog bit the man.",
        "The man was bitten by the dog.",
        "We saw the dog that has bitten the man.",
        "We saw the man that the dog has bitten.",
        "The man bitten by the dog ran away.",
        "The dog barked and bit the man.",
        "The dog tried to bite the man.",
        "The dog barked. It bit the man.",
    ],
)
def test_the_roles_do_not_depend_on_the_wording(text, parse):
    parsed = parse(text)
    roles = roles_of(parsed)
    of_verb = np.isin(parsed.words[roles.heads], ["bit", "bite", "bitten"])
    found = dict(zip(parsed.words[roles.dependents[of_verb]], roles.roles[of_verb], strict=True))
    assert (found["dog"], found["man"]) == (Role.AGENT, Role.PATIENT)


@pytest.mark.parametrize(
    ("text", "is_denied"),
    [
        ("Anna did pay the bill.", False),
        ("Anna didn't pay the bill.", True),
        ("Anna will never pay the bill.", True),
        ("Nobody will pay the bill.", True),
        ("Anna will pay no bill.", True),
        ("Anna refused to pay the bill.", True),
        ("Anna did not fail to pay the bill.", False),
        ("Anna did not sing or pay the bill.", True),
        ("Anna did not sing, but she did pay the bill.", False),
    ],
)
def test_a_negation_reaches_the_words_in_its_scope(text, is_denied, parse):
    parsed = parse(text)
    assert roles_of(parsed).negated[parsed.words == "pay"].tolist() == [is_denied]


@pytest.mark.parametrize(
    ("text", "claim", "verb", "faults"),
    [
        ("Anna hired Boris.", "Boris was hired by Anna.", "hired", set()),
        ("Anna hired Boris.", "Boris hired Anna.", "hired", {"roles exchanged"}),
        ("Anna hired Boris.", "Anna was hired by Boris.", "hired", {"roles exchanged"}),
        ("Italy defeated Spain.", "Spain defeated Italy.", "defeated", {"roles exchanged"}),
        ("Anna hired Boris.", "Anna never hired Boris.", "hired", {"polarity differs"}),
        ("Anna married Boris.", "Boris married Anna.", "married", set()),
        ("Anna left before noon.", "Anna left after noon.", "left", {"roles exchanged"}),
        ("It rose from $3 million to $8 million.", "It rose to $8 million.", "rose", set()),
        ("They hired twenty-five men.", "They hired 25 men.", "hired", set()),
        (
            "They hired 2 million men.",
            "They hired 2 billion men.",
            "hired",
            {"number replaced", "number absent"},
        ),
        ("Anna hired Boris.", "Clara hired Boris.", "hired", {"name replaced"}),
        (
            "Anna hired Boris in 1990, and left in 1995.",
            "Anna hired Boris in 1995.",
            "hired",
            {"number replaced"},
        ),
        (
            "Anna hired Boris. The mill burned in 1995.",
            "Anna hired Boris in 1995.",
            "hired",
            {"number of another sentence"},
        ),
        (
            "The man who called the doctor hired a driver.",
            "The doctor hired a driver.",
            "hired",
            {"argument of another clause"},
        ),
    ],
)
def test_a_fault_counts_whole_at_the_match_of_its_verb(text, claim, verb, faults, task):
    a, b = map(task.tokens, (text, claim))
    row = task.encode([Pair(text, claim)]).features["match"][
        [a.index(verb) * len(b) + b.index(verb)]
    ]
    names = np.array(task.features["match"])[row.indices]
    assert set(names[row.data == len(b)]) == faults


@pytest.mark.parametrize(
    ("claim", "denied"), [("Anna bought a car.", True), ("Boris bought a car.", False)]
)
def test_an_antonym_denies_unless_the_roles_change_with_it(claim, denied, task):
    row = task.encode([Pair("Anna sold a car to Boris.", claim)]).features["match"][[6]]
    assert any(task.features["match"][k].startswith("polarity") for k in row.indices) == denied


def test_the_words_of_a_number_share_its_amount():
    text = "twenty - five million or 1.1 billion , not 3 - 2 or a million"
    assert np.nan_to_num(amounts(tuple(text.split()))).tolist() == [
        *(25e6, 0, 25e6, 25e6, 0, 1.1e9, 1.1e9, 0, 0, 3, 0, 2, 0, 0, 0)
    ]


def test_paraphrase_stays_symmetric_with_roles():
    task = prepared(Paraphrase(roles=True), ROWS)
    pairs = [Pair(a, b) for a, b, _ in ROWS[:6]] + [Pair("Nobody came in 1990.", "Anna came.")]
    forth, back = (
        random_model(task)(task.encode(xs)) for xs in (pairs, [Pair(b, a) for a, b in pairs])
    )
    torch.testing.assert_close(forth.value, back.value, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("edit", "text", "expected"),
    [
        (
            edits.other_voice,
            "The man took the car in May.",
            "The car was taken by the man in May .",
        ),
        (edits.other_voice, "The car was taken by Anna.", "Anna has taken the car ."),
        (edits.other_voice, "Anna met Boris.", None),
        (edits.fronted, "The man sang a song in Rome.", "In Rome , the man sang a song ."),
        (edits.exchanged, "The man hired Anna.", "Anna hired the man ."),
        (edits.negated, "The man was not hired.", "The man was hired ."),
        (edits.numbers_exchanged, "Sales rose from 3 to 8.", "Sales rose from 8 to 3 ."),
        (edits.numbers_exchanged, "Sales rose by 3.", None),
    ],
)
def test_an_edit_rewrites_a_sentence(edit, text, expected, parse):
    rng = () if edit in (edits.other_voice, edits.fronted) else (np.random.default_rng(0),)
    assert edit(Tree(parse(text)), *rng) == (expected and expected.split())


@pytest.mark.parametrize("kind", [Entailment, Paraphrase])
def test_contrasts_are_balanced_seeded_and_no_edit_tells_the_label(kind):
    rows = [Row(Pair(a, b), label) for a, b, label in ROWS]
    made, again = (kind(contrasts=True).prepare(rows, np.random.default_rng(0)) for _ in range(2))
    assert made == again
    assert kind(contrasts=3).prepare(rows, np.random.default_rng(0)) == made[: len(rows) + 6]
    assert made[: len(rows)] == rows
    true, false = made[len(rows) :: 2], made[len(rows) + 1 :: 2]
    assert len(true) > 10
    for one, other in zip(true, false, strict=True):
        assert (one.label, other.label, one.x.a) == (True, False, other.x.a)
    for signs in ({"by"}, {"not", "n't", "never", "failed"}):
        assert all(any(signs & set(row.x.b.words) for row in some) for some in (true, false))


def test_texts_with_their_own_parses_or_with_none_give_no_contrasts():
    own = [Tokenised(text.split(), chain(text.split())) for text in ROWS[0][:2]]
    rows = [Row(Pair(*own), True), Row(Pair(*ROWS[1][:2]), False)]
    assert Entailment(contrasts=True).prepare(rows, np.random.default_rng(0)) == rows
    rows = [Row(Pair(a, b), label) for a, b, label in ROWS]
    assert Entailment(graph="chain", contrasts=True).prepare(rows, np.random.default_rng(0)) == rows
    with pytest.raises(lclr.LCLRError, match="task=rte and task=paraphrase"):
        AnswerSelection(contrasts=True)
