"""How the beliefs of a fixed point change as the scores move: linear response.

The changes of the messages are the fixed point of the updates of `propagation`, made linear. There
a group's marginals change by its exact covariance times the change of its scores. The result is the
Hessian of the estimate of log Z times the direction, and so it is symmetric as a covariance is.
"""

import numpy as np

from lclr_torch.solvers.beliefs.fixed_point import Swept, settle
from lclr_torch.solvers.beliefs.network import Link
from lclr_torch.solvers.beliefs.propagation import (
    DOUBT,
    HIGHEST,
    LEAST_VARIANCE,
    LOWEST,
    Beliefs,
    sigmoid,
    variance,
)


class Response:
    """Along a direction of the shape (examples, parts).

    Attributes:
        change: (examples, columns), that of the marginals.
        converged: (examples,) bool. Any other has its messages held fixed, which bounds its change.
    """

    def __init__(self, beliefs: Beliefs, direction: np.ndarray) -> None:
        self._network, self._members = network, members = beliefs.network, beliefs.members
        log_odds, marginals = beliefs.log_odds.clip(LOWEST, HIGHEST), beliefs.marginals()
        self._variance = variance(log_odds)
        is_free = (log_odds > LOWEST + DOUBT) & (log_odds < HIGHEST - DOUBT)
        self._per_marginal = is_free / self._variance
        self._weights = network.of_receivers(np.sqrt(self._variance + LEAST_VARIANCE))
        self._slope = network.excess * sigmoid(log_odds[:, network.crowded.variables])

        direction = np.where(marginals > 0, network.widened(direction), 0.0)
        sizes = abs(direction) * (marginals * (1 - marginals) + LEAST_VARIANCE)
        scale = sizes.max(axis=1, keepdims=True, initial=np.finfo(float).tiny)
        direction /= scale  # so that one tolerance suits any direction
        self._of_shared = direction[:, network.shared]
        self._of_members = [direction.take(member.columns, axis=1) for member in members]

        messages = np.zeros((len(direction), network.inbox.shape[1]))
        self.converged = beliefs.converged.copy()
        self.converged[beliefs.converged] = settle(
            self._sweep, messages, beliefs.converged.nonzero()[0]
        )
        messages[~self.converged] = 0.0
        totals, examples = network.beliefs(self._of_shared, messages), np.arange(len(direction))
        changes = [
            self._respond(number, examples, totals[:, link.variables] - messages[:, link.messages])
            for number, link in enumerate(network.links)
        ]
        self.change = scale * network.joined(changes) * marginals.any(axis=1, keepdims=True)

    def _respond(self, number: int, examples: np.ndarray, cavity: np.ndarray) -> np.ndarray:
        member, direction = self._members[number], self._of_members[number]
        direction[np.ix_(examples, member.link.places)] = cavity
        return member.covariance(examples, direction)

    def _sweep(self, messages: np.ndarray, examples: np.ndarray, step: float) -> Swept:
        network, messages = self._network, messages.copy()
        beliefs = network.beliefs(self._of_shared[examples], messages)
        variances, per_marginal = self._variance[examples], self._per_marginal[examples]
        residual = np.zeros(len(examples))

        def move(link: Link, change: np.ndarray, step: float) -> None:
            distance = (abs(change) * variances[:, link.variables]).max(axis=1, initial=0)
            np.maximum(residual, distance, out=residual)
            messages[:, link.messages] += step * change
            beliefs[:, link.variables] += step * change

        crowded, slope = network.crowded, self._slope[examples]
        for number, link in enumerate(network.links):
            before = beliefs[:, link.variables]
            change = self._respond(number, examples, before - messages[:, link.messages])
            target = change[np.ix_(examples, link.places)] * per_marginal[:, link.variables]
            move(link, target - before, step)
            if len(network.excess):
                lacking = -slope * beliefs[:, crowded.variables] - messages[:, crowded.messages]
                move(crowded, lacking / (1 + slope), 1.0)
        return Swept(messages, residual, self._weights[examples])
