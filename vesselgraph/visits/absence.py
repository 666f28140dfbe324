"""Why a vessel has no partner: it is out of view, too faint to judge, or really absent."""

import numpy as np
from scipy.spatial import KDTree

from vesselgraph.arrays import Bools, Ints
from vesselgraph.graph.polylines import spans
from vesselgraph.visits.pairing import Pairing
from vesselgraph.visits.sketch import as_places

STATUSES = ("matched", "out_of_view", "too_faint", "absent")
MATCHED, OUT_OF_VIEW, TOO_FAINT, ABSENT = range(4)

# A witness is a matched vessel nearby that is thinner, and so harder to see, by this factor.
THINNER = 1.25
FEWEST_WITNESSES = 6  # each stands for a unit of length
# The mean of the directions to them is at most this long. At the edge of a shadow all witnesses
# lie to one side, which gives 2/π.
MOST_LOPSIDED = 0.6
# In units.
SHORTEST_ABSENCE = 5.0
NEARBY = 16.0


def statuses(pairing: Pairing, visible: Bools) -> Ints:
    """The status of each route point, given whether it lies in the other's field of view."""
    status = np.select((pairing.paired, visible), (MATCHED, TOO_FAINT), OUT_OF_VIEW)
    routes = pairing.ours
    first, last = routes.runs(status == TOO_FAINT, routes.ids)
    long = routes.arc[last] - routes.arc[first] >= SHORTEST_ABSENCE * pairing.unit_px
    first, last = first[long], last[long]
    absent = _witnessed(pairing, first, last)
    status[spans(first[absent], last[absent])[0]] = ABSENT
    return status


def _witnessed(pairing: Pairing, first: Ints, last: Ints) -> Bools:
    """Whether the other photograph shows thinner vessels all around most of each run."""
    routes = pairing.ours
    one_a_unit = np.diff(routes.arc // pairing.unit_px, prepend=-1) > 0
    missing = spans(first, last)[0]
    missing = missing[one_a_unit[missing]]
    runs = np.searchsorted(first, missing, side="right") - 1
    witnesses = np.flatnonzero(one_a_unit & pairing.both_measured)
    near = KDTree(routes.coords[missing]).sparse_distance_matrix(
        KDTree(routes.coords[witnesses]), NEARBY * pairing.unit_px, output_type="ndarray"
    )
    widths = routes.mean_width(routes.arc[first], routes.arc[last])[runs]
    their_widths = routes.graph.segment_widths[routes.segments[witnesses]]
    near = near[THINNER * their_widths[near["j"]] <= widths[near["i"]]]
    bearings = np.angle(
        as_places(routes.coords[witnesses[near["j"]]] - routes.coords[missing[near["i"]]])
    )
    counts, down, right = (
        np.bincount(near["i"], weights, len(missing))
        for weights in (None, np.cos(bearings), np.sin(bearings))
    )
    surrounded = (counts >= FEWEST_WITNESSES) & (np.hypot(down, right) <= MOST_LOPSIDED * counts)
    return np.bincount(runs, np.where(surrounded, 1, -1), len(first)) > 0
