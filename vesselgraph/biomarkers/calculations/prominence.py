"""Which vessels are the main ones: those that every gradable photograph shows.

A sharper photograph shows more twigs, so a measure of all vessels follows the image's quality. The
main vessels are told by their width beside the trunks of their own class, which neither an error in
all widths nor the disc's size changes.
"""

import numpy as np

from vesselgraph.arrays import Floats
from vesselgraph.biomarkers.calculations.averages import ratio
from vesselgraph.biomarkers.survey import Survey, shared

TRUNK_POWER = 4  # of width, as a weight in the trunks' width: twigs then count for nothing
TWIG, MAIN = 0.4, 0.65  # as shares of the trunks' width; between them a vessel counts in part
SMOOTHING_TRUNKS = 6  # to either side along a vessel, in trunk widths


@shared
def prominence(survey: Survey) -> Floats:
    """For each route point, from 0 on a twig to 1 on a main vessel."""
    routes = survey.routes
    weights = routes.lengths * routes.widths**TRUNK_POWER
    trunks = ratio(*(np.bincount(routes.labels, weights * w) for w in (routes.widths, 1)))
    trunks = np.nan_to_num(trunks, nan=1.0)[routes.labels]
    reach = SMOOTHING_TRUNKS * trunks
    ends = np.clip((routes.arc - reach, routes.arc + reach), *routes.extents)
    widths = np.nan_to_num(routes.mean_width(*ends))
    shares: Floats = np.interp(widths / trunks, (TWIG, MAIN), (0, 1))
    return shares
