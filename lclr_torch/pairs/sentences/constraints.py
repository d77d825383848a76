"""`task.constraints`: from rules to each pair's space."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import chain, compress, product
from math import inf
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load, save

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.pairs.sentences.rules import SHIPPED
from lclr_torch.pairs.text.parses import ParsedPair
from lclr_torch.resources.cache import Cache
from lclr_torch.solvers.solver import Solver
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.declaring.compiler import checked_constraints, compile_program, variables_for
from lclr_torch.spaces.declaring.fingerprint import fingerprint
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.unions import WAIVE, UnionSpace

LEARNED = "learned"
_MOST_SOFT_RULES = 4  # each doubles the solves


@dataclass(frozen=True)
class Rule:
    """`penalty` is None for a hard rule; else what breaking it takes off f(x), or "learned"."""

    name: str
    function: Callable
    penalty: float | str | None
    options: Mapping[str, Any]

    @classmethod
    def of(cls, item: Any, find: Callable[[str], Callable]) -> "Rule":
        """From a name, or a dict of `rule`, `penalty` and the rule's own keyword arguments."""
        options = dict(item) if isinstance(item, Mapping) else {"rule": item}
        name, penalty = options.pop("rule", None), options.pop("penalty", None)
        if not isinstance(name, str) or (name not in SHIPPED and "." not in name):
            raise LCLRError(
                f"task.constraints: {item!r} names no rule. Give one of {', '.join(SHIPPED)}, an "
                "import path such as my_module.my_rule, or {rule: NAME, penalty: P}"
            )
        positive = type(penalty) in (int, float) and 0 < penalty < inf
        if not positive and penalty not in (None, LEARNED):
            raise LCLRError(f"a penalty must be a positive number or learned, got {penalty!r}")
        function = SHIPPED.get(name) or find(name)
        try:
            inspect.signature(function).bind("h", "pair", **options)
        except TypeError as error:
            raise LCLRError(f"cannot call the rule {name}(h, pair): {error}") from error
        return cls(name, function, penalty, options)

    def __call__(self, h: Mapping[str, Any], pair: ParsedPair) -> list:
        try:
            return checked_constraints(self.function(dict(h), pair, **self.options))
        except Exception as error:  # it is the user's code
            raise LCLRError(f"the rule {self.name} failed on the pair {pair}: {error!r}") from error


@dataclass(frozen=True, eq=False)
class _Declaration:
    base: Space
    variables: list
    constraints: list
    pair: ParsedPair

    @cached_property
    def key(self) -> str:
        return f"{self.base.structure} {fingerprint(self.variables, self.constraints)}"

    def compiled(self) -> bytes:
        """The rows, or nothing if they leave no structure."""
        try:
            program = compile_program(self.variables, self.constraints)
        except LCLRError as error:
            raise LCLRError(f"task.constraints, on the pair {self.pair}: {error}") from error
        alone = SpaceBatch.of([self.base.within(program)])
        found = Solver().solve(alone, np.zeros(self.base.n_parts), strict=False).found[0]
        return save(program._asdict()) if found else b""


class Constraints:
    """Compiles each declaration once: its rows, and whether they leave a structure, are cached."""

    def __init__(self, items: Sequence[Any], find: Callable[[str], Callable]) -> None:
        rules = [Rule.of(item, find) for item in items]
        self.hard = [rule for rule in rules if rule.penalty is None]
        self.soft = [rule for rule in rules if rule.penalty is not None]
        if len(self.soft) > _MOST_SOFT_RULES:
            raise LCLRError(f"at most {_MOST_SOFT_RULES} rules can be soft, got {len(self.soft)}")
        self._waivers = np.array(list(product((False, True), repeat=len(self.soft))), bool)
        self._cache = Cache("rows", f"2 {version('cvxpy')}")

    def spaces(self, bases: Sequence[Space], pairs: Sequence[ParsedPair]) -> Sequence[Space]:
        """Each base under the rules. Where they leave no structure it is an empty `UnionSpace`."""
        if not self.hard and not self.soft:
            return bases
        declared = list(map(self._declarations, bases, pairs))
        by_key = {each.key: each for of_pair in declared for each in of_pair}
        values = self._cache.fetch(list(by_key), lambda keys: (by_key[k].compiled() for k in keys))
        rows = dict(zip(by_key, values, strict=True))
        return [
            self._union(base, [rows[each.key] for each in of_pair])
            for base, of_pair in zip(bases, declared, strict=True)
        ]

    @property
    def features(self) -> dict[str, list[str]]:
        """A weight for each penalty that is learned."""
        names = [f"{k + 1} {r.name}" for k, r in enumerate(self.soft) if r.penalty == LEARNED]
        return {WAIVE: names} if names else {}

    def waiver_name(self, rule: int) -> str:
        return f"waive {self.soft[rule].name}"

    def priced(self, batch: Batch) -> Batch:
        """The batch with what each waiver costs. That is not divided by the size in the end."""
        if not self.soft:
            return batch
        learned = torch.tensor([rule.penalty == LEARNED for rule in self.soft])
        fixed = torch.tensor([0 if r.penalty == LEARNED else r.penalty for r in self.soft])
        if fixed.any():
            scores = batch.flatten({WAIVE: -torch.outer(batch.size, fixed).ravel()})
            batch = replace(batch, fixed_scores=scores)
        if learned.any():
            which = torch.kron(batch.size[:, None], torch.eye(len(learned))[:, learned])
            batch = replace(batch, features={**batch.features, WAIVE: which})
        return batch

    def _declarations(self, base: Space, pair: ParsedPair) -> list[_Declaration]:
        """One for each choice of soft rules to waive."""
        h = variables_for(base.blocks.items())
        hard = [constraint for rule in self.hard for constraint in rule(h, pair)]
        soft = [rule(h, pair) for rule in self.soft]
        return [
            _Declaration(base, [*h.values()], [*chain(hard, *compress(soft, ~waived))], pair)
            for waived in self._waivers
        ]

    def _union(self, base: Space, compiled: list[bytes]) -> Space:
        alternatives = [
            (base.within(Program(**load(rows))), waived)
            for rows, waived in zip(compiled, self._waivers, strict=True)
            if rows
        ]
        if alternatives and not self.soft:
            return alternatives[0][0]
        return UnionSpace.of(base, len(self.soft), alternatives)
