"""How TensorBoard tells the jobs of a sweep apart."""

from pathlib import Path

import pytest
from tensorboard.plugins.hparams import api_pb2, metadata

import lclr_torch as lclr
from lclr_torch.app.swept import folder_name
from tests.app.test_resume import killed
from tests.reporting.test_reporting import events
from tests.samples import QUICK

SEEDS = """# @package _global_
hydra: {sweeper: {params: {seed: "range(1,2)"}}}
"""


def tensorboard_runs(folder):
    return sorted({file.parent.relative_to(folder).as_posix() for file in folder.rglob("events.*")})


@pytest.mark.slow
def test_a_sweeps_runs_are_named_by_what_differs(scratch, command):
    sweep = ["train", "-m", "--config-dir=.", *QUICK, "task.negatives=2", "hydra.sweep.dir=sweep"]
    sweep += ["trainer/optimizer=sgd", "experiment=seeds"]
    (scratch / "experiment").mkdir()
    (scratch / "experiment/seeds.yaml").write_text(SEEDS)
    assert command(*sweep, "trainer.batch_size=null,8").returncode == 0
    names = ["0/seed=1,trainer.batch_size=null", "1/seed=1,trainer.batch_size=8"]
    assert tensorboard_runs(scratch / "sweep") == names
    for name in names:
        content = events(scratch / "sweep" / name).PluginTagToContent("hparams")
        columns = metadata.parse_experiment_plugin_data(content[metadata.EXPERIMENT_TAG])
        assert {info.name: info.type for info in columns.hparam_infos if info.differs} == {
            "seed": api_pb2.DATA_TYPE_FLOAT64,
            "trainer.batch_size": api_pb2.DATA_TYPE_STRING,
        }

    lclr.train([*QUICK, "trainer=two_stage", "hydra.run.dir=sweep/1", "overwrite=true"])
    assert tensorboard_runs(scratch / "sweep") == [names[0], "1"]
    assert not (scratch / "sweep" / names[1]).exists()


@pytest.mark.slow
def test_a_job_that_resumes_alone_stays_the_same_run(scratch):
    killed([*QUICK, "trainer.epochs=2", "task.negatives=2", "hydra.run.dir=job"], 1)
    (named := scratch / "job/seed=0").mkdir()
    for file in list((scratch / "job").glob("events.*")):
        file.rename(named / file.name)
    lclr.train(["resume=job"])
    assert tensorboard_runs(scratch / "job") == ["seed=0"]


@pytest.mark.parametrize(
    "value", ["../../up", "C:\\a|b?*<>.", "é 数据/ש.tsv", "𠀀" * 300, "", "..", "\udcff\0", 1e-5]
)
def test_any_value_gives_the_name_of_one_folder(tmp_path, value):
    name = folder_name({f"key{k}": value for k in range(9)})
    (tmp_path / name).mkdir()
    assert [path.name for path in tmp_path.glob("*=*")] == [name] == [*Path(name).parts]
    assert not set(name) & set('\\/:*?"<>| ')
    assert not name.endswith(".")


def test_a_long_path_is_named_by_its_end():
    assert folder_name({"data.train": "/long" * 40 + "/données.tsv"}).endswith("_données.tsv")
