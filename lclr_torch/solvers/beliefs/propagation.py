"""Belief propagation between groups, for examples that share a space.

Each group g sends each variable that it shares a message m. In log-odds, and with σ the sigmoid:

    belief = score + Σ_g m_g        the group's scores = belief − m_g
    m_g ← m_g + logit(the group's exact marginal) − belief

At a fixed point all groups have the marginals μ = σ(belief). These are a stationary point of
scores · μ + entropy, whose value estimates log Z, and so they are also the gradient of that value.
The entropy is Bethe's, where d is the number of groups that have a variable, and H its own entropy:

    entropy = Σ_g entropy of g − Σ (d − 1) H(μ) − Σ k (1 − μ) log(1 − μ)

The last term is ours, and k is usually 0. Where variables are each in more than two rows of the
form "choose one", as in a Sudoku, Bethe's entropy falls so steeply from every structure that the
beliefs collapse onto an arbitrary one. Then k is the number of such rows beyond two, which is just
enough to stop that. The term acts as one more message, of k (1 + log(1 − μ)). It is renewed after
each group, or else sure beliefs swing back and forth.
"""

import numpy as np

from lclr_torch.solvers.beliefs.fixed_point import TOLERANCE, Swept, settle
from lclr_torch.solvers.beliefs.groups import Group
from lclr_torch.solvers.beliefs.network import Link, Network
from lclr_torch.solvers.sums import Sums
from lclr_torch.spaces.batch import SpaceBatch, Summands

# A marginal loses its digits sooner near 1 than near 0. A belief that is cut off at these bounds
# is still right to be sure, since it stays there only if every group is as sure.
LOWEST, HIGHEST = -40.0, 25.0
DOUBT = 0.5  # by so many nats a group may be less sure than a belief that has converged
LEAST_VARIANCE = 1e-6  # with which a sure variable still counts
_LONGEST_LEAP = 5.0


class Member:
    """A group's scores in each example, and its exact sums under them."""

    def __init__(self, group: Group, link: Link, scores: np.ndarray, required: np.ndarray) -> None:
        self.columns, self.link = group.columns, link
        self.scores = np.where(group.space.mask, scores.take(group.columns, axis=1), -np.inf)
        self.log_z, self.marginals = np.zeros(len(scores)), np.zeros_like(self.scores)
        self._mask = np.where(self.scores[:, link.places] > -np.inf, 0.0, -np.inf)
        spaces = SpaceBatch([group.space], np.zeros(len(scores), np.int64))
        self._sums = Sums(spaces, range(len(scores)), group.max_nodes)
        needed = required.take(group.columns, axis=1).ravel()
        needed = needed if needed.any() else needed[:0]
        self._batch = Summands(self.scores.ravel(), spaces.offsets, needed)

    def weigh(self, examples: np.ndarray, shared_scores: np.ndarray) -> np.ndarray:
        """Update `log_z` and `marginals`. Returns those of the shared variables."""
        shared = np.ix_(examples, self.link.places)
        self.scores[shared] = shared_scores + self._mask[examples]
        self.log_z[examples] = self.marginals[examples] = 0.0
        results = self.log_z, self.marginals.ravel()
        self._sums.add_up("partition", self._batch, *results, examples=examples)
        return self.marginals[shared]

    def covariance(self, examples: np.ndarray, direction: np.ndarray) -> np.ndarray:
        product = np.zeros_like(direction)
        arrays = direction.ravel(), product.ravel()
        self._sums.add_up("covariance", self._batch, *arrays, examples=examples)
        return product

    def entropy(self) -> np.ndarray:
        return self.log_z - np.vecdot(self.marginals, np.where(self.marginals > 0, self.scores, 0))


