"""Automata against running them, Python's regular expressions, and torch's CTC."""

import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from tests.oracles import assert_distribution, assert_space, rngs
from tests.random_rules import draw_machine, one_hot, with_rows


@settings(max_examples=60)
@given(rng=rngs)
def test_a_machine_allows_what_it_accepts(rng):
    space, structures = draw_machine(rng, rng.integers(0, 5), rng.integers(1, 4))
    assert_space(
        rng, *(with_rows(rng, space, structures) if rng.random() < 0.5 else (space, structures))
    )


def draw_pattern(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "c", ".", "[ab]", "[^a]", ""])
    a, b = (draw_pattern(rng, rng.integers(depth)) for _ in range(2))
    repeat = rng.choice(["*", "+", "?", "{2}", "{1,3}", "{2,}", "{0,2}", "*?"])
    return rng.choice([a + b, f"({a}|{b})", f"({a}){repeat}{b}", f"(?:{a}|{b}){repeat}"])


@given(rng=rngs)
def test_a_regular_expression_matches_as_in_python(rng):
    pattern, n = str(draw_pattern(rng, 4)), rng.integers(0, 6)
    words = product(range(3), repeat=n)
    matches = [word for word in words if re.fullmatch(pattern, "".join("abc"[s] for s in word))]
    space = lclr.Automaton.from_regex(pattern, "abc").space(n, block="tag")
    assert space.blocks == {"tag": (n, 3)}
    assert_distribution(space, rng.normal(size=3 * n), one_hot(matches, n, 3))


def ctc_space(target, frames, classes):
    def step(state, position, symbol):
        done, last = state
        if symbol in (0, last):
            return done, symbol
        return (done + 1, symbol) if target[done : done + 1] == [symbol] else None

    return lclr.Automaton(classes, (0, 0), step).space(
        frames, lambda state: state[0] == len(target)
    )


def test_ctc_equals_torchs_in_value_and_gradient():
    targets, frames = [[1, 2, 2, 3], [4], [], [3, 3, 3, 1, 2]], [20, 7, 3, 7]
    logits = torch.randn(4, 20, 5, generator=torch.Generator().manual_seed(0)).double()
    scores = logits.requires_grad_().log_softmax(-1)
    spaces = [ctc_space(target, n, 5) for target, n in zip(targets, frames, strict=True)]
    ours = -lclr.ILPLayer().distribution(scores, spaces).log_partition
    joined, lengths = torch.tensor([s for each in targets for s in each]), list(map(len, targets))
    theirs = torch.nn.functional.ctc_loss(
        scores.transpose(0, 1), joined, frames, lengths, reduction="none"
    )
    assert torch.allclose(ours, theirs)
    gradients = (torch.autograd.grad(x.sum(), logits, retain_graph=True)[0] for x in (ours, theirs))
    assert torch.allclose(*gradients)


def test_each_step_is_taken_once_and_equal_futures_merge():
    calls = Counter()

    def step(state, position, symbol):
        calls[state, position, symbol] += 1
        return state + symbol

    machine = lclr.Automaton(2, 0, step)
    spaces = [machine.space(n, lambda total, r=r: total % 2 == r) for n in (30, 10) for r in (0, 1)]
    assert set(calls.values()) == {1}
    assert lclr.ILPLayer().route(spaces[0]).reason == "its decision diagram has 116 nodes"


def test_too_many_states_are_refused_and_shorter_lengths_still_work():
    machine = lclr.Automaton(10, 0, lambda state, _, symbol: 10 * state + symbol, max_states=5000)
    with pytest.raises(lclr.LCLRError, match="more than 5,000 states for 40 symbols"):
        machine.space(40)
    assert machine.space(3).blocks == {"symbol": (3, 10)}
    with pytest.raises(lclr.LCLRError, match="more than 5,000 states"):
        lclr.Automaton.from_regex(".*a.{40}", "ab", max_states=5000).space(100)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: lclr.Automaton(2, 0, lambda state, symbol: 0), "the state and the position"),
        (lambda: lclr.Automaton(2, None, lambda *_: 0), "may not be None"),
        (lambda: lclr.Automaton(2, 0, lambda *_: []).space(2), "must be hashable"),
        (lambda: lclr.Automaton(2, 0, lambda *_: 0).space(2, accept={0}), "accept takes"),
        (lambda: lclr.Automaton.from_regex("(a", "ab"), "cannot read"),
        (lambda: lclr.Automaton.from_regex("a{3,1}", "ab"), "cannot read"),
        (lambda: lclr.Automaton.from_regex("a* b", "ab"), "' ', which is not in the alphabet"),
        (lambda: lclr.Automaton.from_regex("ab$", "ab"), "anchors"),
        (lambda: lclr.Automaton.from_regex("a", ["a", "B-PER"]), "distinct characters"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(lclr.LCLRError, match=message):
        make()


def test_an_error_in_a_step_is_the_users_own():
    with pytest.raises(TypeError, match="unsupported operand"):
        lclr.Automaton(2, 0, lambda state, _, symbol: state + "a").space(np.int64(2))
