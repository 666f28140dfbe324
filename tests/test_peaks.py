import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vesselgraph.clustering import pairwise
from vesselgraph.clustering.density import density_peaks
from vesselgraph.errors import VesselGraphError


def distance_matrix(points):
    return np.sqrt(sum((column[:, None] - column) ** 2 for column in points.T))


def plain_peaks(points, n_clusters, density="cutoff", fraction=0.02):
    """The definition, with the whole matrix of distances."""
    distances = distance_matrix(points)
    pairs = np.sort(distances[np.triu(distances) > 0])
    cutoff = pairs[int(fraction * len(pairs))]
    weights = distances < cutoff if density == "cutoff" else np.exp(-((distances / cutoff) ** 2))
    rho = weights.sum(axis=1)
    ranked = np.array(sorted(range(len(points)), key=lambda i: (-rho[i], *points[i])))
    separation, neighbour, originals = distances.max(axis=1), np.full(len(points), -1), []
    for rank, point in enumerate(ranked):
        denser = ranked[:rank][distances[point, ranked[:rank]] > 0]
        if len(denser) == rank:
            originals.append(point)
        if len(denser):
            neighbour[point] = denser[distances[point, denser].argmin()]
            separation[point] = distances[point, neighbour[point]]
    delta = separation / separation.max()
    centres = sorted(originals, key=lambda i: -rho[i] * delta[i])[:n_clusters]
    labels = np.full(len(points), -1)
    for point in ranked:
        at_centre = np.flatnonzero(distances[point, centres] == 0)
        labels[point] = at_centre[0] if len(at_centre) else labels[neighbour[point]]
    return {
        "cutoff": cutoff,
        "rho": rho,
        "separation": separation,
        "delta": delta,
        "neighbour": neighbour,
        "centres": centres,
        "labels": labels,
    }


def cloud(seed, count, columns, step=None):
    """Three blobs. On a grid of `step` they hold ties and copies."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(count, columns)) + 4 * rng.integers(3, size=(count, 1))
    return np.round(points / step) * step if step else points


clouds = st.builds(
    cloud,
    st.integers(0, 999),
    st.sampled_from([12, 40, 200, 600]),
    st.sampled_from([1, 2, 3, 4, 10]),
    st.sampled_from([None, 0.1, 1]),
)


@given(clouds, st.sampled_from([0.001, 0.02, 0.3, 0.999]))
def test_matches_plain_numpy_exactly(points, fraction):
    found = density_peaks(points, 3, fraction=fraction)
    for name, expected in plain_peaks(points, 3, fraction=fraction).items():
        np.testing.assert_array_equal(getattr(found, name), expected, err_msg=name)


@pytest.mark.parametrize("columns", [1, 2, 7])
def test_gaussian_density_matches_plain_numpy_to_rounding(columns):
    points = cloud(1, 500, columns)
    found = density_peaks(points, 3, density="gaussian")
    for name, expected in plain_peaks(points, 3, "gaussian").items():
        np.testing.assert_allclose(getattr(found, name), expected, rtol=1e-13, err_msg=name)


@given(clouds, st.sampled_from(["cutoff", "gaussian"]))
def test_input_order_has_no_effect(points, density):
    order = np.random.default_rng(0).permutation(len(points))
    first, second = (density_peaks(p, 3, density=density) for p in (points, points[order]))
    for name in ("labels", "rho", "delta"):
        np.testing.assert_array_equal(getattr(first, name)[order], getattr(second, name))
    np.testing.assert_array_equal(points[first.centres], points[order][second.centres])


@pytest.mark.parametrize("guess", [0.0, 1e-9, 1e9])
def test_a_wrong_guess_of_the_cutoff_is_put_right(monkeypatch, guess):
    points = cloud(2, 100, 2)
    monkeypatch.setattr(pairwise, "_likely_limit", lambda *_: guess)
    assert density_peaks(points).cutoff == plain_peaks(points, 2)["cutoff"]


@pytest.mark.parametrize("outlier", [1e9, 1e140])
def test_the_cutoff_is_exact_beside_a_far_outlier(outlier):
    points = np.vstack((cloud(2, 100, 2), [outlier, 0]))
    assert density_peaks(points).cutoff == plain_peaks(points, 2)["cutoff"]


def test_the_cutoff_is_found_among_more_equal_distances_than_fit_in_memory():
    assert density_peaks(np.repeat([0.0, 3.0, 10.0], 200), fraction=0.5).cutoff == 7


def test_a_point_exactly_at_the_cutoff_is_not_counted():
    assert density_peaks([[0, 0], [3, 4], [3, 5]], cutoff=5).rho.tolist() == [1, 2, 2]


def test_separates_interlocked_moons():
    from sklearn.datasets import make_moons

    points, moon = make_moons(1000, noise=0.04, random_state=0)
    labels = density_peaks(points, density="gaussian", fraction=0.1).labels
    assert len(set(zip(labels, moon, strict=True))) == 2


def test_memory_is_linear():
    points = cloud(3, 10_000, 2)
    density_peaks(points[:500])
    tracemalloc.start()
    density_peaks(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * len(points)


@pytest.mark.parametrize("count", [1, 5])
def test_copies_of_one_point_are_one_cluster(count):
    found = density_peaks(np.ones((count, 2)), 1)
    assert found.labels.tolist() == [0] * count
    assert found.rho.tolist() == [count] * count
    assert found.delta.tolist() == [1] * count


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        ([], {}, "empty"),
        (np.zeros((2, 2, 2)), {}, "one row a point"),
        ([[0, 1], [2]], {}, "matrix of numbers"),
        (["a", "b"], {}, "matrix of numbers"),
        ([0, np.nan, 1], {}, "finite"),
        ([1, 1, 1], {}, "1 distinct"),
        ([0, 1, 2], {"n_clusters": 1.5}, "whole number"),
        ([0, 1, 2], {"cutoff": 0}, "positive"),
        ([0, 1, 2], {"fraction": 2}, "between 0 and 1"),
        ([0, 1, 2], {"density": "box"}, "gaussian"),
    ],
)
def test_bad_input_names_its_cause(points, options, cause):
    with pytest.raises(VesselGraphError, match=cause):
        density_peaks(points, **options)
