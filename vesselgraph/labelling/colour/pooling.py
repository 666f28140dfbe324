"""Each vessel's colour pooled along the flow, since one segment shows too little of it."""

import numpy as np

from vesselgraph.arrays import Floats
from vesselgraph.graph.model import VesselGraph
from vesselgraph.labelling.flow import solve_flow

# Pooled log odds level off here, so that the long trees do not make density peaks of their own.
MOST_LOG_ODDS = 3.0
CHANNEL_SHARES = (0.6, 0.25, 0.15)  # about how R, G and B contribute to a segment's own log odds
OWN_SHARE = 0.02  # keeps the segments of one tree from being copies


def pooled_colours(graph: VesselGraph, colours: Floats) -> Floats:
    """Each segment's `relative_colours`, joined with those of all that flows to and from it.

    The three channels add up to about the log odds of artery.
    """
    pooled = np.tanh(artery_log_odds(solve_flow(graph, colours.sum(axis=1))) / MOST_LOG_ODDS)
    features: Floats = np.outer(pooled, CHANNEL_SHARES) + OWN_SHARE * np.tanh(colours)
    return MOST_LOG_ODDS * features


def artery_log_odds(chances: Floats) -> Floats:
    """From the probabilities that `solve_flow` gives. An overlap counts half for each class."""
    artery, vein, both = chances.T
    log_odds: Floats = np.log((artery + both / 2 + 1e-300) / (vein + both / 2 + 1e-300))
    return log_odds
