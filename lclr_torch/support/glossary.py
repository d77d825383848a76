"""Plain words for the names of features.

A name cannot change, since saved runs and heuristics refer to it. What is shown in its place can.
"""

import re
from collections.abc import Mapping

# From a regular expression to a format string. The first expression that matches a whole name wins.
Glossary = Mapping[str, str]


def in_words(name: str, glossary: Glossary) -> str:
    """The name itself, if no entry matches.

    `{0}` is the first group, itself put in words. `{text}` is the group of that name, as it is.
    """
    for pattern, words in glossary.items():
        if found := re.fullmatch(pattern, name):
            groups = (in_words(group, glossary) for group in found.groups())
            return words.format(*groups, **found.groupdict())
    return name
