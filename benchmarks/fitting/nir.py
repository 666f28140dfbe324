"""Fit method="nir" on `train` splits: python -m benchmarks.fitting.nir DATA [--folds N].

Point features and link features are weighted together, by gradient descent through belief
propagation, and k-means is then fitted on what they give. With `--folds` nothing is written: each
image is scored by a model fitted without it, though the network that finds its vessels saw it.
"""

import argparse
import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

import vesselgraph as vg
from benchmarks.datasets import cases
from benchmarks.markdown import percent, print_table
from vesselgraph.graph.drawing import values_at
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.imaging.view import to_grey
from vesselgraph.labelling.beliefs import DAMPING
from vesselgraph.labelling.contrast import contrast_features
from vesselgraph.labelling.links import Links, Weights, find_links, segment_evidence
from vesselgraph.labelling.profiles import Clusters, fit_clusters, gibs_features, vessel_profiles
from vesselgraph.methods.dispatch import Request
from vesselgraph.methods.nir import FITTED, Model, label_vessels, pooled_features
from vesselgraph.methods.nir_vessels import Tracing, trace_vessels
from vesselgraph.methods.scenes import read_scene
from vesselgraph.metrics import centreline_accuracy, pool

COLOUR_SETS = ("rite/train", "gave/train", "hrf/train")  # their green channels
EVERY_COLOUR = 2  # all of them would outweigh the near-infrared images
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
    """One tracing, with a row per segment in `evidence` and in `points` (on arteries, on veins)."""

    group: str
    picture: int  # one is in RAVIR twice, and must not be on both sides of a fold
    tracing: Tracing
    labels: VesselMaps
    evidence: dict[str, np.ndarray]
    links: dict[str, Links]
    points: np.ndarray


def examples(data: str) -> Iterator[Example]:
    """Each image traced by the network, and the near-infrared ones by the filters too.

    `ravir/unlabelled` is model-labelled, by the default method.
    """
    infrared = cases(data, "ravir/train") + cases(data, "ravir/unlabelled", labelled=False)
    coloured = [case for split in COLOUR_SETS for case in cases(data, split)[::EVERY_COLOUR]]
    pictures: dict[bytes, int] = {}
    for case in infrared + coloured:
        grey = to_grey(case.image())
        picture = pictures.setdefault(grey.tobytes(), len(pictures))
        labels = case.labels() if case.labels_path.exists() else vg.analyze(grey).to_masks()
        for network in (True, False) if case in infrared else (True,):
            tracing = trace_vessels(*read_scene(grey, fov=None), Request(network=network))
            yield example(f"`{case.split}`, `network={network}`", picture, tracing, labels)


def example(group: str, picture: int, tracing: Tracing, labels: VesselMaps) -> Example:
    graph = tracing.graph
    labels = VesselMaps(*(tracing.frame.resample(mask) > 100 for mask in vars(labels).values()))
    features = contrast_features(graph, tracing.grey)
    evidence = {name: segment_evidence(graph, column) for name, column in features.items()}
    on = [values_at(mask, graph.point_coords) for mask in (labels.artery, labels.vein)]
    points = np.column_stack([graph.sum_by_segment(hits) for hits in on])
    return Example(group, picture, tracing, labels, evidence, find_links(graph), points)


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


def fit_weights(batch: list[Example]) -> Weights:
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


def features_of(each: Example, weights: Weights) -> np.ndarray:
    return pooled_features(each.tracing.graph, each.tracing.grey, weights)


def fit(batch: list[Example]) -> tuple[Weights, Clusters]:
    weights = fit_weights(batch)
    return weights, fit_clusters(np.vstack([features_of(each, weights) for each in batch]))


def paper_clusters(data: str) -> Clusters:
    """k-means needs no labels."""
    features, request = [], Request(variant="paper", network=False)
    for split in "ravir/train", "ravir/unlabelled":
        for case in cases(data, split, labelled=False):
            graph, grey, *_ = trace_vessels(*read_scene(case.path, fov=None), request)
            features.append(gibs_features(vessel_profiles(graph, grey)))
    return fit_clusters(np.vstack(features))


def cross_validate(batch: list[Example], folds: int) -> None:
    scores: dict[str, list] = {each.group: [] for each in batch}
    for fold in range(folds):
        weights, clusters = fit([each for each in batch if each.picture % folds != fold])
        for each in (each for each in batch if each.picture % folds == fold):
            graph = label_vessels(each.tracing.graph, features_of(each, weights), clusters)
            scores[each.group].append(centreline_accuracy(graph, each.labels))
    names = "centreline_accuracy", "centreline_coverage"
    rows = [[group, *(percent(pool(each)[n]) for n in names)] for group, each in scores.items()]
    print_table("Cross-validation, %", ["Images", "Accuracy", "Coverage"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--folds", type=int)
    arguments = parser.parse_args()
    batch = list(examples(arguments.data))
    if arguments.folds:
        cross_validate(batch, arguments.folds)
        return
    weights, *clusters = Model(*fit(batch), paper_clusters(arguments.data))
    fitted = dict(
        zip(Model._fields, [weights, *(each._asdict() for each in clusters)], strict=True)
    )
    FITTED.write_text(json.dumps(fitted, indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main()
