"""Which variables the groups share, and where their messages lie in one flat vector."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from lclr_torch.solvers.beliefs.groups import Group
from lclr_torch.spaces.batch import starts_of


class Link(NamedTuple):
    """What one group shares."""

    places: np.ndarray  # among its parts
    variables: np.ndarray  # among the shared ones
    messages: slice


class Network(NamedTuple):
    """`propagation` says what d and k are."""

    groups: list[Group]
    links: list[Link]
    n_columns: int  # the parts, and then auxiliary variables
    shared: np.ndarray  # the column of each shared variable
    degree: np.ndarray  # d of each
    crowded: Link  # the variables with k > 0; it has no places
    excess: np.ndarray  # their k
    inbox: sparse.csr_array  # (shared variables, messages): 1 where one gets the other

    def beliefs(self, scores: np.ndarray, messages: np.ndarray) -> np.ndarray:
        """From (examples, shared variables) and (examples, messages)."""
        return scores + (self.inbox @ messages.T).T

    def of_receivers(self, values: np.ndarray) -> np.ndarray:
        """(examples, messages), from a value for each shared variable."""
        return values[:, np.concatenate([link.variables for link in (*self.links, self.crowded)])]

    def widened(self, of_parts: np.ndarray) -> np.ndarray:
        """With zeros for the auxiliary variables."""
        missing = self.n_columns - of_parts.shape[1]
        return np.pad(of_parts, [(0, 0), (0, missing)]) if missing else of_parts

    def joined(self, of_groups: list[np.ndarray]) -> np.ndarray:
        """(examples, columns). The first group that has a column speaks for it."""
        joined = np.zeros((len(of_groups[0]), self.n_columns))
        for group, values in zip(self.groups[::-1], of_groups[::-1], strict=True):
            joined[:, group.columns] = values
        return joined


def network_of(groups: list[Group]) -> Network:
    columns = np.concatenate([group.columns for group in groups])
    degree = np.bincount(columns)
    choices = np.bincount(columns, np.concatenate([group.choices for group in groups]))
    # Rows with no cycle among them have a mean below two, and Bethe's entropy is exact for them.
    is_crowded = (choices > 2) & (choices.sum() > 2 * np.count_nonzero(choices))
    is_shared = (degree > 1) | is_crowded
    number, shared = is_shared.cumsum() - 1, is_shared.nonzero()[0]
    places = [is_shared[group.columns].nonzero()[0] for group in groups]
    variables = [number[group.columns[at]] for group, at in zip(groups, places, strict=True)]
    places, variables = [*places, shared[:0]], [*variables, number[is_crowded]]
    *links, crowded = (
        Link(at, some, slice(start, start + len(some)))
        for at, some, start in zip(places, variables, starts_of(variables), strict=True)
    )
    inbox = sparse.eye_array(len(shared), format="csr")[np.concatenate(variables)].T.tocsr()
    excess = choices[is_crowded] - 2
    return Network(groups, links, len(degree), shared, degree[shared], crowded, excess, inbox)
