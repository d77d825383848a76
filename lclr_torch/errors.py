"""The errors that a user can cause."""

from typing import Self


class LCLRError(Exception):
    """A mistake in the input, with a message that names the example, or the file and line."""

    origin: str | None = None  # of the row that is at fault, if one is

    def at(self, origin: str) -> Self:
        """The same error, as the fault of the row that comes from there."""
        error = type(self)(f"{origin}: {self}")
        error.origin = origin
        return error


class InfeasibleError(LCLRError):
    """An example has no allowed structure."""


class UnsupportedError(LCLRError):
    """Settings that are each valid, and cannot work together."""


class JobFailed(Exception):
    """A job of the command line failed, and has already logged why."""
