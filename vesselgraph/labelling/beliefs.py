"""Labels solved together, from evidence on each item and on each link between two."""

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.graph.numbering import far_end

ROUNDS = 40
DAMPING = 0.25


def marginal_log_odds(evidence: Floats, links: Ints, couplings: Floats) -> Floats:
    """The log odds of artery for each item, by belief propagation.

    `evidence` is each item's own log odds. `links` has shape (n, 2), and each coupling is the
    log odds that its two items share a label: negative where they should differ. A link passes
    on at most its own strength, so one wrong join cannot flip a well-supported tree.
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
