"""The passes over random diagrams with product nodes, alone, in lanes and as plain Python."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy.special import entr, expit

from lclr_torch.diagrams import sums
from lclr_torch.diagrams.argmax import argmax
from lclr_torch.spaces.batch import Summands
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, TRUE, Diagram
from lclr_torch.support.interpreter import interpreted

NOTHING = np.zeros(0, bool)
SCALES = [0, 1e-9, 1, 1, 30, 1e3, 2.0**18, 2.0**20, 2.0**70]


def draw_diagram(rng, n_parts):
    """A diagram, and its structures as rows."""
    children, first = [], FIRST_PART + n_parts

    def node(*sides):
        children.append(sides)
        return first + len(children) - 1

    def over(parts):
        if len(parts) == 0:
            return (FALSE, []) if rng.random() < 0.1 else (TRUE, [[]])
        if len(parts) > 1 and rng.random() < 0.4:
            (left, lefts), (right, rights) = map(over, np.array_split(parts, 2))
            return node(FALSE, left, right), [a + b for a, b in product(lefts, rights)]
        low, lows = over(parts[1:])
        right, rights = (low, lows) if rng.random() < 0.5 else over(parts[1:])
        return node(low, FIRST_PART + parts[0], right), lows + [[parts[0], *b] for b in rights]

    root, structures = over(rng.permutation(n_parts))
    rows = np.array([np.isin(range(n_parts), parts) for parts in structures]).reshape(-1, n_parts)
    return Diagram(np.array(children, np.uint32), first, root), rows > 0


def draw_scores(rng, count, n_parts):
    """Few bits each, so that their sums are exact, and often tie."""
    scores = rng.integers(-16, 17, (count, n_parts)) / 8 * rng.choice(SCALES, (count, 1))
    return np.where(rng.random(scores.shape) < rng.choice([0, 0.3], (count, 1)), -np.inf, scores)


def compiled(function, *arguments):
    function.compile(tuple(map(function.typeof_pyval, arguments)))
    return function(*arguments)


def answers(diagram, scores, direction, examples, call=compiled):
    """Whether there is a structure, the best, log Z, the marginals, a covariance, the entropy."""
    count, n_parts = scores.shape
    batch = Summands(scores.ravel(), np.arange(count + 1) * n_parts, NOTHING)
    found, h = np.zeros(count, bool), np.zeros(scores.shape, bool)
    (log_z, entropy), (marginals, change) = np.zeros((2, count)), np.zeros((2, *scores.shape))
    found[examples] = call(argmax, diagram, *batch[:2], examples, h.ravel())
    call(sums.partition, diagram, batch, examples, log_z, marginals.ravel())
    call(sums.covariance, diagram, batch, examples, direction.ravel(), change.ravel())
    call(sums.entropy, diagram, batch, examples, entropy)
    return found, h, log_z, marginals, change, entropy


def draw_case(seed, count):
    rng = np.random.default_rng(seed)
    diagram, structures = draw_diagram(rng, n_parts := int(rng.integers(1, 8)))
    scores, direction = draw_scores(rng, count, n_parts), rng.normal(size=(count, n_parts))
    return partial(answers, diagram, scores, direction), structures, scores, direction


@pytest.mark.parametrize("seed", range(30))
def test_each_lane_equals_enumeration_and_the_example_alone(seed):
    ask, structures, scores, direction = draw_case(seed, 37)
    together = ask(np.random.default_rng(seed).permutation(37))
    for example, (found, h, *results) in enumerate(zip(*together, strict=True)):
        for alone, of_batch in zip(ask(np.array([example])), together, strict=True):
            assert alone[example].tobytes() == of_batch[example].tobytes()
        values = np.where(structures, scores[example], 0).sum(axis=1)
        top = values.max(initial=-np.inf)
        assert found == (top > -np.inf)
        if not found:
            assert results[0] == -np.inf
            assert not any(np.any(result) for result in (h, *results[1:]))
            continue
        assert values[(structures == h).all(axis=1)] == pytest.approx([top], abs=1e-20)
        weights = np.exp(values - top)
        p, along = weights / weights.sum(), structures @ direction[example]
        change = (p * (along - p @ along)) @ structures
        assert results[0] == pytest.approx(top + np.log(weights.sum()), rel=1e-14, abs=1e-14)
        assert results[1] == pytest.approx(p @ structures, rel=1e-13, abs=1e-300)
        assert results[2] == pytest.approx(change, abs=1e-13)
        assert results[3] == pytest.approx(entr(p).sum(), abs=1e-13)


@pytest.mark.parametrize("count", [2, 11])
def test_plain_python_gives_the_same_bits(count):
    for seed in range(20):
        ask, examples = draw_case(seed, count)[0], np.arange(count)
        for plain, result in zip(ask(examples, interpreted), ask(examples), strict=True):
            assert plain.tobytes() == result.tobytes()


def test_more_structures_than_a_float_can_count():
    n_parts = 5000
    first = FIRST_PART + n_parts
    below = np.array([TRUE, *range(first, first + n_parts - 1)])
    children = np.stack([below, np.arange(FIRST_PART, first), below], axis=1).astype(np.uint32)
    scores = np.random.default_rng(0).normal(size=(5, n_parts)) * np.c_[[0, 1, 100, 1e5, 1e9]]
    diagram = Diagram(children, first, first + n_parts - 1)
    _, _, log_z, marginals, _, _ = answers(diagram, scores, scores, np.arange(5))
    np.testing.assert_allclose(log_z, np.logaddexp(0, scores).sum(axis=1), rtol=1e-13)
    np.testing.assert_allclose(marginals, expit(scores), rtol=1e-11, atol=1e-300)
