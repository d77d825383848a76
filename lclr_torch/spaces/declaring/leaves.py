"""The variables and numbers of a cvxpy declaration, replaced by what they stand for."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.decimals import as_printed


def kind_of(variable: cp.Variable) -> str | None:
    """ "boolean" or "integer", if all its entries are."""
    return next((k for k in ("boolean", "integer") if variable.attributes[k] is True), None)


def stands_for_a_block(variable: cp.Variable, blocks: Sequence[cp.Variable]) -> bool:
    """Any variable of a block's name, shape and kind does, such as the one that declared it."""
    name, shape, kind = variable.name(), variable.shape, kind_of(variable)
    return any(b.name() == name and b.shape == shape and kind_of(b) == kind for b in blocks)


def rewritten(
    blocks: Sequence[cp.Variable], constraints: list[cp.Constraint], *, keep_parameters: bool
) -> tuple[list[cp.Variable], list[cp.Constraint]]:
    """Blocks with a column for each entry, and constraints on them with decimals for float32."""
    plain = {block.name(): _plain(block) for block in blocks}
    substitutes: dict[int, Any] = {}
    implied: list[cp.Constraint] = []

    def substitute(roots: Iterable[Any]) -> None:
        for leaf in _leaves(roots):
            if id(leaf) in substitutes:
                continue
            if not isinstance(leaf, cp.Variable):
                substitutes[id(leaf)] = _number(leaf, keep_parameters)
            elif not stands_for_a_block(leaf, blocks):
                substitute(bound for bound in leaf.bounds or () if isinstance(bound, cp.Expression))
                substitutes[id(leaf)] = _auxiliary(leaf, substitutes)
            else:
                substitutes[id(leaf)] = plain[leaf.name()]
                implied.extend(rows := _attribute_rows(leaf))
                substitute(rows)

    substitute([*blocks, *constraints])
    if any(key != id(leaf) for key, leaf in substitutes.items()):
        constraints = [each.tree_copy(substitutes) for each in (*constraints, *implied)]
    return list(plain.values()), constraints


def _leaves(roots: Iterable[Any]) -> Iterator[Any]:
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        if isinstance(node, cp.Variable | cp.Parameter | cp.Constant):
            yield node
        else:
            waiting += node.args


def _plain(block: cp.Variable) -> cp.Variable:
    kind: dict[Any, Any] = {kind_of(block): True}
    return cp.Variable(block.shape, **kind) if _needs_rows(block) else block


def _needs_rows(block: cp.Variable) -> bool:
    """Whether it is more than an array of booleans or integers."""
    return block.num_attributes > 1


def _attribute_rows(block: cp.Variable) -> list[cp.Constraint]:
    if not _needs_rows(block):
        return []
    if block.is_complex():
        raise LCLRError(f"the block {block.name()!r} must be real")
    rows, free = list(block.domain), np.ones(block.shape, bool)
    if block.attributes["symmetric"]:
        rows.append(block == cp.swapaxes(block, -1, -2))
    if block.attributes["diag"]:
        free &= np.eye(block.shape[-1], dtype=bool)
    if block.sparse_idx is not None:
        free[:] = False
        free[block.sparse_idx] = True
    return rows if free.all() else [*rows, cp.multiply(~free, block) == 0]


def _auxiliary(variable: cp.Variable, substitutes: dict[int, Any]) -> cp.Variable:
    if variable.bounds is None:
        return variable
    bounds = [
        bound.tree_copy(substitutes) if isinstance(bound, cp.Expression) else _read(bound)
        for bound in variable.bounds
    ]
    if all(new is old for new, old in zip(bounds, variable.bounds, strict=True)):
        return variable
    attributes: dict[str, Any] = variable.attributes | {"bounds": bounds}
    return cp.Variable(variable.shape, **attributes)


def _number(leaf: cp.Parameter | cp.Constant, keep_parameters: bool) -> cp.Expression:
    if isinstance(leaf, cp.Constant):
        return leaf if (value := _read(leaf.value)) is leaf.value else cp.Constant(value)
    if not keep_parameters:
        if (value := leaf.value if leaf.sparse_idx is None else leaf.value_sparse) is None:
            raise LCLRError(f"the Parameter {leaf.name()!r} has no value")
        return cp.Constant(_read(value))
    if isinstance(leaf, cp.CallbackParam):  # whose callback may need values that are yet to come
        return cp.Parameter(leaf.shape, name=leaf.name(), **leaf.attributes)
    return leaf


def _read(value: Any) -> Any:
    """The same object, unless it holds float32 numbers."""
    if np.iscomplexobj(value):
        return value
    if not sparse.issparse(value):
        read = as_printed(np.asarray(value))
        return value if (read == value).all() else read
    entries = sparse.coo_array(value)
    read = as_printed(entries.data, entries.coords[0])
    is_same = (read == entries.data).all()
    return value if is_same else sparse.coo_array((read, entries.coords), entries.shape)
