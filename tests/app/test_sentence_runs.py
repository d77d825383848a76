import json
import sys

import pytest

import lclr_torch as lclr
from tests.samples import lclr_command, sentence_rows, write_pairs

pytestmark = pytest.mark.slow
ROWS = sentence_rows(120)
CHAIN = ["task=paraphrase", "task.graph=chain", "trainer.epochs=2"]
PAIRS = [row[:2] for row in ROWS[:5]]
RULE = """
def first_words_match(h, pair):
    return [h["match"][0, 0] == 1]
"""


@pytest.mark.resources
@pytest.mark.parametrize("task", ["paraphrase", "rte"])
def test_edges_tell_who_did_what_and_the_run_reloads(task, scratch):
    job = [f"task={task}", "task.contrasts=false"]  # so there are no features of roles
    run = lclr.train([*job, "trainer.epochs=3", "trainer.C=10"], data=ROWS)
    assert run.metrics["test"]["accuracy"] > 0.9
    assert run.metrics["solves"]["unproven"] == 0
    assert not run.weights().duplicated(["block", "feature"]).any()
    loaded = lclr.load(run.folder)
    assert loaded.predict(PAIRS) == run.predict(PAIRS)
    explanation = loaded.explain("Anna met Boris in Oslo.", "In Oslo, Anna met Boris.")
    assert "met→Anna ↔ met→Anna" in explanation.table.index
    assert explanation.table.to_numpy().sum() == pytest.approx(explanation.score, abs=1e-4)


@pytest.mark.parametrize("penalty", ["0.2", "learned"])
def test_a_soft_rule_is_saved_and_explained(penalty, scratch):
    rule = f"task.constraints=[{{rule:max_deletions,most:0,penalty:{penalty}}}]"
    run = lclr.train([*CHAIN, rule], data=ROWS)
    explanation = lclr.load(run.folder).explain("one two three", "one")
    assert explanation.score == run.explain("one two three", "one").score
    assert explanation.table.to_numpy().sum() == pytest.approx(explanation.score, abs=1e-4)
    if penalty != "learned":
        assert explanation.table.loc["waive max_deletions"].sum() == pytest.approx(-0.2)


def test_pairs_with_no_structure_stop_the_run_or_are_counted(scratch):
    rule, long = "task.constraints=[max_deletions]", ("word " * 20, "word", True)
    data = {"train": [*ROWS, long], "dev": ROWS[:9], "test": [long, *ROWS[:3]]}
    with pytest.raises(lclr.InfeasibleError, match="line 121"):
        lclr.train([*CHAIN, rule], data=data)
    run = lclr.train([*CHAIN, rule, "task.on_infeasible=negative"], data=data)
    assert run.metrics["infeasible"] == {"train": 1, "dev": 0, "test": 1}
    [record] = run.predict([long[:2]])
    assert (record["score"], record["prediction"], record["alignment"]) == (None, False, [])
    assert "no structure" in repr(run.explain(*long[:2]))


def test_a_users_rule_binds_everywhere_and_is_never_imported_unasked(scratch, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (scratch / "my_rules.py").write_text(RULE)
    name = "my_rules.first_words_match"
    run = lclr.train([*CHAIN, f"task.constraints=[{name}]"], data=ROWS)
    assert all([0, 0] in record["alignment"] for record in run.predict(PAIRS))
    assert run.two_stage(run.task.encode(PAIRS)).h["match"][:, 0, 0].all()

    rule = sys.modules.pop("my_rules").first_words_match
    with pytest.raises(lclr.LCLRError, match=f"--allow {name}"):
        lclr.load(run.folder)
    assert lclr.load(run.folder, allow=[rule]).predict(PAIRS) == run.predict(PAIRS)
    assert "my_rules" not in sys.modules
    file = write_pairs(scratch / "pairs.tsv", PAIRS)
    lines = lclr_command("predict", run.folder, file, "--allow", name).stdout.splitlines()
    assert list(map(json.loads, lines)) == run.predict(PAIRS)


def test_entailment_asks_what_numeric_labels_mean(scratch):
    file = write_pairs(scratch / "glue.tsv", [(a, b, int(not label)) for a, b, label in ROWS])
    overrides = ["task=rte", *CHAIN[1:], "data=files", f"data.train={file}"]
    with pytest.raises(lclr.LCLRError, match=r"glue\.tsv, line 1.*data\.positive_label"):
        lclr.train(overrides)
    run = lclr.train([*overrides, "data.positive_label=0"])
    assert [record["gold"] for record in lclr.load(run.folder).predict(file)[:2]] == [True, False]


@pytest.mark.corpora
@pytest.mark.resources
def test_one_sweep_trains_three_tasks_on_highs(scratch, command):
    sizes = ["data.train_size=12", "data.dev_size=4", "data.test_size=4", "trainer.epochs=1"]
    sweep = ["-m", "task=transliteration,paraphrase,rte", "solver=highs", "hydra.sweep.dir=out"]
    assert command("train", *sweep, *sizes).returncode == 0
    runs = [lclr.load(scratch / "out" / str(job)) for job in range(3)]
    assert len({type(run.task) for run in runs}) == 3
    assert all(run.metrics["solves"]["lp"] > run.metrics["solves"]["kernel"] == 0 for run in runs)
