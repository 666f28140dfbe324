"""Fit vesselgraph/tracing/deblurring.safetensors, which takes the blur off widths.

python -m benchmarks.fitting.widths DATA CACHE
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from benchmarks.datasets import cases
from benchmarks.fitting.width_examples import photographed, rendered, repeated
from benchmarks.graph_cache import cached_graph, shots_by_eye
from vesselgraph.graph.codes import ARTERY, VEIN
from vesselgraph.tracing.deblurring import POOL_POWERS, WEIGHTS, Evidence, log_factors

HELD_OUT = 5  # every fifth photograph of each set, from the first, is left for benchmarks
# By set: photographs, degraded copies of each, and copies that are traced anew.
SETS = {
    "hrf": (24, 30, 7),
    "gave": (12, 12, 3),
    "fire": (14, 12, 3),
    "revisits": (44, 8, 1),
    "drishti": (10, 12, 2),
    "idrid": (10, 10, 2),
    "rite": (6, 10, 1),
    "ravir": (6, 10, 1),
}
REPEATS = ("revisits", "fire")  # ridb is left out, to judge the fit
LEAST_SHARPNESS = 0.24  # of a photograph whose estimate is an aim
RENDERED, UNITS, STEPS = 3000, 32, 8000


def subjects(data, cache, rng):
    """Photographs with true widths, other photographs, repeated ones, and rendered vessels."""
    known, others = [], []
    for name, (count, *copies) in SETS.items():
        found = cases(data, f"{name}/train", labelled=False)
        found = [case for index, case in enumerate(found) if index % HELD_OUT]
        for case in found[:: max(len(found) // count, 1)]:
            graph = cached_graph(case, cache)
            if graph and graph.scene.quality["sharpness"] >= LEAST_SHARPNESS:
                subject = photographed(case, graph, *copies, rng, labelled=name == "hrf")
                (others if subject.truth is None else known).append(subject)
    eyes = [repeated(eye) for name in REPEATS for eye in shots_by_eye(data, f"{name}/train", cache)]
    return known, others, list(filter(None, eyes)), [rendered(rng) for _ in range(RENDERED)]


def first_weights(features):
    sizes = dict.fromkeys(("own", "context", "joined", "hidden"), UNITS)
    sizes |= {"input": features, "image": len(POOL_POWERS) * UNITS}
    weights = {name: torch.randn(size, UNITS) / size**0.5 for name, size in sizes.items()}
    weights |= {f"{name}_bias": torch.zeros(UNITS) for name in sizes if name != "context"}
    weights |= {"output": torch.zeros(UNITS, 1), "output_bias": torch.zeros(1)}
    return {name: values.requires_grad_() for name, values in weights.items()}


def estimates(view, weights):
    evidence = Evidence(*map(torch.from_numpy, view.evidence))
    return torch.from_numpy(view.apparent).float() + log_factors(evidence, weights)


def loss_of(subject, weights, rng):
    """Errors of means over segments and over each class's wide vessels.

    Errors of single stations would reward pulling every width towards the image's average.
    """
    truth, views = subject.truth, subject.views
    if truth is None:
        with torch.no_grad():
            truth, views = estimates(views[0], weights).numpy(), views[1:]
    # The first view is the commonest in use, and the last few were traced for real.
    first, traced, any_one = 0, -1 - rng.integers(min(len(views), 5)), rng.integers(len(views))
    view = views[rng.choice((first, traced, any_one), p=(0.1, 0.3, 0.6))]
    truth = np.where(view.partners < 0, np.nan, truth[view.partners])
    valid = np.isfinite(truth)
    if not valid.any():
        return 0
    errors = (estimates(view, weights) - torch.from_numpy(np.nan_to_num(truth)).float())[valid]
    errors = errors - (errors - errors.clip(-0.7, 0.7)).detach()
    _, segments = np.unique(view.segments[valid], return_inverse=True)
    counts = np.bincount(segments)
    widths = np.exp(np.bincount(segments, truth[valid]) / counts)
    widths /= np.quantile(widths[segments], 0.95)
    sums = torch.zeros(len(counts)).index_add(0, torch.from_numpy(segments), errors)
    means = sums / torch.from_numpy(counts).float()
    loss = _mean(_soft_size(means), counts**1.5 * widths) + 0.1 * _soft_size(errors).mean()
    labels = view.labels[valid]
    for label in (ARTERY, VEIN):
        wide = (labels == label) * np.minimum(widths[segments], 1) ** 4
        if wide.any():
            loss = loss + _soft_size(_mean(errors, wide))
    return loss


def _soft_size(errors):
    return (errors**2 + 0.02**2).sqrt()


def _mean(values, shares):
    return values @ torch.from_numpy(shares / shares.sum()).float()


def fit(known, others, eyes, drawn, rng):
    torch.manual_seed(0)
    weights = first_weights(known[0].views[0].evidence.features.shape[1])
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=STEPS)
    recent = []
    for step in range(STEPS):
        # The estimate from a photograph is no aim until the estimator has learnt something.
        groups = [known, known, drawn, *([others, others, eyes] if step > STEPS / 5 else [])]
        loss = sum(loss_of(group[rng.integers(len(group))], weights, rng) for group in groups)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 2)
        optimiser.step()
        schedule.step()
        recent.append(loss.item() / len(groups))
        if (step + 1) % 500 == 0:
            print(f"step {step + 1}: loss {np.mean(recent[-500:]):.4f}", flush=True)
    save_file({name: values.detach() for name, values in weights.items()}, WEIGHTS)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path, help="a folder for the graphs")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    fit(*subjects(options.data, options.cache, rng), rng)


if __name__ == "__main__":
    main()
