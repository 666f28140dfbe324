"""The bundled networks alone, before any reasoning on the graph.

python -m benchmarks.network DATA
"""

import sys
from pathlib import Path

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from benchmarks.markdown import number, percent, print_table
from vesselgraph.metrics import pixel_scores, pool

RUNS = (  # split, modality, weights
    ("rite/test", "colour", "colour"),
    ("rite/test", "colour", "multiseg"),
    ("rite/test", "grey", "grey"),
    ("gave/test", "colour", "colour"),
    ("gave/test", "colour", "multiseg"),
    ("gave/test", "grey", "grey"),
    ("ravir/test", "grey", "grey"),
    ("ravir/test", "grey", "multiseg"),
)


def map_scores(chosen: list[Case], modality: str, weights: str | Path) -> list[str]:
    scores = pool(
        [
            pixel_scores(
                vg.predict_maps(case.path, modality=modality, weights=weights),
                case.labels(),
                fov=case.fov(),
            )
            for case in chosen
        ]
    )
    return [
        *(percent(scores[f"av_{name}"]) for name in ("accuracy_all", "accuracy_detected")),
        percent(scores["av_coverage"]),
        percent(scores["auc"], 2),
        number((scores["dice_artery"] + scores["dice_vein"]) / 2),
    ]


def main(data: Path) -> None:
    print_table(
        "The maps",
        ["Set", "Input", "Weights", "A/V all", "A/V detected", "Coverage", "AUC", "A/V Dice"],
        ([split, *run, *map_scores(cases(data, split), *run)] for split, *run in RUNS),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
