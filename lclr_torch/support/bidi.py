"""Right-to-left words in a line that runs from left to right."""

import re

_MARK = "\N{LEFT-TO-RIGHT MARK}"  # which more terminals know than the isolates
# The blocks that Unicode keeps for right-to-left scripts.
_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_PHRASE = re.compile(f"{_LETTER}(?:[^↔→,]*{_LETTER})?")


def isolated(line: str) -> str:
    """Each right-to-left phrase stays in its place, and draws no number or bracket into it.

    An arrow or a comma ends a phrase, so that "a ↔ b" is shown in that order.
    """
    # Some terminals take the direction of a whole line from its first letter.
    first = next(filter(str.isalpha, line), "")
    return (_MARK if _PHRASE.match(first) else "") + _PHRASE.sub(rf"\g<0>{_MARK}", line)
