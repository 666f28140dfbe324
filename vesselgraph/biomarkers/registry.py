"""The list of biomarkers, from which results, the data dictionary and the docs are made."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from vesselgraph.graph.codes import ARTERY, VEIN

# Raise this with any change that moves a value for the same graph (tests/test_definitions.py).
DEFINITIONS_VERSION = 1

ALL = -1  # vessels of any label
ONCE = (ALL,)
BY_CLASS = (ARTERY, VEIN)
BY_CLASS_AND_ALL = (ARTERY, VEIN, ALL)
NAME_SUFFIXES = {ARTERY: "_artery", VEIN: "_vein", ALL: ""}
PLURALS = {ARTERY: "arteries", VEIN: "veins", ALL: "vessels"}

LENGTH_UNITS = ("px", "um", "dd")
# A unit that holds "px" is a power of length, and is also given in the other units of length.
LENGTH_POWERS = {"px": 1, "px2": 2, "per_px": -1, "per_px2": -2, "um": 1}

Function = TypeVar("Function", bound=Callable[..., object])


class Unmeasurable(Exception):
    """Raised by a biomarker in place of a value. The message is the reason that users see."""


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Column:
    """One entry of the data dictionary. Every value is a float."""

    name: str
    unit: str
    definition: str
    group: str


@dataclass(frozen=True)
class Biomarker:
    """A function of a `Survey`, and of a label too unless `labels` is ONCE."""

    name: str
    unit: str
    definition: str
    group: str
    function: Callable[..., float | Estimate]
    labels: tuple[int, ...]
    regional: bool

    def columns(self, label: int) -> Iterator[tuple[Column, str | None]]:
        """The columns for one label, each with its unit of length, if it has one."""
        stem = self.name + NAME_SUFFIXES[label]
        definition = self.definition.replace("{vessels}", PLURALS[label])
        lengths = LENGTH_UNITS if "px" in self.unit else ("um",) if self.unit == "um" else (None,)
        for length in lengths:
            unit = self.unit.replace("px", length or "")
            name = stem if unit in ("ratio", "count", "flag") else f"{stem}_{unit}"
            yield Column(name, unit, definition, self.group), length


REGISTRY: list[Biomarker] = []
_GROUP_OF_MODULE = {
    "anatomy": "landmarks",
    "av_crossings": "crossings",
    "grading": "quality",
    "spread": "network",
    "tortuosity": "shape",
    "widths": "calibre",
}


def biomarker(
    unit: str,
    labels: tuple[int, ...] = ONCE,
    *,
    regional: bool = False,
    name: str | None = None,
    definition: str | None = None,
) -> Callable[[Function], Function]:
    """Register a function under its own name, with its docstring as the definition.

    Its module names the group. A `regional` one can be measured in any region.
    """

    def register(function: Function) -> Function:
        text = " ".join((definition or inspect.getdoc(function) or "").split())
        module = function.__module__.rpartition(".")[2]
        group = _GROUP_OF_MODULE.get(module, module)
        entry = (name or function.__name__, unit, text, group, function, labels, regional)
        REGISTRY.append(Biomarker(*entry))  # type: ignore[arg-type]
        return function

    return register
