"""Exact graphs around an optic disc, for the tests of biomarkers."""

import numpy as np
from synthetic import exact_graph, line, ray

from vesselgraph.graph.field import Field
from vesselgraph.graph.optic_disc import Disc

SHAPE = (800, 800)
CENTRE = (400.0, 400.0)
DISC = Disc(*CENTRE, 60)  # zone B runs from 120 to 180 px
FRAME = Field.from_mask(np.ones(SHAPE, bool))
ARTERIES = (10, 9, 8, 7, 6, 5)
VEINS = (12, 10, 9.8, 9.6, 6, 5.5)


def spoke(degrees, width, label, start=30, stop=380):
    return line(ray(CENTRE, degrees, start), ray(CENTRE, degrees, stop)), width, label


def spokes(arteries=ARTERIES, veins=VEINS):
    """Arteries at 10°, 70°, ... and veins at 40°, 100°, ..."""
    return [spoke(10 + 60 * i, width, "artery") for i, width in enumerate(arteries) if width] + [
        spoke(40 + 60 * i, width, "vein") for i, width in enumerate(veins) if width
    ]


def retina(*segments, **scene):
    return exact_graph(SHAPE, *segments, **{"disc": DISC, "field": FRAME, **scene})


def fork(start, degrees, length, widths, label, turns=(-20, 30), daughter_length=150):
    """A parent and two daughters, as three segments."""
    node = ray(start, degrees, length)
    tips = [ray(node, degrees + turn, daughter_length) for turn in turns]
    paths = [line(start, node), *(line(node, tip) for tip in tips)]
    return [(path, width, label) for path, width in zip(paths, widths, strict=True)]
