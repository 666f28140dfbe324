"""Maps, or centrelines and an image, to a graph."""

from vesselgraph.tracing.continuations import find_continuations
from vesselgraph.tracing.pipeline import trace_centrelines
from vesselgraph.tracing.repair import repair_junctions
from vesselgraph.tracing.thinning import thin

__all__ = ["find_continuations", "repair_junctions", "thin", "trace_centrelines"]
