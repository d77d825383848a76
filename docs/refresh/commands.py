"""Writes the reference of the command line from its argument parsers.

The usage and the flags are put together here, since argparse lays them out differently in each
version of Python.
"""

from argparse import Action, ArgumentParser, HelpFormatter

from docs.refresh.tables import table
from lclr_torch.app.cli import _parsers


def text() -> str:
    return "\n\n".join(map(_section, _parsers()[1].values()))


def _section(parser: ArgumentParser) -> str:
    actions = [action for action in parser._actions if action.dest != "help"]
    actions.sort(key=lambda action: bool(action.option_strings))
    needed = [_typed(action) for action in actions if action.required or not action.option_strings]
    for group in parser._mutually_exclusive_groups:
        if group.required:
            needed.append(f"({' | '.join(map(_typed, group._group_actions))})")
    usage = " ".join([parser.prog, *needed, "[FLAGS]"])
    arguments = table(("Argument", "Meaning"), map(_row, actions))
    return f"## {parser.prog}\n\n{_sentence(parser.description)}\n\n`{usage}`\n\n{arguments}"


def _row(action: Action) -> tuple[str, str]:
    if not action.help:
        raise ValueError(f"the argument {action.dest} has no help text")
    return f"`{_typed(action)}`", _sentence(action.help)


def _typed(action: Action) -> str:
    values = HelpFormatter("")._format_args(action, action.dest.upper()).replace(",", ", ")
    return f"{', '.join(action.option_strings)} {values}".strip()


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
