"""The `lclr` command."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lclr_torch.errors import JobFailed, LCLRError
from lclr_torch.support.signals import Terminated
from lclr_torch.support.startup import quick_imports


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _dispatch(arguments)
        sys.stdout.flush()
    except JobFailed:
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (LCLRError, OSError) as error:
        print(f"lclr: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print("lclr: interrupted", file=sys.stderr)
        return 143 if isinstance(stop, Terminated) else 130
    return 0


def _dispatch(arguments: list[str]) -> None:
    parser, commands = _parsers()
    if arguments[:1] in (["train"], ["align"], ["evaluate"]):  # a flag may stand between the others
        named = argparse.Namespace(command=arguments[0])
        options = commands[named.command].parse_intermixed_args(arguments[1:], named)
    else:
        options = parser.parse_args(arguments)
    if options.command == "train":
        from lclr_torch.app.launch import launch

        launch(options, commands["train"])
    elif options.command == "report":  # which needs no torch
        from lclr_torch.app.report import report

        report(options)
    else:
        with quick_imports():
            from lclr_torch.app.commands import COMMANDS

        logging.basicConfig(format="%(message)s")
        logging.getLogger("lclr_torch").setLevel(logging.INFO)
        COMMANDS[options.command](options)


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """That of `lclr`, and that of each command."""
    parser = argparse.ArgumentParser(
        "lclr",
        description="Learn a structure and a decision together, from the final labels alone.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    does = "train a model, or a sweep with -m; takes Hydra overrides"
    _add_train_options(commands.add_parser("train", help=does, description=does, add_help=False))

    def command(name: str, does: str, *, without_run: str = "") -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=does, description=does)
        nargs = "?" if without_run else None
        subparser.add_argument(
            "run",
            metavar="RUN",
            nargs=nargs,
            help=f"a run's folder, or hf://OWNER/NAME{without_run}",
        )
        subparser.add_argument(
            "--allow",
            action="append",
            default=[],
            metavar="NAME",
            help="trust this rule, task, model, parser or encoder, which the run names; may be "
            "repeated",
        )
        subparser.add_argument(
            "--device", default="cpu", help="where a network runs, such as cuda (cpu)"
        )
        return subparser

    untrained = "; without one, the word aligner that needs no training"
    align = command("align", "print each pair's links between words, as i-j", without_run=untrained)
    evaluate = command(
        "evaluate",
        "print the metrics on a file of pairs, as JSON",
        without_run=f"{untrained} (only with --alignments)",
    )
    predict = command("predict", "give each row's score and structure, as JSON Lines or a table")
    rank = command("rank", "give each query's best candidates, as JSON Lines or a table")
    calibrate = command("calibrate", "set the threshold at which rank has a precision or a recall")
    explain = command("explain", "show a pair's alignment, and what each part adds to its score")
    export = command("export", "copy what loading needs, with a model card and no row of data")
    export.add_argument("folder", metavar="DIR", help="a new or empty folder")

    formats = "the rows, as CSV, TSV, xlsx, JSON, JSON Lines, Parquet, XML, CoNLL-U or a ||| b"
    for reader in (align, evaluate, predict, calibrate):
        reader.add_argument("file", metavar="FILE", help=formats)
        reader.add_argument(
            "--columns", nargs="+", metavar="NAME", help="the header names of a, b and the label"
        )
    for reader in (evaluate, predict, calibrate):
        reader.add_argument("--positive-label", metavar="LABEL", help="the label that means yes")
    evaluate.add_argument(
        "--alignments", action="store_true", help="FILE has gold links: score the alignments"
    )
    evaluate.add_argument(
        "--possible", action="store_true", help="count the links that are only possible as gold too"
    )
    evaluate.add_argument("--links", metavar="FILE", help="the gold links, a line for each pair")
    evaluate.add_argument(
        "--first-index",
        type=int,
        choices=(0, 1),
        default=0,
        help="the number from which the gold links count words (0)",
    )
    for aligner in (align, evaluate):
        aligner.add_argument(
            "--encoder", metavar="NAME", help="without RUN: a model's name on the hub, or a folder"
        )
    for side in ("queries", "candidates"):
        rank.add_argument(side, metavar=side.upper(), help="a text per line, or a table")
    for ranker, side in ((rank, "query"), (rank, "candidate"), (calibrate, "candidate")):
        ranker.add_argument(
            f"--{side}-column", metavar="NAME", help=f"the column that holds each {side}'s text"
        )
    for ranker in (rank, calibrate):
        ranker.add_argument(
            "--top", type=int, default=5, metavar="K", help="the most matches for a query (5)"
        )
    for writer in (predict, rank):
        writer.add_argument(
            "--out",
            metavar="TABLE",
            help="write a .csv, .xlsx, .parquet or .jsonl file, with the inputs' other columns",
        )
    rank.add_argument(
        "--threshold",
        type=float,
        metavar="T",
        help="leave out scores below T (by default the calibrated threshold, if there is one)",
    )
    goal = calibrate.add_mutually_exclusive_group(required=True)
    goal.add_argument(
        "--precision",
        type=float,
        metavar="P",
        help="the share of the queries' best matches that must be right, such as 0.95",
    )
    goal.add_argument(
        "--recall",
        type=float,
        metavar="R",
        help="the share of the right matches that rank must report, such as 0.95",
    )
    calibrate.add_argument(
        "--list", metavar="LIST", help="the real list (by default the second texts of FILE)"
    )
    calibrate.add_argument(
        "--share", type=float, metavar="S", help="the share of the real queries that have a match"
    )
    for reader in (align, evaluate, predict, rank, calibrate):
        reader.add_argument(
            "--encoding", help="the code page of files that are not Unicode, such as cp1255"
        )
    explain.add_argument("a", metavar="A", help="the first text; or, alone, an x or a row as JSON")
    explain.add_argument("b", metavar="B", nargs="?", help="the second text")
    explain.add_argument(
        "--out",
        metavar="PICTURE",
        help="also draw the structure, as .svg, .png or .pdf",
    )
    explain.add_argument(
        "--kind",
        choices=("matrix", "arcs"),
        help="the picture of an alignment (by default a matrix, unless the texts are long)",
    )
    explain.add_argument(
        "--bare", action="store_true", help="draw it for a paper, without the bars and the legend"
    )
    explain.add_argument(
        "--top", type=int, default=1, metavar="K", help="show the K best structures (1)"
    )
    for flag in ("force", "forbid"):
        explain.add_argument(
            f"--{flag}",
            nargs=2,
            action="append",
            default=[],
            metavar=("OF_A", "OF_B"),
            help=f"{flag} the match of two tokens, or positions such as @0; for a task of your "
            "own, a block and an index such as @2,0; may be repeated",
        )
    does = "print the runs under a folder as one table, with mean and spread over seeds"
    _add_report_options(commands.add_parser("report", help=does, description=does))
    return parser, commands.choices


def _add_train_options(train: argparse.ArgumentParser) -> None:
    """They are those of a Hydra app."""
    add, add_mode = train.add_argument, train.add_mutually_exclusive_group().add_argument
    add("overrides", nargs="*", metavar="OVERRIDE", help="either GROUP=OPTION or KEY=VALUE")
    add("-cd", "--config-dir", type=Path, metavar="DIR", help="your own YAML files and modules")
    add("-cn", "--config-name", default="train", metavar="NAME", help="the main YAML file (train)")
    add_mode("-m", "--multirun", action="store_true", help="run a sweep of comma-separated values")
    add_mode("-c", "--cfg", choices=("job", "hydra", "all"), help="only print the config")
    topics = "all", "config", "defaults", "defaults-tree", "plugins", "searchpath"
    add_mode("-i", "--info", nargs="?", const="all", choices=topics, help="print what Hydra found")
    add("-p", "--package", metavar="KEY", help="with --cfg, print only this key")
    add("--resolve", action="store_true", help="with --cfg, print values in place of ${...}")
    add("-h", "--help", action="store_true", help="list the options and the keys")
    add("--hydra-help", action="store_true", help="list these flags, and Hydra's own options")


def _add_report_options(report: argparse.ArgumentParser) -> None:
    def add_list(flag: str, metavar: str, does: str) -> None:
        report.add_argument(flag, nargs="+", action=_Listed, metavar=metavar, help=does)

    report.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="a sweep or a run")
    add_list("--rows", "KEY", "the settings that make the rows, such as trainer loss")
    add_list("--cols", "KEY", "the settings that make the columns, such as task or trainer.C")
    report.add_argument(
        "--select",
        metavar="METRIC",
        help="the dev metric that picks all other settings (by default each run's own)",
    )
    add_list("--metrics", "METRIC", "the test metrics to show (by default all)")
    formats = "terminal", "markdown", "csv", "latex"
    report.add_argument(
        "--format",
        type=str.lower,
        choices=formats,
        default=formats[0],
        help="how the table is written (terminal)",
    )
    report.add_argument(
        "--compare",
        nargs=2,
        metavar=("FIRST", "SECOND"),
        help="print the difference of two learners, with a paired bootstrap interval",
    )
    report.add_argument("--plot", type=Path, metavar="PICTURE", help="draw the test figures")
    report.add_argument(
        "--curves", type=Path, metavar="PICTURE", help="draw the objective against time"
    )


class _Listed(argparse.Action):
    """Takes `a b` and `a,b` alike."""

    def __call__(self, parser: Any, options: Any, values: Any, flag: str | None = None) -> None:
        items = [*(getattr(options, self.dest) or ()), *",".join(values).split(",")]
        setattr(options, self.dest, list(dict.fromkeys(filter(None, items))))
