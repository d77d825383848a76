"""A hash of cvxpy constraints, so that rows compiled once need never be compiled again.

It covers the expressions themselves, not the code that wrote them. So no edit to that code, or to
anything that it reads, can leave stale rows in a cache.
"""

import pickle
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

import cvxpy as cp
from cvxpy.expressions.leaf import Leaf


def fingerprint(variables: Iterable[cp.Variable], constraints: Iterable[Any]) -> str:
    """Equal for equal declarations, although cvxpy numbers every new variable differently."""
    numbers: dict[int, int] = {}
    blocks = list(variables)

    def facts(node: Any) -> Iterator[Any]:
        yield type(node).__module__, type(node).__name__
        children: list[Any]
        if isinstance(node, cp.Variable):
            yield numbers.setdefault(node.id, len(numbers)), node.shape
            yield [block.name() == node.name() for block in blocks]
            children = [item for item in node.attributes.items() if item[1] is not False]
        elif isinstance(node, Leaf):
            children = [node.value]
        elif isinstance(node, cp.Expression):
            atom: Any = node
            children = [*atom.args, atom.get_data()]
        elif isinstance(node, cp.Constraint):
            children = list(node.args)
        elif isinstance(node, list | tuple):
            children = list(node)
        else:
            children = []
            yield node
        yield len(children)
        for child in children:
            yield from facts(child)

    return sha256(pickle.dumps(list(facts([blocks, list(constraints)])))).hexdigest()
