"""The default method on photographs as they are, and made as poor as a clinic's.

python -m benchmarks.spoiled DATA [SPLIT]
"""

import sys

import vesselgraph as vg
from benchmarks.datasets import cases
from benchmarks.markdown import percent, print_table
from benchmarks.spoiling import spoiled
from vesselgraph.metrics import av_accuracy, pool


def main(data: str, split: str = "gave/test") -> None:
    rows = []
    for name, change in ("as they are", lambda pixels: pixels), ("spoiled", spoiled):
        scores = pool(
            [av_accuracy(vg.analyze(change(c.image())), c.labels()) for c in cases(data, split)]
        )
        rows.append(
            [name, percent(scores["av_accuracy_detected"], 2), percent(scores["av_coverage"])]
        )
    print_table(f"`{split}`", ["Photographs", "A/V detected, %", "Coverage, %"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
