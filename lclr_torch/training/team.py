"""The processes that train one model together under `torchrun`. One alone is a team too."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed, nn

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
        summed = torch.tensor(value, dtype=torch.float64)
        if self.size > 1:
            distributed.all_reduce(summed)
        return summed.item()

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

    def synchronised(self, model: nn.Module) -> nn.Module:
        """The model, with a backward pass that averages the ranks' gradients."""
        if self.size == 1:
            return model
        return nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)

    def placed(self, device: torch.device) -> torch.device:
        """Each rank takes its own GPU."""
        if self.size > 1 and device.type == "cuda" and device.index is None:
            return torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        return device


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
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
    try:
        yield
    finally:
        distributed.destroy_process_group()