class Beliefs:
    """Runs the propagation. The scores and `required` are (examples, parts).

    Attributes:
        log_odds: (examples, shared variables), the beliefs.
        converged: (examples,) bool. An example in which some group has no structure counts too.
    """

    def __init__(self, network: Network, scores: np.ndarray, required: np.ndarray) -> None:
        self.network = network
        scores, required = network.widened(scores), network.widened(required)
        self.members = [
            Member(group, link, scores, required)
            for group, link in zip(network.groups, network.links, strict=True)
        ]
        self._scores = np.nan_to_num(scores[:, network.shared], neginf=LOWEST)
        examples = np.arange(len(scores))
        self._messages = np.zeros((len(scores), network.inbox.shape[1]))
        self.converged = settle(self._sweep, self._messages, examples, _LONGEST_LEAP)
        self.log_odds = network.beliefs(self._scores, self._messages)
        for member in self.members:  # all under the same messages
            cavity = (
                self.log_odds[:, member.link.variables] - self._messages[:, member.link.messages]
            )
            member.weigh(examples, cavity)

    def log_partition(self) -> np.ndarray:
        """In a form that is stationary in the messages, so that their error barely shows."""
        crowded, of_groups = self.network.crowded, sum(member.log_z for member in self.members)
        of_variables = np.vecdot(_softplus(self.log_odds), self.network.degree - 1.0)
        lent = np.vecdot(
            sigmoid(self.log_odds[:, crowded.variables]), self._messages[:, crowded.messages]
        )
        return of_groups - of_variables + self._crowding() - lent

    def marginals(self) -> np.ndarray:
        """(examples, columns), and zero in an example that has no structure."""
        is_feasible = np.all([member.log_z > -np.inf for member in self.members], axis=0)
        return self.network.joined([each.marginals for each in self.members]) * is_feasible[:, None]

    def entropy(self) -> np.ndarray:
        sizes, of_groups = abs(self.log_odds), sum(member.entropy() for member in self.members)
        of_each = _softplus(-sizes) + sizes * sigmoid(-sizes)
        return of_groups - np.vecdot(of_each, self.network.degree - 1.0) + self._crowding()

    def _crowding(self) -> np.ndarray:
        """The last term of the entropy."""
        log_odds = self.log_odds[:, self.network.crowded.variables]
        return np.vecdot(sigmoid(-log_odds) * _softplus(log_odds), self.network.excess)

    def _sweep(self, messages: np.ndarray, examples: np.ndarray, step: float) -> Swept:
        """The groups take turns, and each builds on those before it."""
        network, crowded, messages = self.network, self.network.crowded, messages.copy()
        beliefs = network.beliefs(self._scores[examples], messages)
        residual, is_feasible = np.zeros(len(examples)), np.ones(len(examples), bool)

        def move(link: Link, before: np.ndarray, target: np.ndarray, step: float) -> None:
            np.maximum(residual, _distance(before, target), out=residual)
            messages[:, link.messages] += (change := step * (target - before))
            beliefs[:, link.variables] = before + change

        for member in self.members:
            before = beliefs[:, member.link.variables]
            marginals = member.weigh(examples, before - messages[:, member.link.messages])
            move(member.link, before, _log_odds(marginals), step)
            is_feasible &= member.log_z[examples] > -np.inf
            if len(k := network.excess):  # by Newton's method, since this message sees itself
                before = beliefs[:, crowded.variables]
                lacking = k * (1 - _softplus(before)) - messages[:, crowded.messages]
                move(crowded, before, before + lacking / (1 + k * sigmoid(before)), 1.0)
        weights = network.of_receivers(np.sqrt(variance(beliefs) + LEAST_VARIANCE))
        return Swept(messages, residual * is_feasible, weights)


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """Several times as fast as SciPy's `expit`."""
    return 1 / (1 + np.exp(-log_odds.clip(2 * LOWEST, -2 * LOWEST)))


def variance(log_odds: np.ndarray) -> np.ndarray:
    lesser = sigmoid(-abs(log_odds))
    return lesser * (1 - lesser)


def _softplus(log_odds: np.ndarray) -> np.ndarray:
    """−log(1 − μ)"""
    return log_odds.clip(min=0) + np.log1p(np.exp(-abs(log_odds).clip(max=-2 * LOWEST)))


def _log_odds(marginals: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(marginals / (1 - marginals)).clip(LOWEST, HIGHEST)


def _distance(beliefs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The largest change of a probability. A belief that is much too sure is not near either."""
    change = abs(sigmoid(targets) - sigmoid(beliefs)).max(axis=1, initial=0)
    too_sure = (abs(beliefs) - abs(targets)).max(axis=1, initial=0)
    return np.maximum(change, too_sure * (TOLERANCE / DOUBT))
