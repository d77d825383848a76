"""Which positions of a padded batch hold words, and their tags, as users give them."""

from typing import Any

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.nn.checks import as_tensor
from lclr_torch.nn.crf.chains import UNLABELLED
from lclr_torch.nn.func_transforms import with_values


def words_of(lengths: Any, batch: int, n: int) -> np.ndarray:
    """bool (batch, n), from lengths or from a mask, which may have gaps and padding on the left."""
    given = np.full(batch, n) if lengths is None else _array("lengths", lengths)
    if given.shape == (batch, n) and ((given == 0) | (given == 1)).all():
        return np.array(given, bool, order="C")
    if given.shape != (batch,) or given.dtype == bool or (given % 1 != 0).any():
        raise LCLRError(
            f"lengths must be {batch} whole numbers, or a mask of 0 and 1 with the shape "
            f"{(batch, n)}; got {given.dtype} with the shape {given.shape}"
        )
    if len(strays := given[(given < 0) | (given > n)]):
        raise LCLRError(f"a length is {strays[0]}, but the emissions have {n} positions")
    return np.arange(n) < given[:, None]


def checked_tags(tags: Any, is_word: np.ndarray, k: int) -> np.ndarray:
    """int64 (batch, n), and unlabelled in the padding."""
    given = _array("tags", tags)
    if given.shape != is_word.shape or given.dtype.kind == "f":
        raise LCLRError(
            f"tags must be indices of the shape {is_word.shape}, got {given.dtype} with the shape "
            f"{given.shape}"
        )
    given = np.where(is_word, given.astype(np.int64, order="C"), UNLABELLED)
    if len(strays := np.argwhere((given != UNLABELLED) & ((given < 0) | (given >= k)))):
        raise LCLRError(
            f"example {strays[0, 0]} has the tag {given[*strays[0]]}, but the tags are 0 to "
            f"{k - 1}, and {UNLABELLED} for an unlabelled word"
        )
    return given


def _array(name: str, value: Any) -> np.ndarray:
    tensor = as_tensor(name, value).cpu()
    tensor = tensor.double() if tensor.is_floating_point() else tensor
    return with_values(lambda plain: plain.numpy(force=True), tensor)
