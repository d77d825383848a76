"""A folder from someone else gets nothing imported, called or installed unasked."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import lclr_torch as lclr
from tests.app.test_resume import EAGER, SMALL, assert_same, killed
from tests.samples import TiedPeaks, sentence_rows, write_pairs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("theirs")]
SAVED = Path(__file__).parents[1] / "saved/format_2"


@pytest.fixture
def theirs(scratch, monkeypatch):
    """A module that can be imported, and installers that can be called. No test may do either."""
    (scratch / "theirs.py").write_text("def e(*args, **kwargs): return 0.1")
    monkeypatch.syspath_prepend(scratch)
    fetched = []

    def fetch(what, *_, **__):
        fetched.append(what)
        raise OSError("nothing can be reached")

    monkeypatch.setattr("lclr_torch.pairs.text.parser.Parser._download", lambda it: fetch(it.name))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fetch)
    yield fetched
    assert sys.modules.pop("theirs", None) is None
    assert not fetched


def edit(path, change):
    content = (json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_bytes())
    change(content)
    path.write_text(json.dumps(content))  # which is YAML too


@pytest.mark.parametrize(
    "override",
    [
        "labels=theirs.e",
        "tuned.loss=theirs.e",
        "++tuned={model:theirs.e}",
        "trainer.optimizer._target_=theirs",
        "+trainer.optimizer.x=[{_target_:theirs.e}]",
        "trainer.optimizer.lr='${oc.decode:\"{_target_:theirs.e}\"}'",
        "task={parser:theirs}",
        "task.parser=theirs",
        "task.encoder=theirs/encoder",
        "++model.encoder=theirs",
        "task.constraints=[theirs.e]",
        "task.constraints=[{rule:theirs.e}]",
        "task.constraints.0=theirs.e",
        "data.train=${oc.env:HOME}",
        "hydra.searchpath=[file://run]",
        "+hydra/callbacks=theirs",
        "+trainer@hydra.callbacks.x=subgradient",
        "experiment=../../run/theirs",
    ],
)
def test_no_override_that_can_name_code_is_taken_from_a_folder(override, scratch):
    (scratch / "run").mkdir()
    (scratch / "run/overrides.json").write_text(json.dumps([override]))
    with pytest.raises(lclr.LCLRError, match="none is run unasked"):
        lclr.train(["resume=run"])


def test_plain_settings_need_no_repeating(scratch):
    job = ["data=files", f"data.train={write_pairs(scratch / 'имена (1).v2.tsv')}"]
    job += ["labels=yes_no", "task.longest=[1,1]", "trainer.C=5e-1", "trainer/optimizer=adam"]
    job += ["+trainer.optimizer.betas=[0.8,0.9]", "data.encoding=utf-8", "trainer.epochs=2"]
    killed([*job, *EAGER], 1)
    assert_same(lclr.train(["resume=run"]), lclr.train(job))


@pytest.mark.parametrize(
    "tuned",
    [
        {"lr": {"_target_": "theirs.e"}},
        {"lr": [{"_target_": "theirs"}]},
        {"lr": "${oc.decode:'{_target_: theirs.e}'}"},
        {"longest": {"_target_": "theirs.e"}, "anchor": {"_target_": "theirs.e"}},
    ],
)
def test_no_default_that_can_name_code_is_taken_from_a_folder(tuned, scratch):
    killed([*SMALL, *EAGER], 1)

    def change(config):
        config["tuned"] |= tuned
        config["trainer"]["optimizer"]["lr"] = config["tuned"]["lr"]

    edit(scratch / "run/config.yaml", change)
    with pytest.raises(lclr.LCLRError, match="none is run unasked"):
        lclr.train(["resume=run"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": {"name": "zero_scorer", "arguments": [[0], {}]}}, "is not built in"),
        ({"model": {"name": "theirs.e", "arguments": [[], {}]}}, "never imported unasked"),
        ({"labels": {"name": "theirs.e", "arguments": [[], {}]}}, "never imported unasked"),
        ({"model": {"name": "theirs.run", "arguments": [["true"], {}]}}, "subclass of ModelSpec"),
    ],
)
def test_a_manifest_cannot_name_other_code(change, message):
    folder = shutil.copytree(SAVED / "tied_two_stage", Path("run"))
    edit(folder / "model.json", lambda manifest: manifest.update(change))
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.load(folder, task=TiedPeaks(), allow=[subprocess.run])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reader": "theirs.e"}, "is not built in"),
        ({"reader": "Run"}, "is not built in"),
        ({"two_stage": {"is_model": False, "solver": {"solver": "theirs.e"}}}, "solver must be"),
    ],
)
def test_a_manifests_reader_and_two_stage_are_never_imported(change, message):
    folder = shutil.copytree(SAVED.with_name("format_3") / "tied_two_stage", Path("run"))
    edit(folder / "model.json", lambda manifest: manifest.update(change))
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.load(folder, task=TiedPeaks(), allow=["theirs.e"])


def naming(saved, group, settings):
    folder = shutil.copytree(SAVED / saved, Path("run"))

    def change(manifest):
        state = manifest["task_state"]
        state[group] |= settings
        state["versions"] = {"parser": "", "encoder": ""}

    edit(folder / "model.json", change)
    return folder


@pytest.mark.parametrize(
    ("saved", "group", "settings"),
    [
        ("anchored", "annotator", {"graph": "tree", "parser": "xx_theirs"}),
        ("anchored", "annotator", {"encoder": "theirs/encoder"}),
        ("word_alignment", "options", {"encoder": "theirs/encoder"}),
    ],
)
def test_a_resource_that_a_run_names_is_fetched_only_if_allowed(saved, group, settings, theirs):
    folder, name = naming(saved, group, settings), [*settings.values()][-1]
    with pytest.raises(lclr.LCLRError, match=f"--allow {name}"):
        lclr.load(folder).predict(sentence_rows(2))
    assert not theirs
    with pytest.raises((lclr.LCLRError, OSError), match="nothing can be reached"):
        lclr.load(folder, allow=[name]).predict(sentence_rows(2))
    assert theirs.pop() == name


@pytest.mark.parametrize("name", ["run/pipeline", "en_core_web_sm"])
def test_a_pipeline_in_a_folder_is_run_only_if_allowed(name):
    folder = naming("anchored", "annotator", {"graph": "tree", "parser": name})
    Path(name).mkdir()
    with pytest.raises(lclr.LCLRError, match=f"--allow {name}"):
        lclr.load(folder)
    assert lclr.load(folder, allow=[name]).metrics


@pytest.mark.parametrize("saved", ["transformer", "word_alignment"])
def test_an_encoders_config_names_no_kernel_to_fetch(saved, encoder):
    folder = shutil.copytree(SAVED / saved, Path("run"))
    shutil.copytree(encoder, "tiny")
    for config in Path().rglob("config.json"):
        edit(config, lambda keys: keys.update(attn_implementation="theirs/kernel"))
    expected = json.loads((folder / "expected.json").read_bytes())
    [record] = lclr.load(folder).predict(expected["inputs"][:1])
    assert record["score"] == pytest.approx(expected["predictions"][0]["score"], abs=1e-3)


@pytest.mark.parametrize("name", [".config.yaml.partial", "train.log", "encoder"])
def test_a_link_in_a_folder_leads_no_write_out_of_it(name, scratch):
    killed([*SMALL, *EAGER], 1)
    (mine := scratch / "mine.txt").write_text("mine")
    (scratch / "run" / name).symlink_to(mine)
    if name.endswith("partial"):
        lclr.train(["resume=run"])
    else:
        with pytest.raises(lclr.LCLRError, match="no job wrote"):
            lclr.train(["resume=run"])
    assert mine.read_text() == "mine"
