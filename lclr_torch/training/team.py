"""The processes that train one model together under `torchrun`. One alone is a team too."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from lclr_torch.errors import LCLRError

Value = TypeVar("Value")
_LONGEST_WAIT = timedelta(days=1)  # the others wait while rank 0 scores the dev data


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only this rank reports and writes."""
        return self.rank == 0

    def total(self, value: float) -> float:
        return sum(self._of_all(float(value)))

    def gathered(self, value: Value) -> list[Value]:
        """Each rank's value, on the leader. The others get none."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.gather_object(value, values if self.leads else None)
        return values if self.leads else []

    def agreed(self, value: Value) -> Value:
        """The leader's value."""
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def decided(self, decide: Callable[[], Value]) -> Value:
        """Call `decide` on the leader alone. Every rank gets its result, or its refusal."""
        outcome: Any = None
        try:
            outcome = decide() if self.leads else None
        except LCLRError as error:
            self.agreed(error)
            raise
        if isinstance(outcome := self.agreed(outcome), LCLRError):
            raise outcome
        return outcome

    def synchronised(self, model: nn.Module) -> nn.Module:
        """The model, with a backward pass that averages the ranks' gradients."""
        if self.size == 1:
            return model
        group = self._group_for(next(model.parameters()).device)
        return DistributedDataParallel(model, broadcast_buffers=False, process_group=group)

    def placed(self, device: torch.device) -> torch.device:
        """Each rank takes its own GPU. If there are too few, ranks share them."""
        if self.size == 1 or device.type != "cuda" or not torch.cuda.is_available():
            return device
        if device.index is None:
            local_rank = int(os.environ.get("LOCAL_RANK", self.rank))
            device = torch.device("cuda", local_rank % torch.cuda.device_count())
        torch.cuda.set_device(device)
        return device

    def _of_all(self, value: Value) -> list[Value]:
        """As objects, which every backend carries: the caller may have set up NCCL alone."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def _group_for(self, device: torch.device) -> Any:
        """NCCL if it is installed and each rank has a GPU to itself, as it demands."""
        if device.type != "cuda" or not distributed.is_nccl_available():
            return None
        gpus = self._of_all(str(torch.cuda.get_device_properties(device).uuid))
        if len(set(gpus)) < self.size:
            return None
        return distributed.new_group(backend="nccl", timeout=_LONGEST_WAIT)


ALONE = Team()


def launched_as() -> Team:
    """The team that `torchrun` has put this process in."""
    if "MASTER_ADDR" not in os.environ:
        return ALONE
    return Team(int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1)))


@contextmanager
def assembled(team: Team) -> Iterator[None]:
    if team.size == 1 or distributed.is_initialized():
        yield
        return
    distributed.init_process_group("gloo", timeout=_LONGEST_WAIT)
    try:
        yield
    finally:
        distributed.destroy_process_group()
