"""From the config to how to train, refusing what cannot work together."""

from dataclasses import asdict

from hydra.utils import instantiate

from lclr_torch.app.schema import Config, NetworkConfig
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.losses import LOSSES
from lclr_torch.runs.fitting import Plan
from lclr_torch.runs.networks import Network, device_named, precision_named
from lclr_torch.solvers.kernels.partition import NO_SUM
from lclr_torch.tasks.sentences.task import SentenceTask
from lclr_torch.tasks.task import Task
from lclr_torch.training.fine_tuning import FineTuning
from lclr_torch.training.indirect import NO_GOLD
from lclr_torch.training.team import Team

_TITLES = {
    "shortcut": "shortcut",
    "indirect": "JLIS",
    "sum": "sum model",
    "classifier": "classifier",
}


def plan_of(config: Config, task: Task, team: Team) -> Plan:
    model, trainer = config.model, config.trainer
    known = isinstance(model, NetworkConfig) or model.name in ("linear", "sum")
    if config.loss["name"] not in LOSSES or not known:
        raise LCLRError("choose the loss and the model by group, as in loss=logistic model=linear")
    _check_learner(config, task, team)
    _check_model(config, task)
    learner, network = instantiate(trainer.learner, _convert_="all"), None
    if isinstance(model, NetworkConfig) and isinstance(task, SentenceTask):
        task.drop_features()
        options = asdict(model)
        del options["name"]
        learner = FineTuning(**vars(learner), head_speed=options.pop("head_speed"))
        network = Network(**options)
    return Plan(
        title=_TITLES.get(model.name) or _TITLES.get(trainer.name, "LCLR"),
        model=model.name,
        network=network,
        learner=learner,
        loss=config.loss["name"],
        two_stage_C=trainer.two_stage_C,
        batch_size=trainer.batch_size,
        usual_batch_size=config.tuned["batch_size"],
        seed=config.seed,
        device=device_named(config.device, team),
        precision=precision_named(config.precision),
        team=team,
    )


def _check_learner(config: Config, task: Task, team: Team) -> None:
    trainer, model = config.trainer.name, config.model.name
    if trainer == "subgradient":
        return
    if model != "linear":
        raise UnsupportedError(
            f"trainer={trainer} needs a score that is linear in the weights once a structure "
            f"is fixed, and that of model={model} is not; use trainer=subgradient"
        )
    if task.mines:
        raise UnsupportedError(f"trainer={trainer} keeps its negatives, and so cannot mine them")
    if team.size > 1 and trainer != "two_stage":
        raise UnsupportedError(f"trainer={trainer} runs in one process; use solver.workers")
    # Training would refuse this too, but only after parsing every text.
    if trainer == "indirect" and isinstance(task, SentenceTask) and config.alignments is None:
        raise UnsupportedError(NO_GOLD)


def _check_model(config: Config, task: Task) -> None:
    model, sentences = config.model.name, isinstance(task, SentenceTask)
    if not isinstance(config.model, NetworkConfig):
        if (config.device, config.precision) != ("cpu", "float32"):
            raise UnsupportedError(
                f"device and precision are an encoder's, and model={model} has none"
            )
        if model == "sum" and sentences:
            raise UnsupportedError(NO_SUM.format(f"the matchings of {type(task).__name__}"))
    elif not sentences:
        raise UnsupportedError(
            f"model={model} reads sentences; choose task=paraphrase, rte or answer_selection"
        )
    elif model == "classifier" and getattr(config.task, "constraints", None):
        raise UnsupportedError("model=classifier aligns nothing, so task.constraints cannot bind")
