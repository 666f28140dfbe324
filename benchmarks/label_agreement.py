"""How often two photographs of one eye give a vessel different labels.

python -m benchmarks.label_agreement DATA CACHE [test | train]
"""

import sys
from itertools import combinations
from pathlib import Path

import numpy as np

import vesselgraph as vg
from benchmarks.graph_cache import shots_by_eye
from benchmarks.markdown import percent, print_table


def differing(first: vg.VesselGraph, second: vg.VesselGraph) -> np.ndarray:
    """For each matched centreline point, whether its labels differ."""
    partners = vg.visits.match(first, second).points()["partner"].to_numpy()
    ours, theirs = (graph.segment_labels[graph.point_segments] for graph in (first, second))
    return (ours != theirs[partners])[partners >= 0]


def main(data: Path, cache: Path, split: str = "test") -> None:
    rows = []
    for name in f"revisits/{split}", f"fire/{split}", "ridb/train":
        pairs = [
            differing(first, second)
            for shots in shots_by_eye(data, name, cache)
            for (_, first), (_, second) in combinations(shots, 2)
        ]
        median = np.median([pair.mean() for pair in pairs])
        rows.append(
            [f"`{name}`", len(pairs), percent(np.concatenate(pairs).mean()), percent(median)]
        )
    print_table("Matched points whose labels differ, %", ["Set", "Pairs", "Pooled", "Median"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
