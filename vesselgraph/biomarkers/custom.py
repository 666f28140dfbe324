"""Biomarkers that users add."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal, SupportsFloat, get_args

from vesselgraph.biomarkers.measures import BUILT_IN
from vesselgraph.biomarkers.registry import Biomarker, Unmeasurable
from vesselgraph.biomarkers.survey import Survey
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph

Unit = Literal["ratio", "count", "flag", "deg", "px", "px2", "per_px", "per_px2"]

# By the module of each function and its name as a biomarker, so that a second run replaces it.
_custom: dict[tuple[str, str], Biomarker] = {}


def biomarker[Function: Callable[..., Any]](
    unit: Unit, *, name: str | None = None, group: str = "custom"
) -> Callable[[Function], Function]:
    """Add a function of a graph to what `measure` gives, after the built-in biomarkers.

    The function takes a `VesselGraph` and returns a number, or raises `Unmeasurable` to give NaN
    with a reason. Its docstring is the definition in the data dictionary. It is not called for an
    empty or ungradable graph, nor in a region. Defining it again in its module replaces it.

    Parameters
    ----------
    unit : {"ratio", "count", "flag", "deg", "px", "px2", "per_px", "per_px2"}
        Of the number returned. All but the first three are appended to the column's name, and
        one in pixels is given in disc diameters and micrometres too.
    name : str, optional
        The name less its unit. By default it is the function's.
    group : str
        Its group in the data dictionary.

    Returns
    -------
    callable
        A decorator, which returns the function unchanged.

    Raises
    ------
    VesselGraphError
        If another biomarker has a column of the same name.

    Examples
    --------
    >>> @biomarker("px")
    ... def longest_segment(graph):
    ...     "The length of the longest segment."
    ...     return graph.segments["length_px"].max()
    >>> from vesselgraph.biomarkers import data_dictionary
    >>> [column.name for column in data_dictionary() if column.group == "custom"]
    ['longest_segment_px', 'longest_segment_um', 'longest_segment_dd']
    >>> set_custom_biomarkers([])
    """
    if unit not in get_args(Unit):
        raise VesselGraphError(f"a biomarker's unit is one of {get_args(Unit)}, not {unit!r}")

    def register(function: Function) -> Function:
        stem = name or getattr(function, "__name__", "")
        if not stem.isidentifier():
            raise VesselGraphError(f"give name= of letters, digits and underscores, not {stem!r}")
        entry = Biomarker(_OfGraph(function), stem, unit, function.__doc__ or "", group)
        key = function.__module__, stem
        others = [*BUILT_IN, *(other for at, other in _custom.items() if at != key)]
        taken = {column.name for other in others for column, *_ in other.columns}
        if clashes := [column.name for column, *_ in entry.columns if column.name in taken]:
            raise VesselGraphError(f"there is already a biomarker named {clashes[0]}")
        _custom[key] = entry
        return function

    return register


def custom_biomarkers() -> list[Biomarker]:
    """The entries that `biomarker` added in this process. They pickle if their functions do."""
    return list(_custom.values())


def set_custom_biomarkers(entries: Iterable[Biomarker]) -> None:
    """Make these the only custom biomarkers of this process.

    Parameters
    ----------
    entries : iterable of Biomarker
        What `custom_biomarkers` gave, here or in another process. An empty list removes all.
    """
    keyed = {(entry.function.__module__, entry.name): entry for entry in entries}
    _custom.clear()
    _custom.update(keyed)


class _OfGraph:
    """A user's function of a graph as a function of a survey. Unlike a closure, it pickles."""

    def __init__(self, function: Callable[[VesselGraph], object]) -> None:
        self.function, self.__module__ = function, function.__module__

    def __call__(self, survey: Survey) -> float:
        value = self.function(survey.graph)
        if not isinstance(value, SupportsFloat) or getattr(value, "ndim", 0) > 0:
            raise VesselGraphError(f"{self.function} must return one number, not {value!r}")
        if not math.isfinite(value):
            raise Unmeasurable(f"its function gave {value}")
        return float(value)
