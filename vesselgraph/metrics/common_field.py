"""Graphs of two photographs of one eye, cut to what both show."""

from vesselgraph.arrays import Bools
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.field import Field
from vesselgraph.graph.model import VesselGraph
from vesselgraph.metrics.segmentation import Scorable, require_same_shape
from vesselgraph.visits.alignment import align
from vesselgraph.visits.cropping import crop


def on_common_field(
    predicted: Scorable, reference: Scorable, fov: Bools | None
) -> tuple[VesselGraph, VesselGraph, Field]:
    """Both graphs in the reference's pixels, within both fields of view and `fov`."""
    if not (isinstance(predicted, VesselGraph) and isinstance(reference, VesselGraph)):
        raise VesselGraphError("align=True compares graphs: trace maps with `from_masks` first")
    moved = align(reference, predicted).warp_graph()
    common = moved.field.to_mask() & reference.field.to_mask()
    if fov is not None:
        require_same_shape(fov.shape, common.shape)
        common &= fov
    field = Field.from_mask(common)
    ours, theirs = (
        crop(
            graph.replace(scene=graph.scene.replace(field=field)),
            field.contains(graph.point_coords),
        )
        for graph in (moved, reference)
    )
    return ours, theirs, field
