"""Write the list of biomarkers in docs/biomarkers.md from their registry.

python -m benchmarks.dictionary
"""

from dataclasses import replace
from itertools import groupby
from pathlib import Path

from vesselgraph.biomarkers.measures import BUILT_IN
from vesselgraph.biomarkers.registry import BY_CLASS, ONCE

PAGE = Path(__file__).parent.parent / "docs" / "biomarkers.md"
MARK = "<!-- The rest is written by `python -m benchmarks.dictionary`. -->\n"


def current_page():
    lines = []
    for group, members in groupby(BUILT_IN, key=lambda entry: entry.group):
        lines += [f"\n### {group.capitalize()}\n", "| Name | Classes | Regional | Definition |"]
        lines.append("|---|---|---|---|")
        for entry in members:
            column, *_ = replace(entry, labels=ONCE).columns[0]
            classes = {ONCE: "", BY_CLASS: "A, V"}.get(entry.labels, "A, V, all")
            regional = "yes" if entry.regional else ""
            lines.append(f"| `{column.name}` | {classes} | {regional} | {column.definition} |")
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
