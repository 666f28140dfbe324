import subprocess
import sys
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import draw, exact_graph, line, ray

import vesselgraph as vg
from vesselgraph.labelling.colour.companion import apply_companion_rule
from vesselgraph.labelling.colour.connectivity import agree, apply_connectivity
from vesselgraph.labelling.colour.focus_points import find_focus_points
from vesselgraph.labelling.colour.rotary import rotary_cut, split_by_colour
from vesselgraph.labelling.colour.spreading import label_zone, spread_labels
from vesselgraph.labelling.flow import solve_flow
from vesselgraph.labelling.graph_peaks import graph_density_peaks
from vesselgraph.labelling.voting import label_signs
from vesselgraph.plot.focus import plot_focus_points
from vesselgraph.plot.peaks import plot_decision_graph

SHAPE, CENTRE = (400, 400), (200, 200)
DISC = vg.Disc(*CENTRE, 36)
TINTS = {"artery": (0.93, 0.75, 0.85), "vein": (0.75, 0.72, 0.8)}
ALTERNATING = tuple((5 + 22.5 * k, ("artery", "vein")[k % 2]) for k in range(16))


def spoke(degrees, label):
    width = (4, 6)[int(degrees // 45) % 2] + 0.5 * (label == "vein")
    return line(ray(CENTRE, degrees, 25), ray(CENTRE, degrees, 180)), width, label


def photograph(segments, scale=1):
    """An unevenly lit picture of (points, width, label) segments, and their mask."""
    rows, cols = np.indices(np.multiply(SHAPE, scale)) / scale
    light = 0.7 + cols / 1300 + 0.3 * (np.hypot(rows - 200, cols - 200) < DISC.radius)
    pixels = light[..., None] * (190, 110, 60) * (np.hypot(rows - 200, cols - 200) < 195)[..., None]
    mask = np.zeros(rows.shape, bool)
    for points, width, label in segments:
        inside = draw(rows.shape, (points[[0, -1]] * scale, width * scale))
        pixels[inside] *= np.power(TINTS[label], (1, width / 6, 1))
        mask |= inside
    noise = np.random.default_rng(0).normal(size=pixels.shape) * (pixels > 0)
    return (cv2.GaussianBlur(pixels, (0, 0), 0.7) + noise).clip(0, 255).astype("u1"), mask


@cache
def wheel(spokes=ALTERNATING):
    segments = [spoke(*each) for each in spokes]
    return exact_graph(SHAPE, *segments, disc=DISC), *photograph(segments)


def truth_on_wheel(focus):
    return np.where(np.rint((np.degrees(focus.passages.angles) - 5) / 22.5) % 2, -1, 1)


def test_focus_points_lie_on_the_three_circles_in_order():
    graph, pixels, _ = wheel()
    table = find_focus_points(graph, pixels, variant="paper").table
    assert table.circle_dd.tolist() == [1.0] * 16 + [1.25] * 16 + [1.5] * 16
    distances = DISC.distance(table[["row", "col"]].to_numpy())
    np.testing.assert_allclose(distances, table.circle_dd * DISC.diameter, atol=0.51)
    np.testing.assert_allclose(table.angle_deg, [degrees for degrees, _ in ALTERNATING] * 3)
    assert table.label.tolist() == [label for _, label in ALTERNATING] * 3
    row, col = np.rint([table.row[3], table.col[3]]).astype(int)
    assert table.green[3] == pytest.approx(pixels[row - 1 : row + 2, col - 1 : col + 2, 1].mean())


def test_the_colour_window_grows_with_the_disc():
    vessel = line((300, 400), (300, 790)), 9, "vein"
    graph = exact_graph((600, 800), vessel, disc=vg.Disc(300, 300, 120))
    pixels = np.zeros((600, 800, 3), np.uint8)
    pixels[300, :, 0] = 252
    assert find_focus_points(graph, pixels, variant="paper").colours[:, 0].tolist() == [252 / 9] * 3


def test_gamma_weighs_green():
    colours = np.array([[100, 60, 0]] * 3 + [[80, 50, 0]] * 3 + [[98, 50, 0]], float)
    assert split_by_colour(colours, gamma=1).tolist() == [1, 1, 1, -1, -1, -1, 1]
    assert split_by_colour(colours, gamma=9)[-1] == -1
    assert not split_by_colour(np.ones((5, 3))).any()


@pytest.mark.parametrize(("variant", "least"), [("paper", 0.9), ("default", 1)])
def test_rotary_cutting_calls_the_brighter_vessels_arteries(variant, least):
    graph, pixels, _ = wheel()
    voted = rotary_cut(find_focus_points(graph, pixels, variant=variant))
    assert np.mean(voted.signs == truth_on_wheel(voted)) >= least
    assert np.abs(voted.votes).max() == 9


def test_quadrants_with_too_few_points_abstain():
    graph, pixels, _ = wheel(((0, "artery"), (180, "vein")))
    voted = rotary_cut(find_focus_points(graph, pixels))
    assert voted.votes.tolist() == voted.signs.tolist() == [0] * 6


def test_a_vessel_takes_its_majority_and_a_tie_is_uncertain():
    graph, pixels, _ = wheel(((0, "artery"), (180, "vein")))
    focus = find_focus_points(graph, pixels).replace(signs=np.array([1, 1, -1, 0, 1, -1]))
    assert apply_connectivity(focus).signs.tolist() == [1, 0] * 3


def test_only_the_papers_connectivity_merges_vessels_that_cross():
    middle = (200, 281)
    segments = [
        (line(middle, ray(middle, degrees + turn, 45)), 4, label)
        for degrees, label in ((35, "artery"), (-35, "vein"))
        for turn in (0, 180)
    ]
    focus = find_focus_points(exact_graph(SHAPE, *segments, disc=DISC), photograph(segments)[0])
    assert apply_connectivity(focus).signs.tolist() == focus.signs.tolist()
    assert apply_connectivity(focus, variant="paper").signs.tolist() == [0] * 6


def test_the_papers_connectivity_keeps_separate_vessels_apart():
    graph, pixels, mask = wheel()
    joined = apply_connectivity(find_focus_points(graph, pixels), variant="paper", vessels=mask)
    assert (
        len(set(joined.vessels))
        == len(set(zip(joined.vessels, joined.segments, strict=True)))
        == 16
    )


@pytest.mark.parametrize("variant", ["paper", "default"])
def test_the_companion_rule_corrects_a_graph_from_another_method(variant):
    graph, pixels, _ = wheel()
    mistaken = graph.relabel(graph.segment_trees[label_signs(graph) > 0][2], "vein")
    focus = apply_connectivity(find_focus_points(mistaken, pixels, variant=variant))
    corrected = label_zone(apply_companion_rule(focus))
    corrected.check()
    np.testing.assert_array_equal(corrected.segment_labels, graph.segment_labels)
    assert sorted(corrected.segment_confidence) == [0.5] + [1] * 15


@given(st.lists(st.sampled_from([-1, 0, 1]), min_size=45, max_size=45), st.integers(0, 99))
def test_the_companion_rule_ends_with_vessels_agreeing_where_they_cannot_alternate(signs, seed):
    graph, pixels, _ = wheel(ALTERNATING[:15])
    colours = np.random.default_rng(seed).integers(3, size=(45, 3)).astype(float)
    focus = find_focus_points(graph, pixels, variant="paper")
    focus = apply_connectivity(focus.replace(signs=np.array(signs), colours=colours))
    result = apply_companion_rule(focus)
    np.testing.assert_array_equal(agree(result).signs, result.signs)


def test_flow_follows_a_fork_and_tells_two_vessels_that_overlap_apart():
    first, second, fork = (200, 270), (200, 290), (170, 340)
    ways = [
        ((185, 220), first, 5),
        ((215, 220), first, 4),
        (first, second, 8),
        (second, (225, 370), 5),
        (second, fork, 4),
        (fork, (140, 370), 3),
        (fork, (165, 385), 3),
    ]
    graph = exact_graph(SHAPE, *((line(a, b), w, "unknown") for a, b, w in ways), disc=DISC)

    def at(place):
        return graph.point_segments[np.hypot(*(graph.point_coords - place).T).argmin()]

    evidence = np.zeros(graph.n_segments)
    evidence[at((185, 220))] = -5
    likeliest = solve_flow(graph, evidence, companions=False).argmax(axis=1)
    tips = (185, 220), (225, 370), (215, 220), (140, 370), (165, 385)
    assert [likeliest[at(tip)] for tip in tips] == [1, 1, 0, 0, 0]


def test_a_vessel_that_no_label_reaches_stays_unknown():
    stray = line((20, 150), (20, 250)), 4, "vein"
    graph = exact_graph(SHAPE, spoke(0, "artery"), stray, disc=DISC)
    spread = spread_labels(find_focus_points(graph, wheel()[1], variant="paper"))
    assert sorted(spread.segments.label) == ["artery", "unknown"]


@pytest.mark.parametrize(("variant", "scale"), [("paper", 1), ("default", 1), ("default", 2)])
def test_the_method_gives_a_whole_graph_with_an_avr(variant, scale, tmp_path):
    pixels, mask = photograph([spoke(*each) for each in ALTERNATING], scale)
    disc = vg.Disc(*np.multiply((*CENTRE, DISC.radius), scale))
    graph = vg.analyze(pixels, method="crcfv", variant=variant, vessels=mask, disc=disc)
    graph.check()
    assert graph.segments.label.value_counts().to_dict() == {"artery": 8, "vein": 8}
    focus = find_focus_points(graph, pixels)
    np.testing.assert_array_equal(focus.signs, truth_on_wheel(focus))
    assert np.mean(np.sign(focus.votes) == focus.signs) > 0.75
    if variant == "default":
        assert vg.measure(graph, names=["avr"])["avr"] == pytest.approx(
            0.818 * 5.33 / 5.83, abs=0.04
        )
    else:
        assert set(graph.segment_confidence) == {0.5}
    graph.save(tmp_path / "eye.vgz")
    assert vg.load(tmp_path / "eye.vgz") == graph


@pytest.mark.parametrize("variant", ["paper", "default"])
@pytest.mark.parametrize("kind", ["empty", "pixel", "ring", "noise", "far disc"])
def test_odd_masks_give_valid_graphs(variant, kind):
    _, pixels, vessels = wheel()
    mask, disc = np.zeros(SHAPE, np.uint8), DISC
    if kind == "pixel":
        mask[200, 280] = 1
    elif kind == "ring":
        cv2.circle(mask, (290, 200), 25, 1, 3)
    elif kind == "noise":
        mask[170:230, 260:320] = np.random.default_rng(0).random((60, 60)) < 0.5
    elif kind == "far disc":
        mask, disc = vessels, vg.Disc(-500, 0, 30)
    vg.analyze(pixels, method="crcfv", variant=variant, vessels=mask, disc=disc).check()


def test_neither_a_given_mask_nor_the_classical_path_imports_torch():
    script = """
import sys, skimage.data, vesselgraph as vg
pixels = skimage.data.retina()[::2, ::2]
found = vg.analyze(pixels, method="crcfv", network=False)
given = vg.analyze(pixels, method="crcfv", vessels=found.to_masks().vessels, disc=found.disc)
assert {"artery", "vein"} <= set(found.segments.label) & set(given.segments.label)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_bad_input_names_its_cause():
    graph, pixels, mask = wheel()
    focus = find_focus_points(graph, pixels)
    given = {"method": "crcfv", "vessels": mask, "disc": DISC}
    for cause, call in {
        "grey": lambda: vg.analyze(pixels[..., 1], **given),
        "is grey": lambda: find_focus_points(graph, pixels[..., 1]),
        "will not run": lambda: vg.analyze(pixels, weights="mine.safetensors", **given),
        "disc=": lambda: find_focus_points(graph.with_disc(None), pixels),
        "the image is": lambda: find_focus_points(graph, pixels[1:]),
        "gamma": lambda: rotary_cut(focus, gamma=-1),
        "vessels is": lambda: apply_connectivity(focus, variant="paper", vessels=mask[1:]),
        "margin_dd": lambda: apply_connectivity(focus, variant="paper", margin_dd=np.nan),
        "one log odds": lambda: solve_flow(graph, np.zeros(3)),
        "among the segments": lambda: graph_density_peaks(graph, "hue"),
    }.items():
        with pytest.raises(vg.VesselGraphError, match=cause):
            call()


def test_density_peaks_cluster_segments_and_nodes():
    graph = wheel()[0]
    graph = graph.with_data(segments={"tint": np.array([TINTS[x] for x in graph.segments.label])})
    labels = graph_density_peaks(graph, ["width_px", "tint"], fraction=0.4).labels
    assert len(set(zip(labels, graph.segment_labels, strict=True))) == 2
    assert len(graph_density_peaks(graph, ["row", "col"], of="nodes").labels) == graph.n_nodes


def test_plots_show_circles_points_votes_and_centres():
    from matplotlib.figure import Figure

    graph, pixels, _ = wheel()
    voted = rotary_cut(find_focus_points(graph, pixels))
    for shown in voted, spread_labels(voted):
        ax = plot_focus_points(shown, pixels, ax=Figure().subplots())
        assert [patch.radius for patch in ax.patches] == [72, 90, 108]
        assert [len(marks.get_xdata()) for marks in ax.lines] == [24, 24, 0]
        assert [int(text.get_text()) for text in ax.texts] == voted.votes.tolist()
    peaks = graph_density_peaks(graph, "width_px")
    ax = plot_decision_graph(peaks, ax=Figure().subplots())
    assert [len(marks.get_offsets()) for marks in ax.collections] == [16, 2]


def test_focus_points_on_real_photographs(data):
    from benchmarks.crcfv import step_tallies
    from benchmarks.datasets import cases

    chosen = cases(data, "rite/train")[::4]
    right, scored, _ = sum(step_tallies(case, "reference")["default"][-1] for case in chosen)
    assert right / scored > 0.88


def test_inverting_the_focus_labels_inverts_the_zone():
    _, image, mask = wheel()
    graph = vg.from_masks(vessels=mask, disc=DISC)
    focus = apply_companion_rule(apply_connectivity(rotary_cut(find_focus_points(graph, image))))
    kept, inverted = (
        find_focus_points(spread_labels(each), image).signs
        for each in (focus, focus.replace(signs=-focus.signs))
    )
    assert focus.signs.all()
    assert kept.tolist() == focus.signs.tolist() == (-inverted).tolist()
