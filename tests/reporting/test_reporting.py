import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lclr_torch.reporting.dashboard import Dashboard
from lclr_torch.reporting.events import Epoch


def events(folder):
    return EventAccumulator(str(folder), size_guidance={"images": 0}).Reload()


@pytest.mark.slow
def test_the_dashboard_shows_the_whole_run(run):
    logged = events(run.folder)
    objective = [event.value for event in logged.Scalars("train/objective")]
    assert objective[1:] == pytest.approx(run.metrics["objective"])
    assert {"train/loss", "dev/mrr", "solver/seconds", "solver/kernel"} < set(
        logged.Tags()["scalars"]
    )
    assert "weights/match" in logged.Tags()["histograms"]
    assert "_hparams_/session_start_info" in logged.PluginTagToContent("hparams")
    first, *_, last = logged.Images("alignments/1")
    assert (first.width, first.height) == (last.width, last.height)
    assert first.encoded_image_string != last.encoded_image_string


@pytest.mark.slow
def test_a_small_dev_set_tells_the_epochs_apart(run):
    assert run.metrics["dev_metric"] == "smooth_accuracy" not in run.metrics["test"]
    logged, kept = events(run.folder), run.metrics["best_epoch"]
    figures = [event.value for event in logged.Scalars("dev/smooth_accuracy")]
    assert len(set(figures)) == len(figures)
    ties = max(figures[1:]) - 0.1 / len(run.predictions["dev"])
    assert kept == max(k for k, figure in enumerate(figures) if ties <= figure < 1)
    assert logged.Images("alignments/1")[-1].step == kept


def test_logging_never_ends_a_run(tmp_path, caplog):
    dashboard = Dashboard(tmp_path, {"betas": [0.9, 0.99], "data": {"seed": np.int64(3)}}, {})
    dashboard.epoch(Epoch(1, 1.0, 2.0, 0.5, {}, {}, 0.0, {"match": np.full(3, np.nan)}, dict))
    dashboard.finish({"dev": {}, "test": {"accuracy": 0.5}, "two_stage": None, "dev_metric": ""})
    dashboard.close()
    assert [record.args[0] for record in caplog.records] == ["the weights of match"]
    assert events(tmp_path).Scalars("result/test_accuracy")[0].value == 0.5


@pytest.mark.parametrize(("kept", "steps"), [(2, [0, 1, 4, 2]), (4, [0, 1, 4]), (5, [0, 1, 4, 5])])
def test_the_last_pictures_are_of_the_kept_epoch(tmp_path, kept, steps):
    def pictures():
        return {"structures/1": np.zeros((2, 2, 3), np.uint8)}

    dashboard = Dashboard(tmp_path, {}, {})
    for number in range(6):
        dashboard.epoch(Epoch(number, 1.0, 2.0, 0.5, {}, {}, 0.0, {}, pictures))
    dashboard.kept(kept, pictures)
    dashboard.close()
    assert [image.step for image in events(tmp_path).Images("structures/1")] == steps
