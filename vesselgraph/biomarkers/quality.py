"""How far an image and its graph can be trusted. These are given for ungradable images too."""

import numpy as np

from vesselgraph.biomarkers import regions
from vesselgraph.biomarkers.registry import Unmeasurable, biomarker
from vesselgraph.biomarkers.survey import Survey


def why_ungradable(survey: Survey) -> str | None:
    return None


@biomarker("ratio")
def zone_b_coverage(survey: Survey) -> float:
    """The share of zone B that lies in the field of view."""
    return regions.zone(survey, "zone_b").coverage(survey.graph.field)


@biomarker("ratio")
def label_confidence(survey: Survey) -> float:
    """The mean confidence of the labels, weighted by vessel area. Unknown counts as 0."""
    graph = survey.graph
    areas = graph.segment_lengths * graph.segment_widths
    if not areas.sum() > 0:
        raise Unmeasurable("the graph has no vessels")
    return float(np.average(graph.segment_confidence, weights=areas))
