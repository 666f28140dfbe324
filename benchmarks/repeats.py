"""Biomarkers of repeated photographs as tables, and the statistics of their agreement."""

from itertools import combinations

import numpy as np
import pandas as pd

import vesselgraph as vg
from benchmarks.datasets import cases
from benchmarks.graph_cache import cached_graph, shots_by_eye
from vesselgraph.biomarkers import data_dictionary
from vesselgraph.biomarkers.registry import LENGTH_POWERS

CLINIC_PHOTOGRAPHS = 120  # at most, taken at even steps


def values_of(graph):
    """Pixels are those of a field 1,000 across, so that no ICC gains from the images' sizes.

    Arc over chord is given less one.
    """
    measured, scale = vg.measure(graph), 1000 / graph.field.diameter_px
    values = {
        column.name: measured[column.name] * scale ** LENGTH_POWERS.get(column.unit, 0)
        - (1 if "tortuosity" in column.name and column.unit == "ratio" else 0)
        for column in data_dictionary()
        if "um" not in column.unit
    }
    return pd.Series(values)


def repeats_table(data, split, cache):
    """A row for each gradable photograph of an eye that has several, indexed by eye."""
    eyes = shots_by_eye(data, split, cache)
    index = [eye for eye, shots in enumerate(eyes) for _ in shots]
    return pd.DataFrame([values_of(graph) for shots in eyes for _, graph in shots], index)


def clinic_table(data, split, cache):
    """A row for each photograph. One that `analyze` refuses has no values."""
    found = cases(data, f"clinic/{split}", labelled=False)
    graphs = (cached_graph(case, cache) for case in found[:: -(-len(found) // CLINIC_PHOTOGRAPHS)])
    return pd.DataFrame([values_of(graph) if graph else pd.Series(dtype=float) for graph in graphs])


def agreement(values):
    """ICC(1,1), and the within-eye standard deviation as a % of the mean, of a Series by eye."""
    values = values.dropna()
    values = values[values.index.duplicated(keep=False)]
    _, eyes, sizes = np.unique(values.index, return_inverse=True, return_counts=True)
    if len(sizes) < 3 or not np.ptp(values):
        return np.nan, np.nan
    values = values.to_numpy()
    means = np.bincount(eyes, values) / sizes
    within = np.sum((values - means[eyes]) ** 2) / (len(values) - len(sizes))
    between = sizes @ (means - values.mean()) ** 2 / (len(sizes) - 1)
    usual_size = (len(values) - sizes @ sizes / len(values)) / (len(sizes) - 1)
    icc = (between - within) / (between + (usual_size - 1) * within)
    return icc, 100 * np.sqrt(within) / abs(values.mean())


def sharpness_rho(clinic):
    """Spearman's correlation of each column with sharpness, among gradable photographs."""
    gradable = clinic[clinic["gradable"] == 1]
    varying = gradable.loc[:, gradable.nunique() > 2]
    return varying.corrwith(gradable["sharpness"], method="spearman").reindex(clinic.columns)


def pairs_of(eyes):
    """The rows of every two photographs of one eye, as two arrays."""
    eyes = np.asarray(eyes)
    rows = (np.flatnonzero(eyes == eye) for eye in np.unique(eyes))
    return np.array([pair for each in rows for pair in combinations(each, 2)]).T
