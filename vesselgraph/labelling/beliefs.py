"""Labels solved together, from evidence on each item and on each link between two."""

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.graph.numbering import far_end

ROUNDS = 40
DAMPING = 0.25


def marginal_log_odds(evidence: Floats, links: Ints, couplings: Floats) -> Floats:
    """The log odds of artery for each item, by belief propagation.

    A link passes on at most its own strength, so one wrong join cannot flip a well-supported tree.

    Parameters
    ----------
    evidence : array of shape (items,)
        Each item's own log odds.
    links : int array of shape (links, 2)
    couplings : array of shape (links,)
        The log odds that a link's two items share a label: negative where they should
        differ.

    Returns
    -------
    array of shape (items,)

    Examples
    --------
    >>> marginal_log_odds(np.array([9.0, 0.0]), np.array([[0, 1]]), np.array([-2.0])).round(1)
    array([ 9., -2.])
    """
    senders, receivers = links.ravel(), links[:, ::-1].ravel()
    strengths = np.repeat(np.tanh(np.clip(couplings, -30, 30) / 2), 2)
    replies = far_end(np.arange(len(senders)))  # a link has two ends, like a segment
    messages, beliefs = np.zeros(len(senders)), np.asarray(evidence, np.float64)
    for _ in range(ROUNDS):
        fresh = 2 * np.arctanh(strengths * np.tanh((beliefs[senders] - messages[replies]) / 2))
        messages = DAMPING * messages + (1 - DAMPING) * fresh
        beliefs = evidence + np.bincount(receivers, messages, len(evidence))
    return beliefs
