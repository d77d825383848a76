"""A space's plan: the engines that are asked for its argmax or its sums, in order.

Solving, `route` and the sums all read it. A new engine is one file that calls `register`.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from lclr_torch.solvers.engine import Attempt, Engine, Outline, Settings
from lclr_torch.solvers.outcome import FOUND, PROVEN, Argmax
from lclr_torch.solvers.routing import Routing
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space
from lclr_torch.support.discovery import modules_of

_engines: dict[tuple[type | None, type], Engine] = {}


def register(structure: type | None, engine: Engine) -> None:
    """Add an engine for one class of structures, or with None for every space.

    A subclass of the structure has other rules, and so does not inherit the engine.
    """
    _engines[structure, type(engine)] = engine
    _plan.cache_clear()


@cache
def load_engines() -> None:
    """Import the built-in engines, which register themselves."""
    list(modules_of("solvers", matching=r"(?m)^register\("))


def plan(space: Space, solver: str | None = None) -> tuple[Engine, ...]:
    """The engines that a solver asks for the argmax or, with no solver, those that have sums."""
    has_rows, is_union = space.added is not None, space.alternatives is not None
    has_auxiliaries = space.has_auxiliaries if has_rows else False
    kind: type = type(space.structure)
    return _plan(solver, kind, has_rows, has_auxiliaries, bool(space.separators), is_union)


@cache
def _plan(solver: str | None, structure: type, *facts: bool) -> tuple[Engine, ...]:
    engines = [
        engine
        for (kind, _), engine in _engines.items()
        if kind in (structure, None)
        and engine.applies(Outline(structure, *facts))
        and (engine.has_sums if solver is None else solver in engine.solvers)
    ]
    return tuple(sorted(engines, key=lambda engine: engine.rank))


def solve(
    spaces: SpaceBatch, scores: np.ndarray, settings: Settings, *, exhaustive: bool = True
) -> Argmax:
    """Each example goes through its plan until an engine proves it. The values are left at zero.

    Args:
        exhaustive: whether to go on as far as the last engine, which takes any space.
    """
    attempt = Attempt.of(spaces, scores, settings)
    plans = [plan(space, settings.solver) for space in spaces.distinct]
    for engines in dict.fromkeys(plans):
        examples = np.array([other == engines for other in plans])[spaces.index].nonzero()[0]
        _ask_in_turn(engines if exhaustive else engines[:-1], attempt, examples)
    found = (attempt.status == PROVEN) | (attempt.status == FOUND)
    return Argmax(attempt.h, attempt.routes, found, np.zeros(len(spaces)))


def _ask_in_turn(engines: Sequence[Engine], attempt: Attempt, examples: np.ndarray) -> None:
    for engine in engines:
        if not len(examples):
            return
        attempt.routes[examples] = engine.route.value
        engine.argmax(attempt, examples)
        examples = examples[attempt.status[examples] != PROVEN]
        if len(examples):
            has_none = (attempt.status != FOUND) & (attempt.status != PROVEN)
            attempt.h[np.repeat(has_none, np.diff(attempt.spaces.offsets))] = False
        examples = examples[attempt.status[examples] < PROVEN]


def route(space: Space, solver: str) -> Routing:
    """The first engine that takes the space, and why."""
    return _route(plan(space, solver), space, solver, f'the layer has solver="{solver}"')


def _route(engines: Sequence[Engine], space: Space, solver: str, refusal: str) -> Routing:
    engine, *later = engines
    answer = engine.routing(space, solver)
    if not isinstance(answer, Routing):
        return _route(later, space, solver, answer or refusal)
    reason = answer.reason or refusal
    if engine.ignores_rows and space.added is not None:
        onward = _route(later, space, solver, refusal)
        reason += f"; an answer that breaks an added row goes on to {onward}"
    return Routing(answer.name, reason)
