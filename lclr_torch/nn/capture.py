"""A solve as part of a graph of `torch.compile`. Only the compiler imports this module.

The spaces are constants of the graph, which is compiled again if other ones come. Once that has
happened a few times, the graph breaks at the layer instead, and then suits any spaces.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from lclr_torch.nn.checks import check_tensors
from lclr_torch.nn.layout import (
    Layout,
    OneSpace,
    Scores,
    Spaces,
    count_examples,
    padded_shapes,
    tensors_of,
)
from lclr_torch.nn.operators import Request, handle_of, pad
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space

_MOST_GRAPHS = 4  # for one layer
_TAKES_OBJECTS = torch.__version__ >= "2.13"  # as arguments of a function with a constant result

_seen: WeakKeyDictionary[Any, set[tuple[Space, ...]]] = WeakKeyDictionary()
_captured = SimpleNamespace()  # keeps each request for as long as a graph may use its handle


class _CapturedLayout(Layout):
    """It pads inside the graph. Any other layout breaks the graph, and so suits any spaces."""

    def block(self, flat: Tensor, name: str) -> Tensor:
        return pad(flat, handle_of(self.spaces.layouts[name]), self.shape_of(name))


def captured(
    layer: Any, scores: Scores, spaces: Spaces, ids: Sequence | None
) -> tuple[Layout, Request] | None:
    """None if the graph must break. The spaces of a `Batch` are new in every step."""
    if not _TAKES_OBJECTS or not isinstance(spaces, Space | list | tuple) or _spaces_vary(layer):
        return None
    check_tensors(tensors_of(scores))
    blocks = tuple(padded_shapes(scores, spaces if isinstance(spaces, list | tuple) else [spaces]))
    if isinstance(spaces, Space):
        name = _capture(layer, blocks, ids, True, *[spaces] * count_examples(scores, spaces))
    else:
        name = _capture(layer, blocks, ids, False, *spaces)
    if not name:
        return None
    request = getattr(_captured, name)
    return _CapturedLayout(scores, request.spaces, ids), request


@torch.compiler.assume_constant_result
def _spaces_vary(layer: Any) -> bool:
    return len(_seen.get(layer, ())) >= _MOST_GRAPHS


@torch.compiler.assume_constant_result
def _capture(
    layer: Any, blocks: tuple[str, ...], ids: Sequence | None, is_one: bool, *spaces: Space
) -> str:
    """This runs while compiling, and fills the caches that the compiler could not."""
    # What was made in the compiled function is so far only an empty shell.
    if not (hasattr(layer, "solver") and all(map(vars, spaces))):
        return ""
    _seen.setdefault(layer, set()).add(spaces)
    batch = OneSpace(spaces[0], len(spaces)) if is_one and spaces else SpaceBatch(spaces)
    request = Request(layer.solve, batch, blocks, range(len(batch)) if ids is None else ids)
    _ = handle_of(request), batch.n_parts, batch.has_integers
    for layout in batch.layouts.values():
        handle_of(layout)
    setattr(_captured, name := f"request_{id(request)}", request)
    return name
