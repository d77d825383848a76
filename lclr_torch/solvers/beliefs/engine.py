"""The engine of last resort for sums, which estimates them if the user allows it."""

import numpy as np

from lclr_torch.diagrams.cache import key_of, memory
from lclr_torch.errors import UnsupportedError
from lclr_torch.solvers.beliefs.groups import groups_of
from lclr_torch.solvers.beliefs.network import Network, network_of
from lclr_torch.solvers.beliefs.propagation import Beliefs
from lclr_torch.solvers.beliefs.response import Response
from lclr_torch.solvers.engine import Engine, Formula, Outline, Refusal
from lclr_torch.solvers.plan import register
from lclr_torch.spaces.batch import Summands
from lclr_torch.spaces.space import Space

_WORK_PER_CALL = 2**18  # nodes times examples; it bounds the memory for messages
_BYTES_PER_COLUMN = 100  # of each group, roughly


class BeliefPropagation(Engine):
    """Its groups have budgets of their own, and do not depend on `max_nodes`."""

    rank, has_sums, approximates = 1000, True, True

    def applies(self, outline: Outline) -> bool:
        return True

    def sums(self, space: Space, max_nodes: int) -> Formula | Refusal:
        if space.alternatives is not None:
            return "it is too wide for a diagram, and belief propagation takes no soft rules"
        if space.is_lazy:
            return ""  # for the same reason as the engines before
        if isinstance(network := _network(space), Refusal):
            return network
        count = max(_WORK_PER_CALL // (1 + sum(group.size for group in network.groups)), 1)
        return Formula(_partition, _covariance, _entropy, None, network, count)


def _network(space: Space) -> Network | Refusal:
    if (found := memory.get(key := ("network", key_of(space)))) is None:
        try:
            found = network_of(groups_of(space))
            n_columns = sum(len(group.columns) for group in found.groups)
        except UnsupportedError as error:
            found, n_columns = str(error), 1
        memory.put(key, found, _BYTES_PER_COLUMN * n_columns)
    return found


def _partition(
    network: Network,
    batch: Summands,
    examples: np.ndarray,
    log_z: np.ndarray,
    out: np.ndarray,
    converged: np.ndarray,
) -> None:
    beliefs, parts = _propagated(network, batch, examples)
    log_z[examples], converged[examples] = beliefs.log_partition(), beliefs.converged
    out[parts] = beliefs.marginals()[:, : parts.shape[1]]


def _covariance(
    network: Network,
    batch: Summands,
    examples: np.ndarray,
    direction: np.ndarray,
    out: np.ndarray,
    converged: np.ndarray,
) -> None:
    beliefs, parts = _propagated(network, batch, examples)
    response = Response(beliefs, direction[parts])
    out[parts], converged[examples] = response.change[:, : parts.shape[1]], response.converged


def _entropy(
    network: Network, batch: Summands, examples: np.ndarray, out: np.ndarray, converged: np.ndarray
) -> None:
    beliefs, _ = _propagated(network, batch, examples)
    out[examples], converged[examples] = beliefs.entropy(), beliefs.converged


def _propagated(
    network: Network, batch: Summands, examples: np.ndarray
) -> tuple[Beliefs, np.ndarray]:
    """Also returns the flat position of each example's parts."""
    start, stop = batch.offsets[examples[0] : examples[0] + 2]
    parts = batch.offsets[examples, None] + np.arange(stop - start)
    required = batch.required[parts] if len(batch.required) else np.zeros(parts.shape, bool)
    return Beliefs(network, batch.scores[parts], required), parts


register(None, BeliefPropagation())
