"""From the widths that vessels seem to have to those that a sharp photograph would show.

Blur widens a thin vessel and makes it fainter, and the profiles of all vessels together show how
much blur there is. A small perceptron reads both. Its inputs are ratios within the image: it knows
neither the pixel size, nor a vessel's class, nor how wide vessels usually are.
`python -m benchmarks.fitting.widths` fits it.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file

from vesselgraph.arrays import Array, Floats
from vesselgraph.tracing.cross_sections import Sections

WEIGHTS = Path(__file__).with_suffix(".safetensors")
# Of a vessel's darkness, as its weight in the two summaries of an image. Faint vessels count for
# little in either, since blur hides them.
POOL_POWERS = np.array((1.0, 2.5))[:, None]
# The image's usual wall over a vessel's width: below the first, the vessel is as wide as it seems.
SHARP, BLURRED = 0.13, 0.2


class Evidence(NamedTuple):
    """The perceptron's inputs. Fitting passes batches of them as tensors."""

    features: Any  # by station
    pools: Any  # by summary and station: weights that sum to 1
    blurred: Any  # by station, from 0 to 1


def deblurred_widths(sections: Sections) -> Floats:
    """In pixels, for each station."""
    widths: Floats = sections.widths * np.exp(log_factors(gather(sections), _bundled_weights()))
    return widths


def gather(sections: Sections) -> Evidence:
    widths, depths = sections.widths, np.maximum(sections.depths, 1e-3)
    # Each station stands for a like length of vessel, and dark lesions for no more than a trunk.
    darkness = widths * depths * sections.clarity + 1e-6
    pools = np.minimum(darkness / np.quantile(darkness, 0.95), 1) ** POOL_POWERS
    pools /= pools.sum(axis=1, keepdims=True)
    logs = np.log((widths, depths, np.maximum(sections.walls, 0.05 * widths)))
    usual = logs @ pools[0]
    first, second = sections.shapes
    features = (
        *(logs - usual[:, None]),
        logs[2] - logs[0] + 1,
        logs[1] / 2 + 1,
        *(first + second - 1),
        *np.abs(first - second)[1::2],
    )
    blurred = np.interp(np.exp(usual[2]) / widths, (SHARP, BLURRED), (0, 1))
    return Evidence(*(np.asarray(a, np.float32) for a in (np.transpose(features), pools, blurred)))


def log_factors(evidence: Evidence, weights: Mapping[str, Any]) -> Any:
    """The logarithm of true over apparent width. It takes arrays or tensors."""

    def layer(name: str, inputs: Any, more: Any = 0) -> Any:
        return (inputs @ weights[name] + weights[f"{name}_bias"] + more).clip(min=0)

    own = layer("own", layer("input", evidence.features))
    summaries = (evidence.pools @ own).reshape(*own.shape[:-2], 1, -1)
    image = layer("image", summaries) @ weights["context"]
    hidden = layer("hidden", layer("joined", own, image))
    return evidence.blurred * ((hidden @ weights["output"])[..., 0] + weights["output_bias"])


@cache
def _bundled_weights() -> dict[str, Array]:
    return load_file(WEIGHTS)
