"""Writes the reference of the command line from its argument parsers."""

from argparse import Action, ArgumentParser, HelpFormatter

from lclr_torch.app.cli import _parsers

MARKER = "<!-- commands -->"


def on_page_markdown(markdown: str, **_) -> str:
    if MARKER not in markdown:
        return markdown
    parsers = _parsers()[1].values()
    return markdown.replace(MARKER, "\n\n".join(map(_section, parsers)))


def _section(parser: ArgumentParser) -> str:
    usage = " ".join(parser.format_usage().split()[1:])
    rows = [_row(action) for action in parser._actions if action.dest != "help"]
    table = "\n".join(["| Argument | Meaning |", "|---|---|", *rows])
    return f"## {parser.prog}\n\n{_sentence(parser.description)}\n\n`{usage}`\n\n{table}"


def _row(action: Action) -> str:
    if not action.help:
        raise ValueError(f"the argument {action.dest} has no help text")
    typed = HelpFormatter("")._format_action_invocation(action)
    return f"| `{typed}` | {_sentence(action.help)} |"


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}.".replace("|", "&#124;")
