"""Tables as text. Whatever a setting or a message holds stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from lclr_torch.data.writing import inert

_UNLIMITED = 10_000
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&$~#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\ these would be its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "–": "--"}
)


@dataclass(frozen=True)
class Table:
    """Plain text, which each format escapes in its own way.

    Attributes:
        labels: the headings of the leading columns.
        figures: those of the rest, each with the group that it belongs to.
    """

    labels: Sequence[str]
    figures: Sequence[tuple[str, str]]
    rows: Sequence[Sequence[str]]
    caption: str
    notes: Sequence[str] = ()


def printable(text: str) -> str:
    """On one line, with control characters spelt out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))


def terminal(table: Table) -> str:
    """As wide as it needs to be: a figure is never cut short."""
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for label in table.labels:
        drawn.add_column(Text(printable(label)))
    for group, members in groupby(table.figures, lambda heading: heading[0]):
        for number, (_, name) in enumerate(members):
            lines = [*(group.split() if number == 0 else ()), name]
            drawn.add_column(Text("\n".join(map(printable, lines))), justify="right")
    for row in table.rows:
        drawn.add_row(*(Text(printable(entry)) for entry in row))
    console = Console(file=(text := io.StringIO()), width=_UNLIMITED, color_system=None)
    console.print(drawn)
    lines = [*text.getvalue().splitlines(), "", table.caption, *map(printable, table.notes)]
    return "".join(line.rstrip() + "\n" for line in lines)


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", printable(text))

    def line(entries: Iterable[str]) -> str:
        return f"| {' | '.join(map(escaped, entries))} |"

    headings = [*table.labels, *(": ".join(filter(None, heading)) for heading in table.figures)]
    rule = "|" + "---|" * len(table.labels) + "--:|" * len(table.figures)
    notes = ["", *(f"- {escaped(note)}" for note in table.notes)] if table.notes else []
    return "\n".join([line(headings), rule, *map(line, table.rows), "", table.caption, *notes, ""])


def latex(table: Table) -> str:
    """A tabular for the booktabs package, with the caption and notes as comments."""

    def escaped(text: str) -> str:
        return printable(text).translate(_LATEX)

    def line(entries: Iterable[str]) -> str:
        return " & ".join(map(escaped, entries)) + r" \\"

    groups = [(group, len(list(same))) for group, same in groupby(g for g, _ in table.figures)]
    spans = [rf"\multicolumn{{{width}}}{{c}}{{{escaped(group)}}}" for group, width in groups]
    headings = [line([*table.labels, *(name for _, name in table.figures)])]
    if any(group for group, _ in groups):
        headings.insert(0, " & ".join([""] * len(table.labels) + spans) + r" \\")
    lines = [
        rf"\begin{{tabular}}{{{'l' * len(table.labels)}{'r' * len(table.figures)}}}",
        r"\toprule",
        *headings,
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        *(f"% {printable(note)}" for note in [table.caption, *table.notes]),
    ]
    return "\n".join([*lines, ""])


def as_csv(records: Sequence[Mapping[str, Any]]) -> str:
    def entry(value: Any) -> Any:
        return inert(printable(value)) if isinstance(value, str) else value

    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows(map(entry, row) for row in [records[0], *(r.values() for r in records)])
    return text.getvalue()


FORMATS: dict[str, Callable[[Table], str]] = {f.__name__: f for f in (terminal, markdown, latex)}
