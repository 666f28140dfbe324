"""Fit method="nir" on ravir/train: python -m benchmarks.fitting.nir DATA [--folds N].

Point features and link features are weighted together, by gradient descent through belief
propagation. With `--folds` nothing is written: each image is scored with weights fitted without it.
"""

import argparse
import json
from typing import NamedTuple

import numpy as np
import torch

from benchmarks.datasets import Case, cases
from benchmarks.markdown import percent, print_table
from vesselgraph.graph.drawing import values_at
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.scene import Scene
from vesselgraph.labelling.beliefs import DAMPING
from vesselgraph.labelling.contrast import contrast_features
from vesselgraph.labelling.links import Links, Weights, find_links, segment_evidence
from vesselgraph.methods.nir import WEIGHTS, Tracing, carry_over, label_tracings, trace_vessels
from vesselgraph.metrics import centreline_accuracy, pool

STEPS = 60
ROUNDS = 24
DECAY = 0.008
# Where the descent starts and what the decay pulls towards, on standardised features.
START = {
    "point": {"centre": 0.4, "mean": 0.4, "mean_by_width": 0.4},
    "continuation": {"bias": 2.0},
    "crossing": {"bias": -0.5},
    "facing": {"bias": -1.0},
    "alongside": {"bias": -1.2, "rays": 0.4},
}


class Example(NamedTuple):
    """One graph, with a row per segment in `evidence` and in `points` (on arteries, on veins)."""

    evidence: dict[str, np.ndarray]
    links: dict[str, Links]
    points: np.ndarray


def trace(pixels: np.ndarray, labels: VesselMaps) -> tuple[Tracing, VesselMaps]:
    tracing = trace_vessels(pixels, Scene(pixels.shape))
    reduced = {name: tracing.view.reduce(mask) > 0.5 for name, mask in vars(labels).items()}
    return tracing, VesselMaps(**reduced)


def views(case: Case) -> list[tuple[Tracing, VesselMaps]]:
    """The image, and an enlarged and transposed crop of it, which traces differently."""
    pixels, labels = case.image(), case.labels()
    top, left = np.random.default_rng(list(case.id.encode())).integers(168, size=2)
    crop = np.s_[top : top + 600, left : left + 600]
    cropped = VesselMaps(**{name: mask[crop].T for name, mask in vars(labels).items()})
    return [trace(pixels, labels), trace(pixels[crop].T, cropped)]


def examples(tracing: Tracing, labels: VesselMaps) -> list[Example]:
    first, found = tracing.graphs[0], []
    features = contrast_features(first, tracing.grey)
    table = np.column_stack(list(features.values())) * first.point_measured[:, None]
    for graph in tracing.graphs:
        evidence = [segment_evidence(graph, column) for column in carry_over(table, first, graph).T]
        on = [values_at(mask, graph.point_coords) for mask in (labels.artery, labels.vein)]
        points = np.column_stack([graph.sum_by_segment(hits) for hits in on])
        found.append(Example(dict(zip(features, evidence, strict=True)), find_links(graph), points))
    return found


def stack(tables: list[dict[str, np.ndarray]]) -> torch.Tensor:
    return torch.tensor(np.vstack([np.column_stack(list(t.values())) for t in tables])).float()


def beliefs(evidence: torch.Tensor, pairs: torch.Tensor, couplings: torch.Tensor) -> torch.Tensor:
    """`marginal_log_odds`, with gradients."""
    senders, receivers = pairs.T.ravel(), pairs.flip(1).T.ravel()
    strengths = torch.tanh(couplings.clamp(-8, 8) / 2).repeat(2)
    messages, odds = torch.zeros(len(senders)), evidence
    for _ in range(ROUNDS):
        incoming = odds.index_select(0, senders) - messages.roll(len(pairs))
        fresh = 2 * torch.atanh(strengths * torch.tanh(incoming / 2))
        messages = DAMPING * messages + (1 - DAMPING) * fresh
        odds = evidence.index_add(0, receivers, messages)
    return odds


def fit(batch: list[Example]) -> Weights:
    kinds = batch[0].links
    names = {"point": list(batch[0].evidence)} | {k: list(kinds[k].features) for k in kinds}
    tables = {"point": stack([example.evidence for example in batch])}
    tables |= {kind: stack([example.links[kind].features for example in batch]) for kind in kinds}
    firsts = np.cumsum([0] + [len(example.points) for example in batch])
    pairs = [e.links[k].segments + firsts[i] for k in kinds for i, e in enumerate(batch)]
    pairs = torch.tensor(np.vstack(pairs))
    points = torch.tensor(np.vstack([example.points for example in batch])).float()
    start = {k: torch.tensor([START[k].get(name, 0.0) for name in names[k]]) for k in names}
    free = {kind: values.clone().requires_grad_() for kind, values in start.items()}
    moments = {kind: (tables[kind][:, 1:].mean(0), tables[kind][:, 1:].std(0)) for kind in kinds}

    def raw_weights() -> dict[str, torch.Tensor]:
        raw = {"point": free["point"]}
        for kind, (mean, deviation) in moments.items():  # the first link feature is the bias
            slopes = 2 * free[kind][1:] / deviation
            raw[kind] = torch.cat([2 * free[kind][:1] - slopes @ mean, slopes])
        return raw

    optimiser = torch.optim.Adam(free.values(), betas=(0.8, 0.95))
    for step in range(STEPS):
        sums = {kind: tables[kind] @ weights for kind, weights in raw_weights().items()}
        couplings = [kinds[kind].sign * torch.nn.functional.softplus(sums[kind]) for kind in kinds]
        # The reference has errors of its own, so no point may cost without bound.
        artery = 0.02 + 0.96 * torch.sigmoid(beliefs(sums["point"], pairs, torch.cat(couplings)))
        loss = -(points * torch.column_stack([artery, 1 - artery]).log()).sum() / points.sum()
        loss += DECAY * sum(((free[kind] - start[kind]) ** 2).sum() for kind in free)
        optimiser.param_groups[0]["lr"] = 0.06 * (1 - step / STEPS)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return {
        kind: {name: round(w, 3) for name, w in zip(names[kind], weights.tolist(), strict=True)}
        for kind, weights in raw_weights().items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--folds", type=int)
    arguments = parser.parse_args()
    train = cases(arguments.data, "ravir/train")
    traced = [views(case) for case in train]
    batches = [[e for view in image for e in examples(*view)] for image in traced]
    if not arguments.folds:
        weights = fit([example for batch in batches for example in batch])
        WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
        return
    # One image is in the set twice, and must not be on both sides.
    contents = [case.image().tobytes() for case in train]
    folds = np.array([contents.index(content) for content in contents]) % arguments.folds
    scores = []
    for fold in range(arguments.folds):
        weights = fit([example for i in np.flatnonzero(folds != fold) for example in batches[i]])
        for tracing, labels in (traced[i][0] for i in np.flatnonzero(folds == fold)):
            graph = label_tracings(tracing.graphs, tracing.grey, weights)
            scores.append(centreline_accuracy(graph, labels))
    row = [percent(pool(scores)[f"centreline_{name}"]) for name in ("accuracy", "coverage")]
    print_table("Cross-validation on ravir/train, %", ["Accuracy", "Coverage"], [row])


if __name__ == "__main__":
    main()
