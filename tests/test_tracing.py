import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from scipy.spatial import cKDTree
from skimage import measure
from synthetic import draw, exact_graph, line, ray

import vesselgraph as vg
from vesselgraph.graph.components import components
from vesselgraph.tracing import thin

SHAPE = (300, 300)
CENTRE = (150.3, 149.6)


def kinds(graph):
    return graph.nodes.kind.value_counts().to_dict()


def through_centre(degrees, width, length=120):
    return [ray(CENTRE, degrees, -length), ray(CENTRE, degrees, length)], width


def betti_of_graph(graph):
    pieces = components(graph.n_nodes, graph.segment_nodes).max(initial=-1) + 1
    return pieces, graph.n_segments - graph.n_nodes + pieces


def betti_of_mask(mask):
    pieces = measure.label(mask, connectivity=2).max()
    return pieces, pieces - measure.euler_number(mask, connectivity=2)


@st.composite
def random_masks(draw_value):
    random = np.random.default_rng(draw_value(st.integers(0, 10**6)))
    noise = random.random((draw_value(st.integers(1, 70)), draw_value(st.integers(1, 70))))
    noise = ndimage.gaussian_filter(noise, draw_value(st.sampled_from([0, 0.7, 1.5, 3])))
    return noise > np.quantile(noise, draw_value(st.floats(0.2, 0.95)))


@given(random_masks())
def test_tracing_keeps_components_and_loops(mask):
    graph = vg.from_masks(vessels=mask, repair=False)
    graph.check()
    assert betti_of_graph(graph) == betti_of_mask(mask) == betti_of_mask(thin(mask))


@given(random_masks(), st.booleans(), st.booleans())
def test_any_masks_give_a_valid_graph_whose_trees_have_one_class(mask, repair, with_disc):
    graph = vg.from_masks(
        artery=mask,
        vein=mask[::-1],
        vessels=mask[:, ::-1],
        repair=repair,
        disc=vg.Disc(20, 20, 8) if with_disc else None,
    )
    graph.check()
    trees, labels = graph.segment_trees, graph.segment_labels
    assert set(trees[labels == 1]).isdisjoint(trees[labels == 2])


@given(random_masks())
def test_paths_agree_with_skan(mask):
    skan = pytest.importorskip("skan")
    from vesselgraph.tracing.pixel_paths import trace_paths
    from vesselgraph.tracing.sampling import Levels
    from vesselgraph.tracing.thinning import skeleton_of

    lines = thin(mask)
    neighbours = ndimage.convolve(lines * 1, np.ones((3, 3)), mode="constant") - 1
    lines &= neighbours > 0  # skan drops lone pixels
    if not lines.any():
        return
    theirs = skan.Skeleton(lines)
    coords, offsets = trace_paths(skeleton_of(lines), Levels.of(lines), prune=False)
    # Inside a junction, skan's spanning tree can leave a pixel dangling. That is no tip.
    their_tips = theirs.coordinates[
        (theirs.degrees == 1) & (neighbours[*theirs.coordinates.T] == 1)
    ]
    tips, counts = np.unique(
        coords[[*offsets[:-1], *(offsets[1:] - 1)]], axis=0, return_counts=True
    )
    assert set(map(tuple, tips[counts == 1])) == set(map(tuple, their_tips))
    on_pixels = coords[(coords % 1 == 0).all(axis=1)]
    assert set(map(tuple, on_pixels)) == set(map(tuple, theirs.coordinates))


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("width", [3, 4.5, 7, 10.2, 15])
def test_width_and_length_of_straight_vessels(width, soft):
    errors = []
    for degrees in (3, 17, 31, 43, 58, 74, 86, 101, 139):
        graph = vg.from_masks(vessels=draw(SHAPE, through_centre(degrees, width), soft=soft))
        assert kinds(graph) == {"endpoint": 2}
        assert graph.segment_lengths[0] == pytest.approx(240, rel=0.005)
        errors.append(graph.segment_widths[0] - width)
    assert np.abs(errors).mean() <= 0.1


@pytest.mark.parametrize("scale", [1, 2.5])
@pytest.mark.parametrize("turn", [0, 23, 45, 110])
def test_a_tree_has_its_exact_topology_length_and_widths(turn, scale):
    root = ray(np.multiply(CENTRE, scale), turn, -110 * scale)
    fork = ray(root, turn, 90 * scale)
    upper = ray(fork, turn + 30, 70 * scale)
    strokes = [
        ([root, fork], 6 * scale),
        ([fork, upper], 5 * scale),
        ([fork, ray(fork, turn - 45, 100 * scale)], 4 * scale),
        ([upper, ray(upper, turn + 70, 60 * scale)], 3 * scale),
        ([upper, ray(upper, turn, 60 * scale)], 4 * scale),
    ]
    shape = (int(300 * scale),) * 2
    graph = vg.from_masks(artery=draw(shape, *strokes), disc=vg.Disc(*root, 12 * scale))
    graph.check()
    assert kinds(graph) == {"endpoint": 3, "bifurcation": 2, "root": 1}
    assert graph.segment_lengths.sum() == pytest.approx(380 * scale, rel=0.005)
    sources = graph.node_coords[graph.segment_nodes[:, 0]]
    assert cKDTree([root, fork, upper]).query(sources)[0].max() < 1.5 * scale
    assert sorted(graph.segments.groupby("vessel").size()) == [1, 1, 3]


