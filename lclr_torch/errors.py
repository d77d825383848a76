"""The errors that a user can cause."""


class LCLRError(Exception):
    """A mistake in the input, with a message that names the example, or the file and line."""


class InfeasibleError(LCLRError):
    """An example has no allowed structure."""


class UnsupportedError(LCLRError):
    """Settings that are each valid, and cannot work together."""


class JobFailed(Exception):
    """A job of the command line failed, and has already logged why."""
