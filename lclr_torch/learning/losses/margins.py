"""By how much a score favours the right label. The losses for decisions are functions of that."""

from collections.abc import Callable

import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.nn.checks import as_tensor, check_type
from lclr_torch.nn.func_transforms import is_transformed
from lclr_torch.nn.transfers import moved


def margin(value: Tensor, label: Tensor, rival: Callable[..., Tensor] = torch.amax) -> Tensor:
    """y·f(x); with a score for each class, the right class's less the `rival` of the others'."""
    if label is None:
        raise LCLRError("a loss needs labels, and these examples have none")
    check_type("the value", value, Tensor, "a tensor, such as `Solution.value`")
    if value.dtype == torch.bool or value.is_complex():
        raise LCLRError(f"the value must hold real numbers, got {value.dtype}")
    value = value if value.is_floating_point() else value.to(torch.get_default_dtype())
    label = moved(as_tensor("the labels", label), value.device)
    if value.ndim == 2 and value.shape[1] > 1 and label.shape == value.shape[:1]:
        return _class_margin(value, label, rival)
    if label.shape != value.shape:
        raise LCLRError(f"expected labels of shape {tuple(value.shape)}, got {tuple(label.shape)}")
    yes = label == 1
    if label.dtype != torch.bool and not is_transformed():
        negatives = label[~yes].unique().tolist()
        if negatives not in ([], [0], [-1]):
            raise LCLRError(f"labels must be bool, 0/1 or ±1, got {label.unique().tolist()[:9]}")
    return torch.where(yes, value, -value)


def _class_margin(value: Tensor, label: Tensor, rival: Callable[..., Tensor]) -> Tensor:
    right = label[:, None] == torch.arange(value.shape[1], device=value.device)
    if not is_transformed() and not right.any(dim=1).all():
        raise LCLRError(
            f"labels must number the {value.shape[1]} classes from 0, "
            f"got {label.unique().tolist()[:9]}"
        )
    return value.where(right, 0).sum(dim=1) - rival(value.masked_fill(right, -torch.inf), dim=1)
