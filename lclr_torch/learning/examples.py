"""Examples, and batches of them as flat arrays."""

from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.nn.checks import (
    as_batch,
    as_tensor,
    check_flag,
    check_ids,
    check_positive,
    check_type,
    converted,
    is_number,
)
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.layout import common_dtype
from lclr_torch.nn.transfers import map_tensors, moved
from lclr_torch.spaces.batch import SpaceBatch, offsets_of
from lclr_torch.spaces.space import Space

Matrix: TypeAlias = Tensor | sparse.csr_array


# Neither class is frozen, because Lightning casts a batch by setting its fields.
@dataclass(eq=False)
class Example:
    """One input x, ready for a scorer.

    Attributes:
        space: the structures that x allows.
        features: for each block that is scored, a (parts, d) array or tensor, dense or sparse,
            with the parts in row-major order.
        label: bool, 0/1 or ±1.
        size: divides the structure's score, so that long inputs do not outweigh short ones.
        global_features: (g,) features of x as a whole. They are not divided by the size.
        gold: a known structure, as a 0/1 array for each block that is known. It is carried into
            the batch as it is.
        id: what errors call the example.
        fixed_scores: (parts,) in flat order: scores that are not learnt, such as penalties.
            `LCLR` adds them to those of any scorer.
        inputs: anything that a scorer of your own reads, such as an image.
    """

    space: Space
    features: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    label: bool | int | None = None
    size: float = 1
    global_features: Any = None
    gold: Any = None
    id: Any = None
    fixed_scores: Any = None
    inputs: Any = None

    def __post_init__(self) -> None:
        name = "example" if self.id is None else f"example {self.id}"
        if not isinstance(self.space, Space):
            raise LCLRError(f"{name}: expected a Space, got {type(self.space).__name__}")
        self.space.check_boolean(f"{name}: an Example")
        if self.label is not None and not (is_number(self.label) and self.label in (0, 1, -1)):
            raise LCLRError(f"{name}: the label must be bool, 0/1 or ±1, got {self.label!r}")
        check_positive(f"{name}: the size", self.size)
        if self.fixed_scores is not None:
            _check_shape(f"{name}: the fixed scores", self.fixed_scores, self.space.n_parts)
        if not isinstance(self.features, Mapping):
            raise LCLRError(
                f"{name}: features go in a dict by block; a network's input goes in `inputs=`"
            )
        for block, matrix in self.features.items():
            if block not in self.space.blocks:
                raise LCLRError(f"{name}: {self.space} has no block {block!r}")
            what, parts = f"{name}: the features of {block!r}", prod(self.space.blocks[block])
            if len(shape := _shape(what, matrix)) != 2 or shape[0] != parts:
                raise LCLRError(f"{what} need the shape ({parts}, d), got {shape}")


class _Slots(dict[str, np.ndarray]):
    def __missing__(self, block: str) -> np.ndarray:
        raise LCLRError(f"no space has a block {block!r}; they have {list(self)}")


class AnchorScores(NamedTuple):
    """What an anchor gives a batch, in float64 on the CPU."""

    scores: Tensor  # (parts,) times λ
    best: Tensor  # (batch,) the score of its own best structure
    optimal: Tensor


