"""What was learnt from repeated photographs. `benchmarks.fitting.repeats` writes the file."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from vesselgraph.biomarkers.registry import Column

PATH = Path(__file__).with_suffix(".json")


@cache
def calibration() -> dict[str, Any]:
    fitted: dict[str, Any] = json.loads(PATH.read_text("utf-8"))
    return fitted


def core_first(name: str) -> int:
    """A key that sorts the core columns to the front, and leaves the others in their order."""
    core: list[str] = calibration()["core"]
    return core.index(_in_pixels(name)) if _in_pixels(name) in core else len(core)


def with_figures(column: Column) -> Column:
    """A built-in column with what is known of how it repeats."""
    name, fitted = _in_pixels(column.name), calibration()
    icc, variation, rho = fitted["repeatability"].get(name, (None, None, None))
    return replace(
        column, core=name in fitted["core"], icc=icc, variation_percent=variation, sharpness_rho=rho
    )


def _in_pixels(name: str) -> str:
    """Micrometres repeat as pixels do."""
    return name.replace("_um", "_px")