def test_a_curved_vessel_keeps_its_length():
    arc = [ray(CENTRE, degrees, 60) for degrees in range(0, 271, 2)]
    graph = vg.from_masks(vessels=draw(SHAPE, (arc, 7)))
    assert graph.segment_lengths.sum() == pytest.approx(1.5 * np.pi * 60, rel=0.005)


@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize("widths", [(3, 3), (5, 7), (12, 4), (13, 13)])
@pytest.mark.parametrize("degrees", [20, 35, 60, 90])
def test_a_crossing_is_one_node_that_joins_no_trees(degrees, widths, classes):
    artery = draw(SHAPE, through_centre(8, widths[0]))
    vein = draw(SHAPE, through_centre(8 + degrees, widths[1]))
    masks = {"artery": artery, "vein": vein} if classes else {"vessels": artery | vein}
    graph = vg.from_masks(**masks)
    graph.check()
    assert kinds(graph) == {"endpoint": 4, "crossing": 1}
    assert graph.segments.groupby("tree").length_px.sum().tolist() == pytest.approx(
        [240] * 2, rel=0.01
    )
    if classes:
        assert graph.to_masks().crossings[150, 150]


def test_vessels_side_by_side_stay_two():
    artery = draw(SHAPE, ([(100, 20), (100, 280)], 6))
    vein = draw(SHAPE, ([(106, 20), (106, 280)], 6))
    graph = vg.from_masks(artery=artery, vein=vein, vessels=ndimage.binary_dilation(artery | vein))
    assert sorted(graph.segments.label) == ["artery", "vein"]


def test_a_vein_that_ends_on_an_artery_is_no_branch_of_it():
    artery = draw(SHAPE, through_centre(0, 7))
    vein = draw(SHAPE, ([CENTRE, (40, 170)], 4)) & ~artery
    graph = vg.from_masks(artery=artery, vein=vein, repair=False)
    assert kinds(graph) == {"endpoint": 3, "crossing": 1}
    assert graph.segments.groupby("tree").label.nunique().tolist() == [1, 1]


def test_a_vessel_of_unknown_class_joins_what_it_touches():
    artery = draw(SHAPE, through_centre(0, 7))
    graph = vg.from_masks(
        artery=artery, vessels=draw(SHAPE, ([CENTRE, (40, 200)], 4)), repair=False
    )
    assert sorted(graph.segments.label) == ["artery", "artery", "unknown"]
    assert graph.segments.tree.nunique() == 1


def test_probabilities_go_to_the_likelier_class():
    vessel = draw(SHAPE, through_centre(20, 6), soft=True)
    graph = vg.from_masks(artery=0.45 * vessel, vein=0.3 * vessel, vessels=vessel)
    assert graph.segments.label.tolist() == ["artery"]
    assert graph.segment_confidence[0] == pytest.approx(0.6, abs=0.01)
    assert graph.segment_widths[0] == pytest.approx(6, abs=0.1)


def test_spurs_go_and_leave_no_node_behind():
    bump = [CENTRE, ray(CENTRE, 90, 7)], 3
    assert kinds(vg.from_masks(vessels=draw(SHAPE, through_centre(0, 11), bump))) == {"endpoint": 2}


def test_repair_fills_a_pinhole():
    mask = draw(SHAPE, through_centre(10, 9))
    mask[150, 150] = False
    assert betti_of_graph(vg.from_masks(vessels=mask)) == (1, 0)
    assert betti_of_graph(vg.from_masks(vessels=mask, repair=False)) == (1, 1)


@pytest.mark.parametrize("pixels", [[(5, 5)], [(5, 5), (5, 6)], [(0, 0), (1, 1)]])
def test_tiny_pieces_are_kept(pixels):
    mask = np.zeros((12, 12), bool)
    mask[*np.transpose(pixels)] = True
    graph = vg.from_masks(vessels=mask)
    graph.check()
    assert graph.n_segments == 1
    assert (graph.to_masks().vessels == mask).all()


def test_a_ring_is_one_segment():
    ring = [ray(CENTRE, degrees, 50) for degrees in range(0, 361, 3)]
    graph = vg.from_masks(vessels=draw(SHAPE, (ring, 5)))
    graph.check()
    assert (graph.n_nodes, graph.n_segments) == (1, 1)
    assert graph.segment_lengths[0] == pytest.approx(2 * np.pi * 50, rel=0.005)


def test_a_vessel_that_leaves_the_image_ends_at_its_border():
    graph = vg.from_masks(vessels=draw(SHAPE, ([CENTRE, (190, 340)], 7)))
    assert kinds(graph) == {"endpoint": 1, "border": 1}
    assert graph.node_coords[:, 1].max() > 298


