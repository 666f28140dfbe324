"""Tiny learned scorers: one hidden layer, stored as JSON beside the code that uses them."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from vesselgraph.arrays import Floats


def log_odds(path: Path, features: Floats) -> Floats:
    """Score each row of features. `benchmarks/fit_*.py` rebuild the files."""
    layers = _layers(path)
    hidden = np.maximum(features @ layers["hidden"] + layers["hidden_bias"], 0)
    scores: Floats = hidden @ layers["output"] + layers["output_bias"]
    return scores


def probability(scores: Floats) -> Floats:
    """The probability that log odds stand for."""
    chances: Floats = 0.5 + 0.5 * np.tanh(scores / 2)
    return chances


@cache
def _layers(path: Path) -> dict[str, Floats]:
    return {name: np.array(values) for name, values in json.loads(path.read_text()).items()}
