"""Write the list of biomarkers in docs/biomarkers.md from their registry.

python -m benchmarks.dictionary
"""

from itertools import groupby
from pathlib import Path

from vesselgraph.biomarkers.registry import ALL, BY_CLASS, ONCE, REGISTRY
from vesselgraph.biomarkers.results import GROUPS

PAGE = Path(__file__).parent.parent / "docs" / "biomarkers.md"
MARK = "<!-- The rest is written by `python -m benchmarks.dictionary`. -->\n"


def current_page():
    lines = []
    entries = sorted(REGISTRY, key=lambda entry: GROUPS.index(entry.group))
    for group, members in groupby(entries, key=lambda entry: entry.group):
        lines += [f"\n### {group.capitalize()}\n", "| Name | Classes | Regional | Definition |"]
        lines.append("|---|---|---|---|")
        for entry in members:
            column, _ = next(entry.columns(ALL))
            classes = {ONCE: "", BY_CLASS: "A, V"}.get(entry.labels, "A, V, all")
            lines.append(
                f"| `{column.name}` | {classes} | {'yes' * entry.regional} | {column.definition} |"
            )
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
