"""Focus points: where centrelines cross three circles around the optic disc."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.choices import Variant, is_paper
from vesselgraph.graph.codes import LABELS
from vesselgraph.graph.model import VesselGraph
from vesselgraph.imaging.images import ImageSource
from vesselgraph.labelling.colour.features import colour_pixels, relative_colours, window_colours
from vesselgraph.labelling.colour.pooling import pooled_colours
from vesselgraph.labelling.voting import label_signs
from vesselgraph.labelling.zone import Passages, find_passages

if TYPE_CHECKING:
    import pandas as pd

CIRCLES_DD = (1.0, 1.25, 1.5)
VOTES = "focus_votes"  # the named point array in which a graph keeps its rotary votes


@dataclass(frozen=True, eq=False, repr=False)
class FocusPoints:
    """A graph's focus points, by circle and then by angle. Each rule returns a changed copy."""

    graph: VesselGraph
    passages: Passages
    colours: Floats  # (n, 3)
    signs: Ints  # the paper's J: 1 artery, -1 vein, 0 uncertain
    votes: Ints  # turns of rotary cutting that said artery, less those that said vein
    vessels: Ints  # equal for points of one vessel; each is alone until connectivity is applied
    segment_colours: Floats | None  # the `relative_colours`, which the paper does not have

    def __len__(self) -> int:
        return len(self.signs)

    def __repr__(self) -> str:
        veins, uncertain, arteries = np.bincount(self.signs + 1, minlength=3)
        return f"<FocusPoints: {arteries} artery, {veins} vein, {uncertain} uncertain>"

    @property
    def coords(self) -> Floats:
        return self.graph.point_coords[self.passages.points]

    @property
    def segments(self) -> Ints:
        return self.graph.point_segments[self.passages.points]

    @property
    def table(self) -> pd.DataFrame:
        """One row a point: its place, segment, vessel, colour, votes and label."""
        import pandas as pd

        return pd.DataFrame(
            {
                **dict(zip(("row", "col"), self.coords.T, strict=True)),
                "circle_dd": np.take(CIRCLES_DD, self.passages.circles),
                "angle_deg": np.degrees(self.passages.angles),
                "segment": self.segments,
                "vessel": self.vessels,
                **dict(zip(("red", "green", "blue"), self.colours.T, strict=True)),
                "votes": self.votes,
                "label": np.take(LABELS, self.signs),
            }
        )

    def replace(self, **changes: Any) -> FocusPoints:
        """A copy with other fields.

        Parameters
        ----------
        **changes
            New values, by the name of their field.
        """
        return dataclasses.replace(self, **changes)


def find_focus_points(
    graph: VesselGraph, image: ImageSource, *, variant: Variant = "default"
) -> FocusPoints:
    """The points where centrelines cross the circles at 1, 1.25 and 1.5 disc diameters.

    They start with the labels of their segments, so the rules can correct any method's graph.
    The paper's variant gives each the mean colour of the 3 × 3 pixels around it (scaled with the
    disc). The default gives it the relative colour of its vessel, pooled along the flow.

    Parameters
    ----------
    graph : VesselGraph
        It needs a disc.
    image : path or array
        The colour photograph, of the graph's shape.
    variant : {"default", "paper"}

    Returns
    -------
    FocusPoints
    """
    passages = find_passages(graph, CIRCLES_DD)
    pixels = colour_pixels(image, graph.shape)
    points, segments = passages.points, graph.point_segments[passages.points]
    if is_paper(variant):
        relative, colours = None, window_colours(graph, pixels, points)
    else:
        relative = relative_colours(graph, pixels)
        colours = pooled_colours(graph, relative)[segments]
    return FocusPoints(
        graph,
        passages,
        colours=colours,
        signs=label_signs(graph)[segments].astype(np.int64),
        votes=graph.point_data.get(VOTES, np.zeros(graph.n_points))[points].astype(np.int64),
        vessels=np.arange(len(points)),
        segment_colours=relative,
    )
