"""What a biomarker is: the entries that results, the data dictionary and the docs come from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from vesselgraph.graph.codes import ARTERY, VEIN

# Raise this with any change that moves a value for the same graph (tests/test_definitions.py).
DEFINITIONS_VERSION = 2

ALL = -1  # vessels of any label
ONCE = (ALL,)
BY_CLASS = (ARTERY, VEIN)
BY_CLASS_AND_ALL = (ARTERY, VEIN, ALL)
NAME_SUFFIXES = {ARTERY: "_artery", VEIN: "_vein", ALL: ""}
PLURALS = {ARTERY: "arteries", VEIN: "veins", ALL: "vessels"}

PLACE = "place"  # a row or column of the image: in pixels, and in no other unit
LENGTH_UNITS = ("px", "um", "dd")
# A unit that holds "px" is a power of length, and is also given in the other units of length.
LENGTH_POWERS = {"px": 1, "px2": 2, "per_px": -1, "per_px2": -2, "um": 1}


class Unmeasurable(Exception):
    """Raised by a biomarker in place of a value. The message is the reason that users see."""


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Column:
    """One entry of the data dictionary.

    Attributes
    ----------
    name, unit, definition, group : str
    core : bool
        Whether it is one of the few to start from. These come first.
    icc, variation_percent : float or None
        Its intraclass correlation, and its within-eye standard deviation as a percentage of the
        mean, between two clinic photographs of one eye. None where it was not measured.
    sharpness_rho : float or None
        Its rank correlation with `sharpness`, among gradable clinic photographs.
    """

    name: str
    unit: str
    definition: str
    group: str
    core: bool = False
    icc: float | None = None
    variation_percent: float | None = None
    sharpness_rho: float | None = None


@dataclass(frozen=True, eq=False)
class Biomarker:
    """A function of a `Survey`, and of a label too unless `labels` is ONCE.

    A `regional` one can be measured in any region.
    """

    function: Callable[..., float | Estimate]
    name: str
    unit: str
    definition: str
    group: str
    labels: tuple[int, ...] = ONCE
    regional: bool = False

    @cached_property
    def columns(self) -> list[tuple[Column, int, str | None]]:
        """Each column with its label, and its unit of length if it has one."""
        lengths = LENGTH_UNITS if "px" in self.unit else ("um",) if self.unit == "um" else (None,)
        columns = []
        for label, length in product(self.labels, lengths):
            stem, unit = self.name + NAME_SUFFIXES[label], self.unit.replace("px", length or "")
            name = stem if unit in ("ratio", "count", "flag") else f"{stem}_{unit}"
            if unit == PLACE:
                name, unit = stem, "px"
            definition = " ".join(self.definition.split()).replace("{vessels}", PLURALS[label])
            columns.append((Column(name, unit, definition, self.group), label, length))
        return columns


class Group(list[Biomarker]):
    """The built-in biomarkers under one heading of the data dictionary, in their order."""

    def __init__(self, name: str) -> None:
        self.name = name

    def biomarker[Function: Callable[..., Any]](
        self, unit: str, labels: tuple[int, ...] = ONCE, *, regional: bool = False
    ) -> Callable[[Function], Function]:
        """Add a function under its own name, with its docstring as the definition."""

        def register(function: Function) -> Function:
            name, text = function.__name__, function.__doc__ or ""
            self.append(Biomarker(function, name, unit, text, self.name, labels, regional))
            return function

        return register
