import json
import signal
import subprocess
import sys
from unittest.mock import patch

import pytest

import lclr_torch as lclr
from lclr_torch.app.cli import main
from lclr_torch.learning.labels.yes_no import YesNo
from tests.samples import QUICK, TwoPeaks, lclr_command, two_peaks_rows, write_pairs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
PAIRS = [("Haifa", "חיפה", 1), ("Eilat", "אילת", 1), ("Haifa", "אילת", 0)]


def output(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    return capsys.readouterr().out


def test_predict_and_evaluate(run, scratch, capsys):
    path = write_pairs(scratch / "pairs.tsv", PAIRS)
    lines = output(capsys, "predict", run.folder, path).splitlines()
    assert list(map(json.loads, lines)) == run.predict(PAIRS)
    metrics = json.loads(output(capsys, "evaluate", run.folder, path))
    assert metrics == {"accuracy": 1, "mrr": 1, "pair_accuracy": 1, "f1": 1}


def test_rank(run, scratch, capsys):
    (scratch / "queries.txt").write_text("Eilat\nZurich\n")
    (scratch / "list.csv").write_text("id,name\n7,חיפה\n8,אילת\n", "utf-8")
    command = "rank", run.folder, "queries.txt", "list.csv", "--top", 1, "--threshold", 0
    found, absent = map(json.loads, output(capsys, *command).splitlines())
    assert [(m["candidate"], m["candidate_id"]) for m in found["matches"]] == [("אילת", "8")]
    assert absent == {"query": "Zurich", "matches": []}


def test_explain(run, scratch, capsys):
    assert "f ↔ פ" in output(capsys, "explain", run.folder, "Haifa", "חיפה", "--out", "why.png")
    assert (scratch / "why.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict . pairs.tsv", "not the folder of a finished run"),
        ("predict RUN nowhere.tsv", "nowhere.tsv"),
        ("explain RUN a b --out why.doc", "cannot write why.doc"),
        ("explain RUN a \u200f", "empty"),
    ],
)
def test_a_mistake_gives_one_line(run, capsys, arguments, message):
    assert main(arguments.replace("RUN", str(run.folder)).split()) == 1
    captured = capsys.readouterr()
    assert (captured.out, captured.err.count("\n")) == ("", 1)
    assert message in captured.err


def test_a_misspelt_key_gives_no_traceback(scratch):
    result = lclr_command("train", "trainer.epoch=3")
    assert result.returncode == 1
    assert "trainer.epoch" in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("--help", "loss: auto, gold, hinge"),
        ("--hydra-help", "--config-dir"),
        ("loss=logistic --cfg job trainer.epochs=7 --resolve -p trainer", "C: 100"),
        ("--info defaults", "trainer/subgradient"),
    ],
)
def test_a_flag_that_only_shows_something_writes_nothing(scratch, command, arguments, shown):
    result = command("train", *arguments.split(), "hydra.sweep.dir=sweep")
    assert shown in result.stdout + result.stderr
    assert not list(scratch.iterdir())


def test_a_job_that_fails_gives_one_line(command):
    result = command("train", "data=files", "data.train=missing.tsv")
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "missing.tsv" in line


def test_a_sweep_finishes_its_good_job_and_logs_why_the_others_failed(scratch, command):
    result = command("train", "-m", "data.language=xx,ru,yy", "hydra.sweep.dir=s (é)", *QUICK)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert "tensorboard --logdir 's (é)/1'" in result.stdout
    assert lclr.load("s (é)/1").metrics["test"]["accuracy"] > 0.7
    for job, language in ((0, "xx"), (2, "yy")):
        assert f"no language '{language}'" in (scratch / f"s (é)/{job}/train.log").read_text(
            "utf-8"
        )


def test_hydras_own_ways_to_ask_for_a_sweep_and_to_change_folder_work(scratch, command):
    write_pairs(scratch / "имена.tsv")
    write_pairs(scratch / "other.tsv")
    job = ["train", "data=files", "++data.train=имена.tsv,other.tsv", "trainer.epochs=1"]
    job += ["hydra.mode=MULTIRUN", "hydra.job.chdir=true"]
    result = command(*job, "hydra.sweep.dir=sweep")
    assert result.returncode == 0, result.stderr
    assert lclr.load("sweep/0").metrics == lclr.load("sweep/1").metrics
    assert command(*job, "resume=sweep").stderr.count("finished already") == 2


def test_ctrl_c_stops_training_without_a_traceback():
    command = [sys.executable, "-m", "lclr_torch", "train", "solver=highs"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "training" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        said = [line for line in process.stderr if not line.startswith("compiling")]
        assert said == ["lclr: interrupted\n"]
    assert process.returncode == 130


class Picky(TwoPeaks):
    def example(self, x):
        if x[0] == 9:
            raise lclr.LCLRError("no nines")
        return super().example(x)


def test_a_late_refusal_leaves_no_output(scratch, capsys):
    folder = lclr.train(["trainer.epochs=1"], task=Picky(), data=two_peaks_rows(40)).folder
    rows = [{"x": [first, 0, 0, 0, 0]} for first in [0] * 300 + [9]]
    (scratch / "x.json").write_text(json.dumps(rows))
    capsys.readouterr()
    assert main(["predict", str(folder), "x.json", "--allow", f"{__name__}.Picky"]) == 1
    captured = capsys.readouterr()
    assert (captured.out, captured.err) == ("", "lclr: error: no nines\n")


def test_a_failure_amid_the_output_says_how_many_rows_were_written(run, scratch, capsys):
    path = write_pairs(scratch / "pairs.tsv", PAIRS * 100)
    with patch.object(YesNo, "record", side_effect=[{}] * 256 + [lclr.LCLRError("broken")]):
        assert main(["predict", str(run.folder), str(path)]) == 1
    captured = capsys.readouterr()
    assert captured.out.count("\n") == 256
    assert "Only the first 256 rows were written" in captured.err


def test_predicting_imports_no_library_for_training_or_reports(run, scratch):
    code = "import sys, lclr_torch.app.cli as cli; print(cli.main(), *sys.modules, file=sys.stderr)"
    path = write_pairs(scratch / "pairs.tsv", PAIRS)
    command = [sys.executable, "-c", code, "predict", run.folder, path]
    status, *imported = subprocess.run(command, capture_output=True, text=True).stderr.split()
    assert status == "0"
    assert not set(imported) & {"hydra", "cvxpy", "pandas", "scipy.stats", "matplotlib"}