@dataclass(eq=False)
class Batch:
    """Examples side by side, with no padding. `collate` makes one.

    Attributes:
        spaces: a sequence with each example's space.
        features: for each block, the rows of all examples in order: a dense tensor, or a SciPy
            CSR array if any example's were sparse.
        size: (batch,) what divides each example's score.
        global_features: (batch, g) the features of each input as a whole.
        label: (batch,) bool, or None. In `lclr.train`, classes are int64, grades float, and
            answers a list.
        gold: each example's known structure, if it has one. `LCLR` hides it from its scorer.
        ids: what errors call the examples.
        fixed_scores: (parts,) in flat order, or None. `LCLR` adds them to its scorer's scores, and
            gives the scorer a batch with zeros here, so they count once even if it adds them too.
        inputs: the list of the examples' `inputs`, or empty if they have none.
    """

    spaces: SpaceBatch
    features: Mapping[str, Matrix]
    _: KW_ONLY
    size: Tensor
    global_features: Tensor
    label: Tensor | list | None = None
    gold: Sequence | None = None
    ids: Sequence | None = None
    fixed_scores: Tensor | None = None
    inputs: Sequence[Any] = ()
    anchor: AnchorScores | None = field(default=None, repr=False)
    group: Tensor | None = field(default=None, repr=False)  # numbers, if the loss needs them
    agreeing: SpaceBatch | None = field(default=None, repr=False)  # as in `Row`

    def __post_init__(self) -> None:
        self.spaces = as_batch(self.spaces)
        check_type("the features", self.features, Mapping, "a dict by block")
        check_type("the inputs", self.inputs, Sized, "a list with an entry for each example")
        self.size = as_tensor("the sizes", self.size)
        _check_shape("the sizes", self.size, len(self))
        if self.fixed_scores is not None:
            self.fixed_scores = as_tensor("the fixed scores", self.fixed_scores)
            _check_shape("the fixed scores", self.fixed_scores, self.spaces.n_parts)
        check_ids(self.ids, self.spaces)

    def __len__(self) -> int:
        return len(self.spaces)

    @uncompiled
    def flatten(self, scores: Mapping[str, Tensor]) -> Tensor:
        """Flat scores for the layer, from a score for each row of each block's features.

        With a score for each class, (rows, classes) becomes (parts, classes).
        """
        check_type("the scores", scores, Mapping, "a dict by block")
        for block, values in scores.items():
            check_type(f"the scores of {block!r}", values, Tensor, "a tensor")
        first, *others = list(scores.values()) or [self.size]
        dtype, classes = common_dtype([first, *others]), first.shape[1:]
        flat = first.new_zeros(self.spaces.n_parts, *classes, dtype=dtype)
        for block, values in scores.items():
            slots = torch.from_numpy(self.slots[block]).to(flat.device)
            _check_shape(f"the scores of {block!r}", values, len(slots), *classes)
            flat = flat.index_copy(0, slots, values.to(dtype))
        return flat

    @cached_property
    def slots(self) -> dict[str, np.ndarray]:
        """For each block, the flat position of each row of its features."""
        slots = _Slots()
        for block, layout in self.spaces.layouts.items():
            rows = offsets_of(layout.sizes)
            slots[block] = np.repeat(layout.starts - rows[:-1], layout.sizes) + np.arange(rows[-1])
        return slots

    def to(self, device: torch.device | str, non_blocking: bool = False) -> "Batch":
        """The batch with its tensors on `device`, those in `inputs` too. Sparse features stay."""
        device = converted("the device", device, torch.device, "a torch.device or its name")
        check_flag("non_blocking", non_blocking)
        return self._map(lambda tensor: moved(tensor, device, non_blocking=bool(non_blocking)))

    def pin_memory(self) -> "Batch":
        """The batch with its tensors in page-locked memory, for `DataLoader(pin_memory=True)`."""
        return self._map(lambda tensor: tensor.pin_memory())

    def _map(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        names = "features", "size", "global_features", "label", "fixed_scores", "inputs"
        return replace(self, **{name: map_tensors(getattr(self, name), change) for name in names})


def check_batch(batch: Any) -> None:
    check_type("the input", batch, Batch, "a Batch, as `collate` makes one")


def batch_of(rows: Sequence[Row], encode: Callable[[Sequence[Any]], Batch]) -> Batch:
    """The rows' inputs, encoded, and named in errors by where they came from."""
    return replace(encode([row.x for row in rows]), ids=[f"({row.origin})" for row in rows])


def only_example(batch: Batch) -> Example:
    """The example that `collate` would turn into this batch of one."""
    return Example(
        batch.spaces[0],
        batch.features,
        size=batch.size.item(),
        global_features=batch.global_features[0],
        fixed_scores=batch.fixed_scores,
        inputs=batch.inputs[0] if len(batch.inputs) else None,
    )


def collate(examples: Sequence[Example]) -> Batch:
    """Batch examples. Pass this to a `DataLoader` as its `collate_fn`."""
    if not (examples := list(converted("the examples", examples, iter, "a list of Example"))):
        raise LCLRError("a batch needs at least one example")
    for example in examples:
        check_type("each example", example, Example, "an Example")
    ids = [position if e.id is None else e.id for position, e in enumerate(examples)]
    blocks = dict.fromkeys(block for example in examples for block in example.features)
    none = torch.zeros(0, dtype=torch.float64, device="cpu")
    wholes = [
        none if whole is None else as_tensor(f"example {name}: the global features", whole)
        for name, whole in zip(ids, (e.global_features for e in examples), strict=True)
    ]
    _check_alike([f"{whole.numel()} global features" for whole in wholes], ids)
    _check_alike(["no label" if e.label is None else "a label" for e in examples], ids)
    _check_alike(["no inputs" if e.inputs is None else "inputs" for e in examples], ids)
    global_features = torch.stack([whole.reshape(-1) for whole in wholes])
    if broken := (~global_features.isfinite()).nonzero().tolist():
        raise LCLRError(f"example {ids[broken[0][0]]}: global features must be finite")
    labelled = examples[0].label is not None
    return Batch(
        SpaceBatch.of(example.space for example in examples),
        {block: _stacked(block, examples, ids) for block in blocks},
        size=torch.tensor([float(example.size) for example in examples], dtype=torch.float64),
        global_features=global_features,
        label=torch.tensor([bool(e.label == 1) for e in examples]) if labelled else None,
        gold=[example.gold for example in examples],
        ids=ids,
        fixed_scores=_fixed_scores(examples, ids),
        inputs=[example.inputs for example in examples if example.inputs is not None] or (),
    )


def _fixed_scores(examples: Sequence[Example], ids: Sequence) -> Tensor | None:
    given = {
        k: as_tensor(f"example {ids[k]}: the fixed scores", example.fixed_scores)
        for k, example in enumerate(examples)
        if example.fixed_scores is not None
    }
    if not given:
        return None
    if len({scores.dtype for scores in given.values()}) > 1:  # else int64 beside float32 is rounded
        given = {k: scores.double() for k, scores in given.items()}
    zeros = next(iter(given.values())).new_zeros
    return torch.cat(
        [given[k] if k in given else zeros(e.space.n_parts) for k, e in enumerate(examples)]
    )


def _stacked(block: str, examples: Sequence[Example], ids: Sequence) -> Matrix:
    given = {
        k: _matrix(f"example {ids[k]}: the features of {block!r}", example.features[block])
        for k, example in enumerate(examples)
        if block in example.features
    }
    widths = [f"{matrix.shape[1]} features for {block!r}" for matrix in given.values()]
    _check_alike(widths, [ids[k] for k in given])
    width = next(iter(given.values())).shape[1]
    shapes = [(prod(example.space.blocks.get(block, (0,))), width) for example in examples]
    if any(sparse.issparse(matrix) for matrix in given.values()):
        rows = [sparse.csr_array(given.get(k, shape)) for k, shape in enumerate(shapes)]
        return sparse.vstack(rows, format="csr")
    like = next(iter(given.values()))
    return torch.cat([given[k] if k in given else like.new_zeros(s) for k, s in enumerate(shapes)])


def _matrix(what: str, features: Any) -> Matrix:
    if isinstance(features, Tensor) and features.layout != torch.strided:
        entries = features.detach().cpu().to_sparse_coo().coalesce()
        at = tuple(entries.indices().numpy())
        return sparse.csr_array((entries.values().numpy(), at), tuple(features.shape))
    return sparse.csr_array(features) if sparse.issparse(features) else as_tensor(what, features)


def _shape(what: str, values: Any) -> tuple[int, ...]:
    return tuple((values if hasattr(values, "shape") else as_tensor(what, values)).shape)


def _check_shape(what: str, values: Any, *needed: int) -> None:
    if (shape := _shape(what, values)) != needed:
        raise LCLRError(f"{what} need the shape {needed}, got {shape}")


def _check_alike(facts: Sequence[str], ids: Sequence) -> None:
    for fact, name in zip(facts, ids, strict=True):
        if fact != facts[0]:
            raise LCLRError(f"example {name} has {fact}, but example {ids[0]} has {facts[0]}")
