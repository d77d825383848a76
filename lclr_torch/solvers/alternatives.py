"""The engine for a union of spaces: each alternative is solved apart."""

import numpy as np

from lclr_torch.diagrams.cache import diagram_with_mask
from lclr_torch.solvers.by_diagram import sums_over
from lclr_torch.solvers.engine import SOLVERS, Attempt, Engine, Formula, Outline, Refusal
from lclr_torch.solvers.outcome import FOUND, PROVEN, Route
from lclr_torch.solvers.plan import register, route, solve
from lclr_torch.solvers.routing import Routing
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, TRUE, Diagram
from lclr_torch.spaces.space import Alternative, Space
from lclr_torch.spaces.unions import alternatives_of

_SLOWEST_LAST = "kernel", "diagram", "highs"


class Alternatives(Engine):
    rank, solvers, route = 0, SOLVERS, Route.KERNEL
    has_sums = sums_by_example = True

    def applies(self, outline: Outline) -> bool:
        return outline.is_union

    def argmax(self, attempt: Attempt, examples: np.ndarray) -> None:
        """A tie goes to the earlier alternative. The route is the slowest that any took."""
        spaces, scores, routes = attempt.spaces, attempt.scores, attempt.routes
        options = [(k, each) for k in examples.tolist() for each in alternatives_of(spaces[k])]
        plain = SpaceBatch.of(each.space for _, each in options)
        copies = [scores[spaces.span(k)][each.places] for k, each in options]
        solved = solve(plain, plain.masked(np.concatenate([*copies, scores[:0]])), attempt.settings)

        values = np.full(len(spaces), -np.inf)
        for number, (k, each) in enumerate(options):
            chosen, span = solved.h[plain.span(number)], spaces.span(k)
            ones = np.append(each.places[chosen], each.marks)
            routes[k] = max(routes[k], solved.routes[number])
            if solved.found[number] and (value := scores[span][ones].sum()) > values[k]:
                attempt.h[span], values[k] = False, value
                attempt.h[span][ones] = True
        found = values > -np.inf
        attempt.status[found] = np.where(routes[found] == Route.UNPROVEN.value, FOUND, PROVEN)

    def routing(self, space: Space, solver: str) -> Routing:
        routings = [route(each.space, solver) for each in alternatives_of(space)]
        if not routings:
            return Routing("kernel", "it has no structure, and so there is nothing to solve")
        slowest = max(routings, key=lambda routing: _SLOWEST_LAST.index(routing.name))
        reason = f"each alternative is solved apart; for the slowest, {slowest.reason}"
        return Routing(slowest.name, reason)

    def sums(self, space: Space, max_nodes: int) -> Formula | Refusal:
        members = []
        for each in alternatives_of(space):
            if isinstance(diagram := diagram_with_mask(each.space, max_nodes), Refusal):
                return diagram
            members.append((diagram, each))
        return sums_over(_united(members, space.n_parts))


def _united(members: list[tuple[Diagram, Alternative]], n_parts: int) -> Diagram:
    first = following = FIRST_PART + n_parts
    pieces, union = [np.empty((0, 3), np.int64)], FALSE
    for member, each in members:
        inner = following + np.arange(len(member.children))
        number = np.concatenate([np.arange(FIRST_PART), FIRST_PART + each.places, inner])
        following, node, links = following + len(member.children), number[member.root], []
        for part in FIRST_PART + each.marks:
            links.append((FALSE, part, node))
            node, following = following, following + 1
        pieces += [number[member.children], np.array([*links, (union, TRUE, node)])]
        union, following = following, following + 1
    return Diagram(np.concatenate(pieces).astype(np.uint32), first, union)


register(None, Alternatives())
