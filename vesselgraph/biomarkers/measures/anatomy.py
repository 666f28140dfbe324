"""The disc, the fovea and the eye's side."""

import numpy as np

from vesselgraph.biomarkers.registry import PLACE, Group, Unmeasurable
from vesselgraph.biomarkers.survey import Survey

GROUP = Group("landmarks")


@GROUP.biomarker("flag")
def right_eye(survey: Survey) -> float:
    """1 for a right eye and 0 for a left one: as given, or else right where the fovea (or the
    arcades' lean) is left of the disc."""
    if survey.eye is None:
        raise Unmeasurable("the eye's side was not given, and the landmarks do not show it")
    return float(survey.eye == "right")


@GROUP.biomarker(PLACE)
def fovea_row(survey: Survey) -> float:
    """The fovea's place, from the top of the image."""
    return survey.fovea[0]


@GROUP.biomarker(PLACE)
def fovea_col(survey: Survey) -> float:
    """The fovea's place, from the left of the image."""
    return survey.fovea[1]


@GROUP.biomarker("px")
def disc_diameter(survey: Survey) -> float:
    """The diameter of the optic disc."""
    return survey.disc.diameter


@GROUP.biomarker("px")
def disc_to_fovea(survey: Survey) -> float:
    """The distance from the disc's centre to the fovea."""
    return float(survey.disc.distance(np.array(survey.fovea)))


@GROUP.biomarker("deg")
def fovea_angle(survey: Survey) -> float:
    """How far the fovea lies below the level of the disc's centre, seen from there."""
    down, across = np.subtract(survey.fovea, (survey.disc.row, survey.disc.col))
    return float(np.degrees(np.arctan2(down, abs(across))))
