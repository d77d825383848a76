"""Checks of what users pass in. Each raises `LCLRError`, and names the argument."""

from inspect import signature
from numbers import Integral
from typing import Any

from lclr_torch.errors import LCLRError


def whole_number(name: str, value: object, least: int) -> int:
    """An integer array or tensor with no axes counts too."""
    if not isinstance(number := _unwrapped(value), Integral) or number < least:
        raise LCLRError(f"{name} must be a whole number from {least}, got {value!r:.60}")
    return int(number)


def true_or_false(name: str, value: object) -> bool:
    if not isinstance(flag := _unwrapped(value), Integral):
        raise LCLRError(f"{name} must be True or False, got {value!r:.60}")
    return bool(flag)


def _unwrapped(value: Any) -> object:
    return value.item() if hasattr(value, "item") and getattr(value, "ndim", None) == 0 else value


def check_function(taker: str, function: Any, arguments: tuple[str, ...] = ("h",)) -> None:
    try:
        signature(function).bind(*arguments)
    except TypeError as error:
        expected = f"a function of {' and '.join(arguments)}"
        raise LCLRError(f"{taker} takes {expected}: {error}") from error
    except ValueError:  # a built-in that does not tell its signature
        pass
