"""The processes that train one model together under `torchrun`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from typing import Any, TypeVar

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from lclr_torch.errors import LCLRError
from lclr_torch.support import torchrun

Value = TypeVar("Value")
_LONGEST_WAIT = timedelta(days=1)  # the others wait while rank 0 scores the dev data


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place in the group. A process that runs alone is a group of one."""

    rank: int = 0
    size: int = 1

    @property
    def is_rank_zero(self) -> bool:
        """Only this rank reports and writes."""
        return self.rank == 0

    def all_sum(self, value: float) -> float:
        return sum(self.all_gather(float(value)))

    def gather(self, value: Value) -> list[Value]:
        """Each rank's value, on rank 0. The others get none."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.gather_object(value, values if self.is_rank_zero else None)
        return values if self.is_rank_zero else []

    def broadcast(self, value: Value) -> Value:
        """Rank 0's value."""
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def on_rank_zero(self, function: Callable[[], Value]) -> Value:
        """Call `function` on rank 0 alone. Every rank gets its result, or its `LCLRError`."""
        outcome: Any = None
        try:
            outcome = function() if self.is_rank_zero else None
        except LCLRError as error:
            self.broadcast(error)
            raise
        if isinstance(outcome := self.broadcast(outcome), LCLRError):
            raise outcome
        return outcome

    def data_parallel(self, model: nn.Module) -> nn.Module:
        """The model, with a backward pass that averages the ranks' gradients."""
        if self.size == 1:
            return model
        group = self._group_for(next(model.parameters()).device)
        # Looking for weights that got no gradient costs a second exchange.
        may_skip = sum(weights.requires_grad for weights in model.parameters()) > 1
        return DistributedDataParallel(
            model, broadcast_buffers=False, process_group=group, find_unused_parameters=may_skip
        )

    def own_device(self, device: torch.device) -> torch.device:
        """Each rank takes its own GPU. If there are too few, ranks share them."""
        if self.size == 1 or device.type != "cuda" or not torch.cuda.is_available():
            return device
        if device.index is None:
            local_rank = int(os.environ.get("LOCAL_RANK", self.rank))
            device = torch.device("cuda", local_rank % torch.cuda.device_count())
        torch.cuda.set_device(device)
        return device

    def all_gather(self, value: Value) -> list[Value]:
        """Each rank's value. They go as objects, which even a caller's NCCL group carries."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def _group_for(self, device: torch.device) -> Any:
        """NCCL if it is installed and each rank has a GPU to itself, as it demands."""
        if device.type != "cuda" or not distributed.is_nccl_available():
            return None
        gpus = self.all_gather(str(torch.cuda.get_device_properties(device).uuid))
        if len(set(gpus)) < self.size:
            return None
        return distributed.new_group(backend="nccl", timeout=_LONGEST_WAIT)


SINGLE_PROCESS = ProcessGroup()


@contextmanager
def process_group() -> Iterator[ProcessGroup]:
    """Join the group that `torchrun` has put this process in, unless the caller already has."""
    group = ProcessGroup(*torchrun.rank_and_size())
    if group.size == 1 or distributed.is_initialized():
        yield group
        return
    # The group's threads run until it is freed, and can abort a process that exits before then.
    # Imported any later, this module would hold the group for good, in its default arguments.
    import_module("torch.distributed.nn")
    distributed.init_process_group("gloo", timeout=_LONGEST_WAIT)
    try:
        yield group
    finally:
        distributed.destroy_process_group()


def device_named(name: str, group: ProcessGroup = SINGLE_PROCESS) -> torch.device:
    try:
        device = group.own_device(torch.device(name))
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise LCLRError(f"cannot use device={name}: {str(error).splitlines()[0]}") from error
    return device
