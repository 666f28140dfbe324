"""Measuring a graph: every registered biomarker, in every unit."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from vesselgraph.arrays import Array
from vesselgraph.biomarkers import registry
from vesselgraph.biomarkers.calibration import core_first, with_figures
from vesselgraph.biomarkers.custom import custom_biomarkers
from vesselgraph.biomarkers.measures import BUILT_IN, grading
from vesselgraph.biomarkers.registry import ALL, Biomarker, Column, Estimate, Unmeasurable
from vesselgraph.biomarkers.survey import Survey, shared
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph


@dataclass(frozen=True, eq=False, repr=False)
class Measurements(Mapping[str, float]):
    """Biomarkers by name. A value is NaN exactly where `reasons` says why.

    Attributes
    ----------
    reasons : mapping of str to str
        Why each NaN could not be measured.
    intervals : mapping of str to (float, float)
        The 95% interval of each equivalent and ratio that has a value.
    eye : {"left", "right", None}
        As given, or as the landmarks show it.
    definitions_version : int
        Rises with any release in which the same graph gives another value.
    """

    _values: Mapping[str, float]
    reasons: Mapping[str, str]
    intervals: Mapping[str, tuple[float, float]]
    eye: str | None
    definitions_version: int = registry.DEFINITIONS_VERSION

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        main = (name for name in ("avr", "avr_arcades", "crae_px", "crve_px") if name in self)
        return (
            f"Measurements({''.join(f'{name}={self[name]:.3f}, ' for name in main)}"
            f"{len(self) - len(self.reasons)} of {len(self)} measured, "
            f"definitions_version={self.definitions_version})"
        )


def measure(
    graph: VesselGraph,
    *,
    names: Iterable[str] | None = None,
    region: str | Array = "field",
    axial_length_mm: float | None = None,
    definitions_version: int | None = None,
) -> Measurements:
    """Every biomarker of a graph. What cannot be measured is NaN, with its cause in `.reasons`.

    Lengths come in pixels (`_px`) and disc diameters (`_dd`), and in micrometres (`_um`) only if
    the graph has a pixel size. `data_dictionary` defines each column.

    Parameters
    ----------
    graph : VesselGraph
        From `analyze`, `from_masks` or `load`.
    names : iterable of str, optional
        Work out only these columns.
    region : str or ndarray
        One of `REGIONS`, or a mask of the image's shape. Outside "field", only the biomarkers
        that can be confined to a region are given.
    axial_length_mm : float, optional
        Corrects micrometres for the eye's magnification. The graph's pixel size is taken to
        assume an eye 24.385 mm long.
    definitions_version : int, optional
        The version that a study was written for. A release that has another raises an error,
        where it would otherwise give shifted numbers.

    Returns
    -------
    Measurements
        A mapping of floats by column name.

    Raises
    ------
    VesselGraphError
        For an unknown name or region, an implausible pixel size or axial length, or another
        version of the definitions.

    Examples
    --------
    >>> import numpy as np
    >>> import vesselgraph as vg
    >>> mask = np.zeros((60, 100), bool)
    >>> mask[28:33, 10:90] = True
    >>> m = vg.measure(vg.from_masks(artery=mask), names=["width_artery_px", "crae_px"])
    >>> round(m["width_artery_px"])
    5
    >>> m["crae_px"], m.reasons["crae_px"]
    (nan, 'the optic disc is not known')
    """
    if definitions_version not in (None, registry.DEFINITIONS_VERSION):
        raise VesselGraphError(
            f"definitions version {definitions_version!r} was asked for, "
            f"but this release has version {registry.DEFINITIONS_VERSION}"
        )
    survey = Survey(graph, region, axial_length_mm)
    values, reasons, intervals = {}, {}, {}
    for entry, columns in _wanted(survey, names):
        labels = {label for _, label, _ in columns}
        results = {label: _evaluate(survey, entry, label) for label in labels}
        for column, label, length in columns:
            try:
                if isinstance(result := results[label], str):
                    raise Unmeasurable(result)
                factor = (
                    survey.per_px(length) ** registry.LENGTH_POWERS[entry.unit] if length else 1
                )
            except Unmeasurable as failure:
                values[column.name], reasons[column.name] = math.nan, str(failure)
                continue
            if isinstance(result, Estimate):
                intervals[column.name] = float(result.low * factor), float(result.high * factor)
                result = result.value
            values[column.name] = float(result * factor)
    values = {name: values[name] for name in sorted(values, key=core_first)}
    return Measurements(values, reasons, intervals, None if _fault(survey, ALL) else survey.eye)


def data_dictionary() -> list[Column]:
    """Every column that `measure` can give, custom ones included.

    Returns
    -------
    list of Column
        In the order of `measure`, with the core columns first.

    Examples
    --------
    >>> data_dictionary()[0].definition
    'Arteriovenous ratio: crae over crve.'
    """
    columns = [with_figures(column) for entry in BUILT_IN for column, *_ in entry.columns]
    columns += [column for entry in custom_biomarkers() for column, *_ in entry.columns]
    return sorted(columns, key=lambda column: core_first(column.name))


def _wanted(
    survey: Survey, names: Iterable[str] | None
) -> Iterator[tuple[Biomarker, list[tuple[Column, int, str | None]]]]:
    """Each biomarker of the survey's region, with those of its columns that are asked for."""
    entries = [e for e in (*BUILT_IN, *custom_biomarkers()) if e.regional or survey.whole_field]
    lengths = {column.name: length for entry in entries for column, _, length in entry.columns}
    if names is None:
        names = (name for name in lengths if lengths[name] != "um" or survey.um_per_px)
    wanted = {names} if isinstance(names, str) else set(names)
    if unknown := sorted(wanted - set(lengths)):
        raise VesselGraphError(f"no biomarker of this region is named {', '.join(unknown)}")
    for entry in entries:
        yield entry, [each for each in entry.columns if each[0].name in wanted]


def _evaluate(survey: Survey, entry: Biomarker, label: int) -> float | Estimate | str:
    """A biomarker's value in pixels, or the reason that it has none."""
    if entry not in grading.GROUP and (fault := _fault(survey, label)):
        return fault
    labels = () if entry.labels == registry.ONCE else (label,)
    try:
        return entry.function(survey, *labels)
    except Unmeasurable as failure:
        return str(failure)


@shared
def _fault(survey: Survey, label: int) -> str | None:
    """Why nothing at all can be said about one class of vessels."""
    if label != ALL:
        if (survey.graph.segment_labels == label).any():
            return _fault(survey, ALL)
        return _fault(survey, ALL) or f"the graph has no {registry.PLURALS[label]}"
    if fault := grading.why_ungradable(survey):
        return fault
    try:
        if not survey.whole_field and not survey.area.area_px:
            return "the region lies outside the field"
    except Unmeasurable as failure:
        return str(failure)
    return None
