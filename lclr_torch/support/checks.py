"""Checks of what users pass in. Each raises `LCLRError`, and names the argument."""

from numbers import Integral

from lclr_torch.errors import LCLRError


def whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or value < least:
        raise LCLRError(f"{name} must be a whole number from {least}, got {value!r:.60}")
    return int(value)
