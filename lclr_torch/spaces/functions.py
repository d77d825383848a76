"""The functions that users pass in, checked before anything calls them."""

from inspect import signature
from typing import Any

from lclr_torch.errors import LCLRError


def check_function(taker: str, function: Any, arguments: tuple[str, ...] = ("h",)) -> None:
    try:
        signature(function).bind(*arguments)
    except TypeError as error:
        raise LCLRError(
            f"{taker} takes a function of {' and '.join(arguments)}: {error}"
        ) from error
    except ValueError:  # a built-in that does not tell its signature
        pass
