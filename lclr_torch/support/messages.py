"""Parts of messages."""

from textwrap import shorten

_LONGEST_REASON = 300  # characters


def brief(reason: str) -> str:
    """A library's reason for a failure, on one line."""
    return shorten(reason, _LONGEST_REASON, placeholder="…") or "no reason was given"
