"""Checks of what users pass in. Each raises `LCLRError`, and names the argument."""

from inspect import signature
from numbers import Integral
from typing import Any

from lclr_torch.errors import LCLRError


def whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or value < least:
        raise LCLRError(f"{name} must be a whole number from {least}, got {value!r:.60}")
    return int(value)


def check_function(taker: str, function: Any, arguments: tuple[str, ...] = ("h",)) -> None:
    try:
        signature(function).bind(*arguments)
    except TypeError as error:
        expected = f"a function of {' and '.join(arguments)}"
        raise LCLRError(f"{taker} takes {expected}: {error}") from error
    except ValueError:  # a built-in that does not tell its signature
        pass
