"""`lclr report` on folders that are written here, so that the right answer is known."""

import csv
import io
import json
import os
from itertools import count
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import yaml
from markdown_it import MarkdownIt
from scipy import stats

from lclr_torch.app.cli import main
from lclr_torch.reporting.sweeps.bootstrap import paired_interval

pytestmark = pytest.mark.usefixtures("scratch")
ITEMS = 100
_numbers = count()


@pytest.fixture
def job(scratch):
    def write(
        trainer, *, dev=0.5, test=0.5, seed=0, C=1, data="msrp", rows="x", ending=None, **more
    ):
        """The first `test` share of the test items is right. `more` goes into the metrics."""
        (folder := scratch / "sweep" / str(number := next(_numbers))).mkdir(parents=True)
        config = {
            "data": {"name": data, "seed": 0},
            "trainer": {"name": trainer, "C": C, "two_stage_C": C},
            "seed": seed,
        }
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        os.utime(folder / "config.yaml", (number, number))
        files = {"status.json": [{"status": ending, "cause": "because"}]}
        if ending is None:
            said = (np.arange(ITEMS) < round(test * ITEMS)).tolist()
            figures = {"dev": {"accuracy": dev, "f1": 1 - dev}, "test": {"accuracy": test}}
            files = {
                "model.json": [{}],
                "metrics.json": [figures | {"dev_metric": "accuracy", "best_epoch": 1} | more],
                "provenance.json": [{"data": {"test": {"sha256": rows + data}}}],
                "predictions.jsonl": [{"prediction": yes, "gold": True} for yes in said],
                "history.jsonl": [{"seconds": k, "objective": 9 - k} for k in range(3)],
            }
        for name, lines in files.items():
            (folder / name).write_text("\n".join(map(json.dumps, lines)))
        return folder

    return write


@pytest.fixture
def report(capsys):
    def call(*arguments, code=0):
        assert main(["report", "sweep", *arguments]) == code
        captured = capsys.readouterr()
        return captured.err if code else captured.out

    return call


def records(report, *arguments):
    return list(csv.DictReader(io.StringIO(report("--format", "csv", *arguments))))


def test_each_learner_gets_the_settings_of_its_best_mean_on_dev(job, report):
    for seed in range(3):
        job("two_stage", C=1, seed=seed, dev=0.7, test=0.60 + seed / 100)
        job("two_stage", C=10, seed=seed, dev=0.5 + 0.3 * (seed == 0), test=0.9)
        job("alternating", C=1, seed=seed, dev=0.6, test=0.9)
        job("alternating", C=10, seed=seed, dev=0.7, test=0.70 + seed / 50)
    baseline, learner = records(report)
    assert (baseline["picked"], learner["picked"]) == ("trainer.C=1", "trainer.C=10")
    assert [float(learner[key]) for key in ("mean", "std", "seeds")] == pytest.approx(
        [0.72, 0.02, 3]
    )
    assert "| two_stage | 61.0 ± 1.0 |" in report("--format", "markdown")
    assert r"alternating & 72.0 $\pm$ 2.0 \\" in report("--format", "latex")
    assert [record["mean"] for record in records(report, "--select", "f1")] == ["0.9", "0.9"]
    assert len(records(report, "--rows", "trainer", "--cols", "trainer.C")) == 4


def test_the_baseline_of_the_picked_runs_is_shown(job, report, scratch):
    for seed in range(2):
        shared = {"seed": seed, "learner": "LCLR"}
        job("alternating", dev=0.9, test=0.8, two_stage={"accuracy": 0.6 + seed / 10}, **shared)
        job("alternating", C=10, two_stage={"accuracy": 0.1}, **shared)
        job("subgradient", two_stage=None, **shared)
    assert report().split()[:3] == ["trainer", "accuracy", "two-stage"]
    table = report("--format", "markdown")
    assert "| alternating | 80.0 ± 0.0 | 65.0 ± 7.1 |" in table
    assert "| subgradient | 50.0 ± 0.0 | – |" in table
    assert r"& 65.0 $\pm$ 7.1 \\" in report("--format", "latex")
    with_baseline, without = (record["two_stage_mean"] for record in records(report))
    assert (float(with_baseline), without) == (pytest.approx(0.65), "")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        report("--plot", "plot.svg")
    key = {"LCLR", "two-stage baseline", "one seed", "mean ± standard deviation"}
    assert key < set(ElementTree.parse(scratch / "plot.svg").getroot().itertext())


def test_a_baseline_that_has_a_row_gets_no_column(job, report):
    for trainer, data in ("two_stage", "msrp"), ("alternating", "msrp"), ("alternating", "rte3"):
        job(trainer, data=data, two_stage={"accuracy": 0.4})
    headings = "| trainer | msrp: accuracy | rte3: accuracy | rte3: two-stage |"
    assert report("--format", "markdown").startswith(headings)


def test_settings_are_compared_by_one_dev_metric(job, report):
    job("alternating", C=1, dev=0.6)
    job("alternating", C=2, dev=0.7, dev_metric="f1")
    assert records(report)[0]["picked"] == "trainer.C=2"


def test_learners_and_data_are_never_picked_among(job, report):
    job("two_stage", dev=0.9)
    job("alternating")
    job("alternating", data="rte3")
    job("alternating", data="rte3", rows="edited")
    assert [record["picked"] for record in records(report, "--rows", "trainer.C")] == [""] * 4