def test_a_very_long_vessel():
    mask = np.zeros((600, 600), bool)
    mask[4:-4:8, 4:-4] = mask[4:-4, 4] = mask[4:-4, -5] = True
    for turn, row in enumerate(range(5, 590, 8)):
        mask[row : row + 7, 4 if turn % 2 else -5] = False
    graph = vg.from_masks(vessels=mask, repair=False)
    assert graph.segment_lengths.max() > 40_000


def test_an_empty_mask_gives_an_empty_graph():
    empty = np.zeros((40, 50), bool)
    graph = vg.from_masks(artery=empty, vein=empty, vessels=empty, disc=vg.Disc(9, 9, 4))
    graph.check()
    assert graph.nodes.empty and graph.segments.empty and graph.continuations.empty
    assert not graph.to_masks().vessels.any()


def test_masks_as_users_hold_them_give_the_same_graph(tmp_path):
    mask = draw(SHAPE, through_centre(10, 5), through_centre(70, 7))
    Image.fromarray(mask).save(tmp_path / "mask.png")
    expected = vg.from_masks(vessels=mask)
    for form in (
        mask * np.uint8(255),
        mask * 1,
        mask * 255.0,
        np.asfortranarray(mask),
        np.dstack([mask * np.uint8(255)] * 3),
        np.asarray(Image.open(tmp_path / "mask.png")),
        tmp_path / "mask.png",
    ):
        assert vg.from_masks(vessels=form) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "at least one"),
        ({"artery": np.zeros((5, 5), bool), "vein": np.zeros((5, 6), bool)}, "shapes differ"),
        ({"vessels": np.full((5, 5), np.nan)}, "NaN"),
        ({"vessels": np.full((5, 5), -0.3)}, "negative"),
        ({"vessels": np.pad(np.diag([1, 2, 3]), 4)}, "several classes"),
        ({"vessels": np.zeros(5)}, "shape"),
        ({"vessels": np.ones((200, 200), bool)}, "inverted"),
        ({"vessels": np.random.default_rng(0).random((1500, 1500)) > 0.5}, "noise"),
        ({"vessels": "no-such-file.png"}, "no-such-file.png"),
        ({"vessels": np.zeros((5, 5), bool), "um_per_px": 0.0065}, "micrometres"),
        ({"vessels": np.zeros((5, 5), bool), "disc": (1, 2, 3)}, "Disc"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(vg.VesselGraphError, match=cause):
        vg.from_masks(**arguments)


def test_noise_is_refused_before_any_reasoning_about_it():
    artery, vein = np.random.default_rng(0).random((2, 300, 300)) > 0.7
    with pytest.raises(vg.VesselGraphError, match="noise"):
        vg.from_masks(artery=artery, vein=vein, infer=True)
    with pytest.raises(vg.VesselGraphError, match="noise"):
        vg.analyze(skimage.data.retina()[500:800, 500:800], vessels=artery, fov=artery | True)


def test_a_side_is_guessed_for_masks_alone_and_marked_as_a_guess():
    arcades = draw((200, 200), ([(20, 150), (100, 100), (180, 150)], 5))
    graph = vg.from_masks(vein=arcades, disc=vg.Disc(100, 100, 15), fov=arcades | True)
    assert graph.scene.eye == vg.measure(graph).eye == "left"
    assert graph.scene.quality["side_confidence"] < 1
    known = graph.with_fovea((100, 30)).scene
    assert (known.eye, known.quality) == ("right", {})
    photographed = graph.replace(scene=vg.Scene(graph.shape, modality="colour"))
    assert photographed.with_disc(graph.disc).scene.eye is None


def test_a_vessel_that_leaves_the_picture_ends_at_its_border():
    graph = exact_graph(
        (50, 50),
        (line((20, 10), (20, 30)), 4, "vein"),
        (line((20, 30), (-10, 45)), 3, "vein"),
        (line((20, 30), (40, 40)), 3, "vein"),
        (line((60, 10), (60, 40)), 3, "vein"),
    )
    with pytest.raises(vg.VesselGraphError, match="inside the picture"):
        graph.check()
    inside = vg.tracing.find_continuations(graph)
    inside.check()
    assert inside.n_segments == 3
    border = inside.nodes.query("kind == 'border'")[["row", "col"]]
    assert border.to_numpy().ravel() == pytest.approx([0, 40])


def test_work_on_masks_never_imports_torch():
    program = (
        "import sys, numpy as np, vesselgraph as vg\n"
        "graph = vg.from_masks(artery=np.eye(40, dtype=bool))\n"
        "vg.measure(graph); vg.compare(graph, graph)\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_hrf_masks_survive_the_round_trip(data):
    labels = vg.read_labels(data / "hrf/train/av/06_h.png")
    graph = vg.from_masks(artery=labels.artery, vein=labels.vein, vessels=labels.vessels)
    graph.check()
    for name in ("artery", "vein", "vessels"):
        ours, theirs = getattr(graph.to_masks(), name), getattr(labels, name)
        assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) >= 0.92
