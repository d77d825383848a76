"""The errors that a user can cause."""


class LCLRError(Exception):
    """A mistake in the input, with a message that names the example, or the file and line."""


class InfeasibleError(LCLRError):
    """An example has no allowed structure."""
