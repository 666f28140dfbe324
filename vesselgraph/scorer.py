"""Tiny learned scorers: one hidden layer, stored as JSON beside the code that uses them."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from vesselgraph.arrays import Array, Floats


def log_odds(path: Path, features: Mapping[str, Array]) -> Floats:
    """Score each row of named columns. The scripts in `benchmarks/fitting` rebuild the files."""
    layers = _layers(path)
    table = np.column_stack([features[name] for name in layers["features"]])
    hidden = np.maximum(table @ layers["hidden"] + layers["hidden_bias"], 0)
    scores: Floats = hidden @ layers["output"] + layers["output_bias"]
    return scores


def probability(scores: Floats) -> Floats:
    """The probability that log odds stand for."""
    chances: Floats = 0.5 + 0.5 * np.tanh(scores / 2)
    return chances


@cache
def _layers(path: Path) -> dict[str, Array]:
    return {name: np.array(values) for name, values in json.loads(path.read_text()).items()}
