"""Whatever is passed for an argument, a space is made or an `LCLRError` says why not."""

from contextlib import suppress

import cvxpy as cp
import numpy as np
import pytest
import torch

import lclr_torch as lclr

X = cp.Variable(2, boolean=True, name="x")
SPACE = lclr.spaces.matching(2, 2)
EDGES, MASK = [(0, 1)], np.eye(2)


def family_member(value):
    return lclr.Family([X], [cp.Parameter(2, name="w") @ X <= 1])(w=value)


def cut_with(coefficients, bound):
    space = SPACE.lazily(lambda h: [({"match": coefficients}, bound)])
    return lclr.ILPLayer()(torch.ones(8), space)


# With arguments that are right.
CALLS = {
    "where": (SPACE.where, lambda h: []),
    "what a rule returns": (lambda rows: SPACE.where(lambda h: rows), []),
    "lazily": (SPACE.lazily, lambda h: []),
    "a cut": (cut_with, MASK, -1),
    "from_cvxpy": (lclr.Space.from_cvxpy, [X], []),
    "from_matrices": (lclr.Space.from_matrices, {"x": 2}, MASK, 0, 1),
    "a shape": (lambda shape: lclr.Space.from_matrices({"x": shape}, MASK), 2),
    "Family": (lclr.Family, [X], []),
    "a parameter": (family_member, [1, 1]),
    "kernel_for": (lclr.extend.kernel_for, lclr.extend.Structure),
    "options": (lambda *given: lclr.ILPLayer(workers=given[0], time_limit=given[1]), 1, 1),
    "matching": (lclr.spaces.matching, 2, 2, MASK),
    "monotone_alignment": (lclr.spaces.monotone_alignment, 2, 2, MASK),
    "graph_matching": (lclr.spaces.graph_matching, 2, 2, EDGES, EDGES, MASK),
    "segment_alignment": (lclr.spaces.segment_alignment, 2, 2, 1, 1),
    "links": (lclr.spaces.links, 2, 2, 1, 1),
    "tagging": (lclr.spaces.tagging, 2, 2),
    "segmentation": (lclr.spaces.segmentation, 2, 2),
    "path": (lclr.spaces.path, 2, EDGES, 0, 1),
    "dependency_tree": (lclr.spaces.dependency_tree, 2, True, False),
    "tour": (lclr.spaces.tour, 3),
    "constituency_tree": (lclr.spaces.constituency_tree, 2, 1),
    "spanning_tree": (lclr.spaces.spanning_tree, 2, EDGES),
    "simple_path": (lclr.spaces.simple_path, 2, EDGES, 0, 1, False),
    "softly": (SPACE.softly, lambda h: [], "broken"),
    "what a soft rule returns": (lambda rows: SPACE.softly(lambda h: rows), []),
    "a Family on a space": (lclr.Family, SPACE, lambda h: []),
    "logic": (lclr.logic, X),
    "an operand": (lambda other: lclr.logic(X) | other, True),
    "Automaton": (lambda *given: lclr.Automaton(*given).space(2), 2, 0, lambda *_: 0),
    "Automaton.space": (lclr.Automaton(2, 0, lambda *_: 0).space, 2, None),
    "from_regex": (lclr.Automaton.from_regex, "a*b", "ab"),
}
WRONG = [
    *(None, "ab", b"ab", -1, 1.5, np.nan, 1j, object(), X, X >= 0, cp.Variable(), SPACE),
    *([], [None], [[0], [0, 1]], [[[1]]], [X, 1], {}, {1: 2}, {1, 2}, np.array(2), np.ones(3)),
    *(torch.ones(2, 2, requires_grad=True), torch.ones(2, 2, dtype=torch.bfloat16)),
    *(lambda: [], lambda h, more: []),
]


@pytest.mark.parametrize("name", CALLS)
def test_no_other_error_escapes(name):
    function, *right = CALLS[name]
    for place in range(len(right)):
        for wrong in WRONG:
            with suppress(lclr.LCLRError):
                function(*right[:place], wrong, *right[place + 1 :])


@pytest.mark.parametrize("method", ["where", "lazily"])
@pytest.mark.parametrize("wrong", [None, [X >= 0], lambda: []])
def test_a_rule_must_be_a_function_of_h(method, wrong):
    with pytest.raises(lclr.LCLRError, match=f"{method} takes a function of h"):
        getattr(SPACE, method)(wrong)