def test_jobs_that_did_not_finish_are_shown(job, report):
    job("alternating", seed=0)
    failed = job("alternating", seed=1, ending="failed")
    job("indirect", ending="unsupported")
    job("shortcut", ending="unfinished")
    (job("subgradient") / "metrics.json").write_text("{")
    table = report("--format", "markdown")
    for entry in ("50.0 (1 failed)", "unsupported", "unfinished", "failed"):
        assert f"| {entry} |" in table
    assert f"sweep/{failed.name}: failed: because" in table
    assert "damaged" in table
    assert [record["failed"] for record in records(report)] == ["1", "0", "0", "1"]


def test_a_repeat_counts_once_and_a_lucky_lone_seed_does_not_win(job, report):
    job("alternating", seed=0, test=0.1)
    job("alternating", seed=0, test=0.5)
    job("alternating", seed=1, test=0.7)
    job("alternating", seed=0, C=10, dev=1, test=1)
    text = report()
    assert "60.0 ± 14.1" in text
    assert "a newer run repeats it" in text
    assert "fewer than 2 seeds" in text


def test_the_interval_is_paired(job, report):
    """The second learner is right on ten more items, so the difference is binomial."""
    job("two_stage", test=0.5)
    job("alternating", test=0.6)
    [found] = records(report, "--compare", "two_stage", "trainer=alternating")
    expected = [0.1, *(stats.binom.ppf([0.025, 0.975], ITEMS, 0.1) / ITEMS)]
    assert [float(found[k]) for k in ("difference", "low", "high")] == pytest.approx(
        expected, abs=0.0101
    )


def test_a_comparison_shows_the_spread_that_its_interval_leaves_out(job, report):
    for seed, test in enumerate([0.2, 0.5, 0.8]):
        job("two_stage", test=test, seed=seed)
        job("alternating", test=0.9, seed=seed)
    assert "50.0 ± 30.0" in report("--compare", "two_stage", "alternating")


@pytest.mark.slow
def test_the_interval_over_several_test_sets_is_near_the_normal_one():
    right = np.random.default_rng(0).random((3, 2, 2, 400)) < [[[0.7]], [[0.8]]]
    gains = right[:, 1].mean(axis=1) - right[:, 0].mean(axis=1)
    normal = stats.norm.interval(0.95, gains.mean(), gains.std() / np.sqrt(gains.size))
    statistics = np.stack([right, np.ones_like(right)], axis=-1)
    assert paired_interval(statistics) == pytest.approx(normal, abs=0.002)


def test_learners_are_compared_within_each_column(job, report):
    for data, test in (("msrp", 0.6), ("rte3", 0.3), ("paws", 0.5)):
        job("alternating", data=data, test=test)
        job("two_stage", data=data, ending="failed" if data == "paws" else None)
    found = records(report, "--compare", "two_stage", "alternating")
    gains = {record["where"]: float(record["difference"]) for record in found}
    assert gains == pytest.approx({"msrp": 0.1, "rte3": -0.2})


@pytest.mark.parametrize("other", [{"data": "rte3"}, {"rows": "edited"}])
def test_learners_with_different_test_sets_are_not_compared(job, report, other):
    job("two_stage")
    job("alternating", **other)
    assert "test sets differ" in report("--compare", "two_stage", "alternating", code=1)


def test_a_metric_that_the_predictions_do_not_give_has_no_interval(job, report):
    job("two_stage")
    job("alternating", test=0.555)
    assert "accuracy cannot be taken apart" in report("--compare", "two_stage", "alternating")


@pytest.mark.parametrize("text", ["=SUM(A1)|<script>$\\x$_[b]*&%#", "[red]a_b_ `c` ~~d~~ \x1b[0m"])
def test_text_stays_text(job, report, scratch, text):
    job(text)
    shown = text.replace("\x1b", r"\x1b")
    assert shown in report()
    html = MarkdownIt("gfm-like", {"linkify": False}).render(report("--format", "markdown"))
    assert ElementTree.fromstring(f"<p>{html}</p>").findtext(".//td") == shown
    assert records(report)[0]["trainer"] == "'" * text.startswith("=") + shown
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        report("--plot", "plot.svg", "--curves", "curves.svg")
    for picture in ("plot.svg", "curves.svg"):
        assert shown in list(ElementTree.parse(scratch / picture).getroot().itertext())


def test_latex_specials_are_escaped(job, report):
    job("[a]_$b$&c%\\d")
    assert r"{[}a{]}\_\$b\$\&c\%\textbackslash{}d & 50.0 \\" in report("--format", "latex")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "no run under nowhere"),
        ("--rows trainer.c", "no setting 'trainer.c'; those that vary are: trainer.C"),
        ("--rows trainer --cols trainer", "both"),
        ("--select trainer.C", "--select takes a dev metric"),
        ("--metrics mrr", "no metric 'mrr'"),
        ("--compare alternating shortcut", "no finished run is labelled 'shortcut'"),
        ("--compare alternating alternating", "name the same runs"),
        ("--plot table.doc", "cannot write table.doc"),
    ],
)
def test_a_mistake_is_named(job, report, arguments, message):
    job("alternating", C=1)
    job("alternating", C=2)
    assert message in report(*arguments.split(), code=1)


def test_where_names_were_ranked_the_item_is_the_name(job, report):
    """Each of two names has fifty rows, so the interval spans what one name can change."""
    for trainer, ranks in ("two_stage", [2, 1]), ("alternating", [1, 1]):
        folder = job(trainer, test=ranks.count(1) / 2)
        rows = [{"tokens_a": [name], "rank": rank} for name, rank in zip("xy", ranks, strict=True)]
        (folder / "predictions.jsonl").write_text("\n".join(map(json.dumps, rows * 50)))
    [found] = records(report, "--compare", "two_stage", "alternating")
    assert [float(found[key]) for key in ("difference", "low", "high")] == [0.5, 0, 1]
