"""What `measure` promises of every result."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from retinas import retina, spokes
from scipy import ndimage

from vesselgraph import biomarkers
from vesselgraph.biomarkers import REGIONS, data_dictionary, measure
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.files import load
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.methods.masks import from_masks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def assert_sound(graph, **options):
    m = measure(graph, **options)
    assert {name for name in m if not np.isfinite(m[name])} == set(m.reasons)
    assert all(type(value) is float for value in m.values()) and all(m.reasons.values())
    return m


def assert_tables(graph):
    assert len(biomarkers.segment_table(graph)) == graph.n_segments
    junctions = graph.nodes["kind"].isin(("bifurcation", "crossing"))
    assert biomarkers.junction_table(graph).index.tolist() == np.flatnonzero(junctions).tolist()
    assert set(biomarkers.vessel_table(graph)["tree"]) <= set(graph.segment_trees)


def blobs(seed, size=160):
    noise = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(2, size, size)), (0, 5, 5)
    )
    return np.abs(noise) < 0.012


def test_columns_are_those_of_the_dictionary():
    columns = data_dictionary()
    names = [column.name for column in columns]
    assert len(set(names)) == len(names) and all(column.definition for column in columns)
    assert list(assert_sound(retina(*spokes(), um_per_px=15))) == names
    without = assert_sound(retina(*spokes()))
    assert list(without) == [column.name for column in columns if "um" not in column.unit]
    assert "pixel size" in without.reasons["avr_hubbard"]
    assert dict(measure(retina(*spokes()), names=["avr"])) == {"avr": without["avr"]}


@given(st.integers(0, 10**6), st.sampled_from(REGIONS), st.floats(-20, 180), st.booleans())
def test_random_masks_give_values_or_reasons(seed, region, row, with_fov):
    artery, vein = blobs(seed)
    fov = np.ones(artery.shape, bool) if with_fov else None
    graph = from_masks(artery=artery, vein=vein, disc=Disc(row, 80, 12), fovea=(80, 30), fov=fov)
    assert_sound(graph)
    assert_sound(graph, region=region)
    assert_tables(graph)


@pytest.mark.parametrize("disc", [None, Disc(30, 30, 8), Disc(-900, 0, 1)])
@pytest.mark.parametrize("shape", ["empty", "pixel", "two pixels", "line", "ring"])
def test_tiny_graphs(shape, disc):
    rows, cols = np.indices((60, 60))
    mask = {
        "empty": rows < 0,
        "pixel": (rows == 5) & (cols == 5),
        "two pixels": (rows == 5) & (cols // 2 == 3),
        "line": rows == 5,
        "ring": np.abs(np.hypot(rows - 30, cols - 30) - 20) < 2,
    }[shape]
    graph = from_masks(artery=mask, disc=disc)
    m = assert_sound(graph)
    assert {"avr", "avr_arcades", "bifurcations_vein", "area_density_vein"} <= set(m.reasons)
    assert biomarkers.avr_vessels(graph) == []
    assert_tables(graph)


def test_unlabelled_vessels_are_measured_only_as_a_whole():
    m = assert_sound(from_masks(vessels=blobs(1)[0]))
    assert m["bifurcations"] > 0 and m["label_confidence"] == 0
    assert m.reasons["bifurcations_artery"] == "the graph has no arteries"


def test_saved_graphs_and_results_measure_the_same(tmp_path):
    artery, vein = blobs(2)
    graph = from_masks(artery=artery, vein=vein, disc=Disc(80, 80, 20), um_per_px=40)
    graph.save(tmp_path / "eye.vgz")
    loaded = pickle.loads(pickle.dumps(measure(load(tmp_path / "eye.vgz"))))
    np.testing.assert_equal(dict(loaded), dict(measure(graph)))


def test_a_longer_eye_enlarges_only_micrometres():
    graph = retina(*spokes(), um_per_px=15)
    plain, long = measure(graph), measure(graph, axial_length_mm=27)
    factor = (27 - 1.82) / (24.385 - 1.82)
    assert long["crae_um"] == approx(plain["crae_um"] * factor)
    assert long["length_density_per_um"] == approx(plain["length_density_per_um"] / factor)
    assert (long["crae_px"], long["avr"]) == (plain["crae_px"], plain["avr"])


@pytest.mark.parametrize(
    ("scene", "options", "cause"),
    [
        ({"um_per_px": 90}, {}, "10.80 mm across"),
        ({"um_per_px": 1.5}, {}, "not a plausible pixel size"),
        ({}, {"axial_length_mm": 2.4}, "millimetres"),
        ({}, {"axial_length_mm": np.nan}, "millimetres"),
        ({}, {"region": "zone_d"}, "zone_b"),
        ({}, {"region": np.ones((5, 5), bool)}, "shape"),
        ({}, {"region": np.indices((800, 800))[0]}, "mask"),
        ({}, {"names": ["AVR"]}, "AVR"),
        ({}, {"definitions_version": 0}, "version"),
    ],
)
def test_bad_input_is_refused(scene, options, cause):
    with pytest.raises(VesselGraphError, match=cause):
        measure(retina(*spokes(), **scene), **options)


@pytest.mark.parametrize("name", ["sharpness", "contrast", "exposure", "vessel_coverage"])
def test_an_ungradable_image_gives_only_quality_measures(name):
    quality = {"sharpness": 0.6, "contrast": 0.2, "exposure": 1.0, "signal_to_noise": 6.0}
    made = {"provenance": {"method": "from_masks"}}
    assert measure(retina(*spokes(), quality=quality, **made))["gradable"] == 1
    if name == "vessel_coverage":
        m = assert_sound(retina(*spokes()[:3], quality=quality, provenance={"method": "auto"}))
    else:
        m = assert_sound(retina(*spokes(), quality=quality | {name: 0.01}, **made))
    assert name in m.reasons["avr"] and (m["gradable"], m["doubt"]) == (0, 1)
    assert set(m) - set(m.reasons) == {c.name for c in data_dictionary() if c.group == "quality"}


def test_doubt_takes_in_the_confidence_in_each_landmark():
    quality = {"disc_confidence": 0.8, "fovea_confidence": 0.5}
    assert measure(retina(*spokes(), quality=quality))["doubt"] == approx(0.6)
