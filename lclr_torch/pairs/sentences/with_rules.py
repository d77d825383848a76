"""What the tasks that take `task.constraints` share."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from torch import Tensor

from lclr_torch.data.rows import Row, chunks
from lclr_torch.errors import InfeasibleError, LCLRError
from lclr_torch.learning.examples import Batch, Example, only_example
from lclr_torch.learning.task import Capabilities
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences.constraints import Constraints
from lclr_torch.pairs.task import PairTask
from lclr_torch.pairs.text.parses import Parse, ParsedPair, parsed_pairs
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.unions import WAIVE, is_empty

_NO_STRUCTURE = (
    "task.constraints leave the pair no structure. Loosen the rule, give it a penalty, or count "
    "such pairs as a no with task.on_infeasible=negative"
)


class TaskWithRules(PairTask):
    """A subclass calls `_set_options` when it is made, and when it is restored."""

    _constraints: Constraints
    _options: dict[str, Any]

    @abstractmethod
    def _parses(self, texts: Sequence[str]) -> list[Parse]:
        """Checked texts, as a rule sees them."""

    @abstractmethod
    def _bases(self, parsed: Sequence[ParsedPair]) -> list[Space]:
        """Their spaces before any rule."""

    def _prepare_texts(self, texts: Sequence[str]) -> None:
        """Fill any caches, for checked texts that are about to be used."""

    @property
    def capabilities(self) -> Capabilities:
        capabilities = replace(super().capabilities, can_sum=False)
        if self._options["on_infeasible"] == "negative":
            return replace(capabilities, needs_yes_no="task.on_infeasible=negative")
        return capabilities

    def check_rows(self, rows: Sequence[Row]) -> None:
        super().check_rows(rows)
        self._prepare_texts(list({text for row in rows for text in row.x}))
        if self._options["on_infeasible"] == "error":
            feasible = self.feasible([row.x for row in rows])
            if lost := [row for row, ok in zip(rows, feasible, strict=True) if not ok]:
                origin = f"{lost[0].origin} (the first of {len(lost)} in {len(rows)})"
                raise InfeasibleError(_NO_STRUCTURE).at(origin)

    def feasible(self, xs: Sequence[Pair]) -> list[bool]:
        if not self._constraints.hard:
            return super().feasible(xs)
        return [not is_empty(s) for some in chunks(xs) for s in self._spaces(self._parsed(some))]

    def example(self, x: Pair) -> Example:
        return only_example(self.encode([x]))

    def part_name(self, x: Pair, block: str, index: tuple[int, ...]) -> str:
        if block == WAIVE:
            return self._constraints.waiver_name(*index)
        return super().part_name(x, block, index)

    def _set_options(self, options: dict[str, Any], find: Callable[[str], Callable]) -> None:
        """`options` has `constraints` and `on_infeasible`. `find` gives a rule by its path."""
        if (choice := options["on_infeasible"]) not in ("error", "negative"):
            raise LCLRError(f"task.on_infeasible must be error or negative, got {choice!r}")
        self._options, self._constraints = options, Constraints(options["constraints"], find)

    def _parsed(self, xs: Sequence[Pair]) -> list[ParsedPair]:
        for x in xs:
            self.check(x)
        return parsed_pairs(xs, self._parses)

    def _spaces(self, parsed: Sequence[ParsedPair]) -> Sequence[Space]:
        return self._constraints.spaces(self._bases(parsed), parsed)

    def _batch(
        self, parsed: Sequence[ParsedPair], features: Mapping[str, Any], size: Tensor, whole: Tensor
    ) -> Batch:
        spaces = SpaceBatch.of(self._spaces(parsed))
        batch = Batch(spaces, features, size=size, global_features=whole, inputs=parsed)
        return self._constraints.priced(batch)

    def _checked(self, batch: Batch, parsed: Sequence[ParsedPair]) -> Batch:
        if self._options["on_infeasible"] == "error":
            for pair, space in zip(parsed, batch.spaces, strict=True):
                if is_empty(space):
                    raise InfeasibleError(f"{pair}: {_NO_STRUCTURE}")
        return batch
