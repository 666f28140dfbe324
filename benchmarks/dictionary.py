"""Write the list of biomarkers in docs/biomarkers.md from their registry.

python -m benchmarks.dictionary
"""

import textwrap
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from benchmarks.markdown import number
from vesselgraph.biomarkers import data_dictionary
from vesselgraph.biomarkers.calibration import with_figures
from vesselgraph.biomarkers.measures import BUILT_IN
from vesselgraph.biomarkers.registry import BY_CLASS, ONCE

PAGE = Path(__file__).parent.parent / "docs" / "biomarkers.md"
MARK = "<!-- The rest is written by `python -m benchmarks.dictionary`. -->\n"


HEADER = "| Name | Classes | Regional | Definition | ICC | Within-eye, % | ρ |\n" + "|---" * 7 + "|"
FIGURES = {"icc": 2, "variation_percent": 1, "sharpness_rho": 2}  # with their decimals


def current_page():
    core = (f"`{c.name}`" for c in data_dictionary() if c.core and "um" not in c.unit)
    lines = ["\n### The core set\n", textwrap.fill(", ".join(core) + ".", 100)]
    for group, members in groupby(BUILT_IN, key=lambda entry: entry.group):
        lines += [f"\n### {group.capitalize()}\n", HEADER]
        for entry in members:
            column, *_ = replace(entry, labels=ONCE).columns[0]
            classes = {ONCE: "", BY_CLASS: "A, V"}.get(entry.labels, "A, V, all")
            regional = "yes" if entry.regional else ""
            cells = (f"`{column.name}`", classes, regional, column.definition, *_figures(entry))
            lines.append(f"| {' | '.join(cells)} |")
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


def _figures(entry):
    columns = [with_figures(c) for c, _, length in entry.columns if length in (None, "px")]
    for name, decimals in FIGURES.items():
        yield ", ".join(number(getattr(column, name), decimals) for column in columns).strip(", ")


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
