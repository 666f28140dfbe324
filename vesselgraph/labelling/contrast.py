"""How each stretch of a vessel, 16 points long, differs from other vessels of its width nearby.

In the near infrared, width and lighting change a vessel's grey far more than its class does.
Lengths are in pixels of a 30° image that is 768 across.
"""

import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.graph.model import VesselGraph
from vesselgraph.imaging.enhance import log_brightness, relative_brightness
from vesselgraph.imaging.sections import sample_across
from vesselgraph.labelling.profiles import SAMPLES, gibs_features, vessel_edges, vessel_profiles

_STRETCH_POINTS = 16
_NEARBY_PX = 80
# These two say where and how wide a vessel is, so their trend with width is not taken out.
_SETTING = ("light", "width")


def contrast_features(graph: VesselGraph, grey: Array) -> dict[str, Floats]:
    """Named features of each point, as standard scores against comparable vessels.

    Each also comes multiplied by the vessel's relative width (`<name>_by_width`), since thin and
    wide vessels show their class in different ways. The graph must not be empty.
    """
    measures = _measures(graph, grey)
    opens = (np.arange(graph.n_points) - graph.offsets[graph.point_segments]) % _STRETCH_POINTS == 0
    starts, counted = np.flatnonzero(opens), np.where(graph.point_measured, 1 + 1e-3, 1e-3)
    sizes = np.add.reduceat(counted, starts)
    table = np.column_stack([graph.point_coords, *measures.values()])
    table = np.add.reduceat(table * counted[:, None], starts) / sizes[:, None]
    coords, values = table[:, :2], table[:, 2:]
    values = values - np.average(values, axis=0, weights=sizes)
    widths = values[:, -1].copy()
    usual_widths = np.clip(widths, *np.quantile(widths, [0.02, 0.98]))

    powers = np.vander(usual_widths, 3)
    optical = values[:, : -len(_SETTING)]
    weighted = powers.T * sizes
    optical -= powers @ np.linalg.solve(weighted @ powers + np.eye(3), weighted @ optical)
    vessels = graph.segment_vessels[graph.point_segments[starts]]
    scores = _against_peers(values, widths, coords, vessels, sizes)

    columns = dict(zip(measures, scores.T, strict=True)) | {"bias": np.ones(len(scores))}
    columns |= {f"{name}_by_width": 2 * usual_widths * score for name, score in columns.items()}
    stretches = np.cumsum(opens) - 1
    return {name: column[stretches] for name, column in columns.items()}


def _measures(graph: VesselGraph, grey: Array) -> dict[str, Array]:
    relative = relative_brightness(grey)
    profiles = vessel_profiles(graph, relative)
    mean, _, deviation, _, _, minimum = gibs_features(profiles).T
    profile, middle = profiles.mean(axis=1), SAMPLES // 2
    left, right = vessel_edges(graph).T[..., None]

    def beside(*distances: float) -> Array:
        across = np.hstack([-left - distances, right + distances])
        level: Array = sample_across(graph, relative, across).mean(axis=1)
        return level

    walls = (profile[:, : middle + 1].min(axis=1) + profile[:, middle:].min(axis=1)) / 2
    halo = beside(1.5, 2.5, 3.5)
    axis = sample_across(graph, relative, (right - left) / 2 + (-1.5, 0, 1.5))
    light = sample_across(graph, log_brightness(grey) - relative, np.zeros((1, 1)))[:, 0]
    return {
        "mean": mean,
        "deviation": deviation,
        "minimum": minimum,
        "centre": profile[:, middle - 1 : middle + 2].max(axis=1),
        "edges": (profile[:, 0] + profile[:, -1]) / 2,
        "reflex": np.clip(axis @ (-1, 2, -1) / np.maximum(halo - walls, 0.04), -2, 2),
        "halo": halo,
        "surround": beside(6, 8, 10),
        **dict(zip(_SETTING, (light, np.log(left + right)[:, 0]), strict=True)),
    }


def _against_peers(
    values: Floats, widths: Floats, coords: Floats, vessels: Ints, sizes: Floats
) -> Floats:
    """Divide by the spread among like widths, then subtract the mean of other vessels nearby."""
    peers = slice(None, None, 1 + len(values) // 2000)  # bounds the tables on a noisy mask
    unlike, down, across = (
        (column[:, None] - column[peers]) ** 2
        for column in np.vstack([widths, coords.T], dtype="f")
    )
    weights = sizes[peers].astype(np.float32)
    alike = np.exp(np.maximum(-unlike / (2 * 0.15**2), -30)) * weights + 1e-3
    spread = np.sqrt(alike @ values[peers] ** 2 / alike.sum(axis=1, keepdims=True))
    scores = np.clip(values / (spread + 1e-6), -3, 3)
    nearby = np.exp(np.maximum(-(down + across) / (2 * _NEARBY_PX**2), -30)) + 0.01
    nearby *= np.exp(-unlike / (2 * 0.3**2)) * weights
    nearby[vessels[:, None] == vessels[peers]] = 0
    baseline = nearby @ scores[peers] / (nearby.sum(axis=1, keepdims=True) + 1e-9)
    contrast: Floats = scores - baseline
    return contrast
