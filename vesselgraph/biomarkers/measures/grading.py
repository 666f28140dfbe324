"""How far an image and its graph can be trusted. These are given for ungradable images too."""

import numpy as np

from vesselgraph.biomarkers.calculations.gaps import gaps
from vesselgraph.biomarkers.regions import ZONES
from vesselgraph.biomarkers.registry import ALL, Group, Unmeasurable
from vesselgraph.biomarkers.survey import Survey, shared

GROUP = Group("quality")

NEAR_A_VESSEL = 1 / 20  # of the field's diameter
# By measure: the value below which an image is not graded, and the value from which it is good.
# The `grading` table of benchmarks.repeatability shows where repeats break down.
LIMITS = {
    "exposure": (0.5, 0.95),
    "contrast": (0.03, 0.08),
    "sharpness": (0.15, 0.28),
    "signal_to_noise": (2.5, 3.2),
    "vessel_coverage": (0.75, 0.95),
}


@shared
def why_ungradable(survey: Survey) -> str | None:
    """Why no biomarker is given for this graph, or None. Masks alone are taken at their word."""
    if not survey.graph.n_segments:
        return "the graph has no vessels"
    for name, value in _evidence(survey).items():
        if not value >= LIMITS[name][0]:
            return f"the image is too poor to grade: {name} is {value:.2f}, below {LIMITS[name][0]}"
    return None


def _evidence(survey: Survey) -> dict[str, float]:
    scene = survey.graph.scene
    evidence = {name: scene.quality[name] for name in LIMITS if name in scene.quality}
    if survey.segmented_by_us:
        whole = survey if survey.whole_field else Survey(survey.graph)
        evidence["vessel_coverage"] = vessel_coverage(whole)
    return evidence


def _of_image(survey: Survey, name: str) -> float:
    if name not in survey.graph.scene.quality:
        raise Unmeasurable("the graph was made without its image")
    return survey.graph.scene.quality[name]


@GROUP.biomarker("flag")
def gradable(survey: Survey) -> float:
    """1 if the image is good enough to measure. If 0, all but the quality measures are NaN."""
    return float(why_ungradable(survey) is None)


@GROUP.biomarker("ratio")
def doubt(survey: Survey) -> float:
    """From 0 to 1, to choose images for review; not a probability. One less the product of
    label_confidence, the confidence in each landmark, and each quality measure's place between
    ungradable and good."""
    if why_ungradable(survey):
        return 1.0
    grades = [np.interp(value, LIMITS[name], (0, 1)) for name, value in _evidence(survey).items()]
    quality = survey.graph.scene.quality
    confidences = [value for name, value in quality.items() if name.endswith("_confidence")]
    return 1 - label_confidence(survey) * float(np.prod(grades) * np.prod(confidences))


@GROUP.biomarker("ratio")
def sharpness(survey: Survey) -> float:
    """The share of the steepest edges' slope that a blur of 1/300 of the field takes away."""
    return _of_image(survey, "sharpness")


@GROUP.biomarker("ratio")
def contrast(survey: Survey) -> float:
    """How much darker the main vessels are than their surroundings, as a share of those."""
    return _of_image(survey, "contrast")


@GROUP.biomarker("ratio")
def signal_to_noise(survey: Survey) -> float:
    """The depth of the main vessels over the spread of the background; 2.15 for pure noise."""
    return _of_image(survey, "signal_to_noise")


@GROUP.biomarker("ratio")
def exposure(survey: Survey) -> float:
    """The share of the field that is neither black nor burnt out."""
    return _of_image(survey, "exposure")


@GROUP.biomarker("ratio")
def vessel_coverage(survey: Survey) -> float:
    """The share of the field that lies within a twentieth of its diameter of a vessel."""
    if not survey.graph.n_segments:
        return 0.0
    return float(np.mean(gaps(survey, ALL) <= NEAR_A_VESSEL * survey.graph.field.diameter_px))


@GROUP.biomarker("ratio")
def zone_b_coverage(survey: Survey) -> float:
    """The share of zone B that lies in the field of view."""
    return survey.ring(ZONES["zone_b"]).coverage(survey.graph.field)


@GROUP.biomarker("ratio")
def label_confidence(survey: Survey) -> float:
    """The mean confidence of the labels, weighted by vessel area. Unknown counts as 0."""
    graph = survey.graph
    areas = graph.segment_lengths * graph.segment_widths
    if not areas.sum() > 0:
        raise Unmeasurable("the graph has no vessels")
    return float(np.average(graph.segment_confidence, weights=areas))


@GROUP.biomarker("flag")
def field_estimated(survey: Survey) -> float:
    """1 if no field of view was given. It is then the hull of the vessels, so densities run
    high."""
    return float(survey.graph.field.estimated)
