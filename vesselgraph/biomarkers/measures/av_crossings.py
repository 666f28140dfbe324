"""Where one vessel passes over another."""

from vesselgraph.biomarkers.calculations import junction_geometry
from vesselgraph.biomarkers.calculations.averages import midmean
from vesselgraph.biomarkers.measures.branching import count_nodes
from vesselgraph.biomarkers.registry import ALL, Group
from vesselgraph.biomarkers.survey import Survey
from vesselgraph.graph.codes import CROSSING

GROUP = Group("crossings")


@GROUP.biomarker("count", regional=True)
def crossings(survey: Survey) -> float:
    """The number of crossings."""
    return count_nodes(survey, CROSSING, ALL)


@GROUP.biomarker("deg", regional=True)
def crossing_angle(survey: Survey) -> float:
    """The acute angle between the two vessels at crossings; the interquartile mean."""
    found = junction_geometry.crossings(survey)
    return midmean(found.angle_deg, survey.counted_nodes[found.nodes], "crossing")


@GROUP.biomarker("ratio", regional=True)
def nicking(survey: Survey) -> float:
    """The vein's width within 1.5 widths of a crossing artery's edge, over its width 3 to 6 widths
    off; the interquartile mean. Below 1 the vein is nicked."""
    found = junction_geometry.crossings(survey)
    return midmean(found.nicking, survey.counted_nodes[found.nodes], "vein beside an artery")
