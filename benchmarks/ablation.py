"""What each part of the default method adds: `python -m benchmarks.ablation DATA`."""

import sys

from benchmarks.datasets import cases
from benchmarks.markdown import number, percent, print_table
from vesselgraph import metrics, predict_maps
from vesselgraph.graph.drawing import values_at
from vesselgraph.labelling import correction, propagate_labels, vote_segments
from vesselgraph.methods.learned import run_networks
from vesselgraph.methods.scenes import read_scene
from vesselgraph.tracing.pipeline import trace_maps


def traced(maps, scene):
    return trace_maps(scene, **vars(maps))


def tree_majority(maps, scene):
    graph = trace_maps(scene, vessels=maps.vessels)
    votes = values_at(maps.artery - maps.vein, graph.point_coords)
    return propagate_labels(vote_segments(graph, votes))


def corrected(maps, scene):
    maps = correction.correct_maps(maps, scene)
    return trace_maps(scene, **vars(maps), drop_specks=True, drop_rim=True)


STEPS = {
    "The maps, traced class by class": traced,
    "Instead: each tree's majority": tree_majority,
    "Faint ridges, soft links, no specks": lambda m, scene: corrected(m, scene.replace(disc=None)),
    "+ flow from the disc (the default)": corrected,
}


def main(data):
    scores = {"The maps alone": []} | {step: [] for step in STEPS}
    for case in cases(data, "rite/test"):
        pixels, scene = read_scene(case.path, fov=None)
        seen, labels = run_networks(pixels, scene)._replace(photograph=None), case.labels()
        scores["The maps alone"].append(metrics.av_accuracy(predict_maps(pixels), labels))
        for step, trace in STEPS.items():
            graph = seen.to_image(trace(seen.maps, seen.working_scene))
            both = metrics.av_accuracy(graph, labels) | metrics.junction_f1(graph, case.junctions())
            scores[step].append(metrics.Scores(both))
    rows = [
        [
            step,
            percent(pooled["av_accuracy_detected"], digits=2),
            percent(pooled["av_coverage"]),
            number(pooled.get("junction_f1")),
        ]
        for step, pooled in zip(scores, map(metrics.pool, scores.values()), strict=True)
    ]
    print_table("`rite/test`", ["Step", "A/V detected, %", "Coverage, %", "Junction F1"], rows)


if __name__ == "__main__":
    main(sys.argv[1])
