"""From the config to how to train, refusing what cannot work together."""

from hydra.utils import instantiate

from lclr_torch.app.schema import Config
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.losses import LOSSES
from lclr_torch.runs.fitting import Plan
from lclr_torch.solvers.kernels.partition import NO_SUM
from lclr_torch.tasks.sentences.task import SentenceTask
from lclr_torch.tasks.task import Task
from lclr_torch.training.indirect import NO_GOLD

_MODELS = ("linear", "sum")
_TITLES = {"shortcut": "shortcut", "indirect": "JLIS", "sum": "sum model"}


def plan_of(config: Config, task: Task) -> Plan:
    model, trainer = config.model["name"], config.trainer
    if config.loss["name"] not in LOSSES or model not in _MODELS:
        raise LCLRError("choose the loss and the model by group, as in loss=logistic model=linear")
    if model != "linear" and trainer.name != "subgradient":
        raise UnsupportedError(
            f"trainer={trainer.name} needs a score that is linear in the weights once a structure "
            f"is fixed, and that of model={model} is not; use trainer=subgradient"
        )
    # Training would refuse these too, but only after parsing every text.
    if isinstance(task, SentenceTask):
        if model == "sum":
            raise UnsupportedError(NO_SUM.format(f"the matchings of {type(task).__name__}"))
        if trainer.name == "indirect" and config.alignments is None:
            raise UnsupportedError(NO_GOLD)
    return Plan(
        title=_TITLES.get(model) or _TITLES.get(trainer.name, "LCLR"),
        model=model,
        learner=instantiate(trainer.learner, _convert_="all"),
        loss=config.loss["name"],
        two_stage_C=trainer.two_stage_C,
        batch_size=trainer.batch_size,
        seed=config.seed,
    )
