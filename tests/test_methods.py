"""`from_masks(image=)` and the table of methods."""

import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
import skimage.data

import vesselgraph as vg
from vesselgraph.methods.dispatch import METHODS, Method


@pytest.fixture(scope="module")
def photograph():
    return skimage.data.retina()[::3, ::3]


def bar(shape):
    mask = np.zeros(shape[:2], bool)
    mask[shape[0] // 2 : shape[0] // 2 + 5, shape[1] // 4 : -shape[1] // 4] = True
    return mask


def test_the_disc_and_the_fovea_are_found_in_the_image(photograph):
    graph = vg.from_masks(vessels=bar(photograph.shape), image=photograph)
    assert (graph.disc.row, graph.disc.col) == pytest.approx((215, 78), abs=15)
    assert graph.scene.fovea[1] > graph.disc.col + 3 * graph.disc.radius
    assert "image_refused" not in graph.scene.provenance


def test_what_is_given_stays(photograph):
    given = {"vessels": bar(photograph.shape), "image": photograph}
    assert vg.from_masks(**given, disc=vg.Disc(225, 90, 30)).disc == vg.Disc(225, 90, 30)
    assert vg.from_masks(**given, fovea=(9, 9)).scene.fovea == (9, 9)
    assert vg.from_masks(**given, network=False).disc is None


@pytest.mark.parametrize("picture", [skimage.data.astronaut(), skimage.data.astronaut()[:90, :90]])
def test_a_picture_that_is_no_retina_gives_a_graph_with_no_disc(picture):
    graph = vg.from_masks(vessels=bar(picture.shape), image=picture)
    assert graph.n_segments == 1 and graph.disc is None
    assert "not a retina" in graph.scene.provenance["image_refused"]


def test_the_methods_are_listed_without_loading_any():
    assert tuple(METHODS) == get_args(Method)
    code = "import sys, vesselgraph.methods.dispatch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "cv2", "torch"} & set(loaded)


def test_the_default_loads_no_stage_of_another_method():
    code = "import sys, vesselgraph.methods.auto; print(*sys.modules); "
    code += "vesselgraph.labelling.profiles.gibs_features"  # which loads when it is named
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "vesselgraph.labelling.flow" in loaded
    for stage in ("labelling.colour", "labelling.profiles", "tracing.snakes", "imaging.enhance"):
        assert stage not in loaded
    assert all(callable(getattr(vg.labelling, name)) for name in vg.labelling.__all__)
