"""Segments joined end to end, walked in order."""

import numpy as np

from vesselgraph.arrays import Ints
from vesselgraph.graph.numbering import far_end, segment_of, side_of
from vesselgraph.kernel import kernel


def openings(partners: Ints) -> Ints:
    """Where to enter chains: at a free source, to follow the flow; rings have no free end."""
    free = np.flatnonzero(partners < 0)
    return np.concatenate((free[side_of(free) == 0], free, np.arange(len(partners))))


@kernel
def walk_chains(partners: Ints, openings: Ints) -> tuple[Ints, Ints]:
    """The end by which each segment is entered, chain after chain, and the number of its chain.

    `partners` holds the end that each end is joined to, or -1. A chain is entered by the first of
    `openings` that lies on it, so list free ends first, and then all ends for the sake of rings.
    """
    size = len(partners) // 2
    entries, chains = np.empty(size, np.int64), np.empty(size, np.int64)
    seen = np.zeros(size, np.bool_)
    count = chain = 0
    for end in openings:
        if seen[segment_of(end)]:
            continue
        while end >= 0 and not seen[segment_of(end)]:
            seen[segment_of(end)] = True
            entries[count], chains[count] = end, chain
            count += 1
            end = partners[far_end(end)]
        chain += 1
    return entries, chains
