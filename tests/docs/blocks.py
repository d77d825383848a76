"""Runs the code blocks of a page in the working folder, as docs/method/architecture.md says.

python tests/docs/blocks.py PAGE [--small]

With `--small`, training gets a few rows and one epoch, and `lclr` runs in this process, which saves
the seconds that each command would spend on its imports.
"""

import io
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
FEW_ROWS = ["data.train_size=40", "data.dev_size=12", "data.test_size=12"]
FEW_ALIGNMENTS = ["alignments.dev_size=5", "alignments.test_size=5"]
NUMBER = r"[-+]?\d+(?:\.\d*)?(?:e[-+]?\d+)?"
TRAINED = "<!-- trained -->\n"  # before output whose numbers can differ on another machine
POINTS, SHARE = 5, 0.25  # by which a percentage, and any other such number, may differ


class Block(NamedTuple):
    language: str
    title: str
    code: str
    is_trained: bool


def blocks_of(page):
    text = page.read_text("utf-8")
    found = re.findall(rf'(?ms)^({TRAINED})?```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', text)
    assert 2 * len(found) == text.count("```"), f"{page} has a block that would not be run"
    blocks = [Block(*block, is_trained=bool(mark)) for mark, *block in found]
    return [block for block in blocks if block.language != "math"]


def run_page(page, *, small):
    namespace, printed = {"__name__": "page"}, ""
    sys.path[0] = ""  # as in a notebook, modules are looked for in the working folder
    for language, title, code, is_trained in blocks_of(page):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(code, "utf-8")
        elif language == "text":
            fits = is_shown_by(code, printed, is_trained=is_trained)
            assert fits, f"the page shows\n{code}but this came:\n{printed}"
        else:
            with redirect_stdout(io.StringIO()) as output:
                run_code(language, code, namespace, small=small)
            print(printed := output.getvalue())


def run_code(language, code, namespace, *, small):
    if language == "python":
        exec(compile(code, "the page", "exec"), namespace)
        return
    assert language == "sh", f"a block of {language} needs a title"
    for line in code.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "make":
            make(*arguments)
        elif program == "lclr" and small and arguments != ["--help"]:
            small_lclr(arguments)
        else:
            shell(line)


def make(target):
    """In the present environment. A target that CI makes, as it does `test`, is left to CI."""
    if f"\nmake {target}\n" not in (ROOT / ".ci/run").read_text():
        given = f"--file={ROOT}/Makefile", "--old-file=.venv/installed"
        shell(shlex.join(["make", *given, f"BIN={Path(sys.executable).parent}", target]))


def small_lclr(arguments):
    from lclr_torch.app.cli import main

    if arguments[0] == "train":
        arguments = shortened(arguments)
    assert main(arguments) == 0, arguments


def shorten_training_in_python():
    """Of the corpora only, since a page that makes its own rows shows what they teach."""
    import lclr_torch as lclr

    train = lclr.train
    lclr.train = lambda job, **own: train(job if own else shortened(job), **own)


def shortened(job):
    if any(each.startswith("resume=") for each in job):
        return job
    has_own_rows = any(each.endswith("=files") for each in job)
    has_gold = any(each.startswith("alignments=") for each in job)
    sizes = [*FEW_ROWS, *FEW_ALIGNMENTS] if has_gold else FEW_ROWS
    return [*job, "trainer.epochs=1", *([] if has_own_rows else sizes)]


def shell(line):
    print(subprocess.check_output(["bash", "-c", line], encoding="utf-8"), end="")


def is_shown_by(shown, printed, *, is_trained=False):
    """Whether the shown lines were printed in that order, apart from spaces."""
    lines = (" ".join(line.split()) for line in printed.splitlines())
    wanted = (" ".join(line.split()) for line in shown.splitlines() if line != "...")
    return all(any(_fits(each, line, is_trained) for line in lines) for each in wanted)


def _fits(shown, line, is_trained):
    pieces = shown.split("...")
    texts = (map(re.escape, re.split(NUMBER, piece)) for piece in pieces)
    found = re.fullmatch(".*?".join(f"({NUMBER})".join(text) for text in texts), line)
    numbers = [number for piece in pieces for number in re.findall(f"({NUMBER})(%?)", piece)]
    return found is not None and all(
        abs(float(printed) - float(number)) <= _tolerance(number, unit, is_trained)
        for (number, unit), printed in zip(numbers, found.groups(), strict=True)
    )


def _tolerance(number, unit, is_trained):
    """A number that is not trained may only have been rounded the other way."""
    if is_trained:
        return POINTS if unit == "%" else SHARE * max(abs(float(number)), 1)
    decimals = len(number.partition(".")[2])
    return 1.5 * 10**-decimals if decimals else 0


if __name__ == "__main__":
    if small := "--small" in sys.argv:
        shorten_training_in_python()
    run_page(Path(sys.argv[1]), small=small)
