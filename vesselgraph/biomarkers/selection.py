"""Which vessels went into an AVR."""

import contextlib
from dataclasses import dataclass

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.biomarkers.calculations.circles import census
from vesselgraph.biomarkers.calculations.protocols import PROTOCOLS, read
from vesselgraph.biomarkers.registry import BY_CLASS, Unmeasurable
from vesselgraph.biomarkers.survey import Survey
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import LABELS
from vesselgraph.graph.model import VesselGraph

RATIOS = {f"avr{protocol.suffix}": protocol for protocol in PROTOCOLS}


@dataclass(frozen=True, eq=False)
class AvrVessel:
    """The part of one branch (fork to fork) that lies in the zone.

    `share` is 1 for a vessel that counts in full. Where a fork lies near the zone's inner edge,
    the trunk counts on some circles and its branches on the others.
    """

    label: str
    width_px: float
    share: float
    tree: int  # what `graph.relabel` takes
    points: Ints  # indices into the graph's points, in order
    coords: Floats


def avr_vessels(graph: VesselGraph, name: str = "avr") -> list[AvrVessel]:
    """The arteries, then the veins, that went into `name`, widest first.

    A class whose equivalent cannot be measured is left out.

    Parameters
    ----------
    graph : VesselGraph
        A labelled graph with a disc.
    name : str
        The ratio: "avr", or a variant such as "avr_arcades" (see `data_dictionary`).

    Returns
    -------
    list of AvrVessel
        Each with its `label`, `width_px`, `share`, `tree`, `points` and `coords`.
    """
    if name not in RATIOS:
        raise VesselGraphError(f"name must be one of {tuple(RATIOS)}, not {name!r}")
    survey, vessels = Survey(graph), []
    for label in BY_CLASS if graph.n_segments else ():
        with contextlib.suppress(Unmeasurable):
            shares = read(survey, RATIOS[name], label).shares
            found = census(survey, RATIOS[name].zone)
            for index in sorted(np.flatnonzero(shares), key=lambda index: -found.widths[index]):
                points = survey.routes.points[found.first[index] : found.last[index] + 1]
                width, share = float(found.widths[index]), float(shares[index])
                tree, coords = int(found.trees[index]), graph.point_coords[points]
                vessels.append(AvrVessel(LABELS[label], width, share, tree, points, coords))
    return vessels
