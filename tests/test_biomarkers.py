"""Each measure against its analytic value: 1% for lengths, 3% for curvatures, counts exact."""

import numpy as np
import pytest
from eyes import view
from pytest import approx
from retinas import CENTRE, DISC, FRAME, SHAPE, fork, retina, spoke, spokes
from synthetic import draw, exact_graph, line, ray

from vesselgraph.biomarkers import junction_table, measure, segment_table, vessel_table
from vesselgraph.methods.masks import from_masks


def circle_arc(radius, degrees):
    angles = np.radians(np.linspace(0, degrees, int(radius * np.radians(degrees)) + 1))
    return np.add(CENTRE, radius * np.column_stack((np.sin(angles), np.cos(angles))))


def wave(amplitude=20, length=150, periods=4, step=1.0):
    x = np.arange(0, periods * length + step / 2, step)
    return np.column_stack((400 + amplitude * np.sin(2 * np.pi * x / length), 100 + x))


def exact(path, width=5):
    return exact_graph(SHAPE, (path, width, "artery"))


def traced(path, width=5):
    return from_masks(artery=draw(SHAPE, (path, width)))


both = pytest.mark.parametrize("make", [exact, traced])


@both
def test_a_straight_line(make):
    m = measure(make(line((100, 100), ray((100, 100), -22.5, 600))))
    assert (m["length_artery_px"], m["width_artery_px"]) == approx((600, 5), rel=0.01)
    assert m["tortuosity_artery"] == approx(1, abs=1e-3)
    assert m["curvature_artery_per_px"] < 5e-4
    assert m["inflections_artery_per_px"] == m["tortuosity_density_artery_per_px"] == 0
    for name in ("fractal", "information", "correlation"):
        assert m[f"{name}_dimension_artery"] == approx(1, abs=0.03)
    assert m["singularity_length_artery"] == approx(0, abs=0.03)


@both
@pytest.mark.parametrize("radius", [80, 150])
def test_a_circle(make, radius):
    m = measure(make(circle_arc(radius, 180)))
    assert m["tortuosity_artery"] - 1 == approx(np.pi / 2 - 1, rel=0.03)
    assert m["curvature_artery_per_px"] == approx(1 / radius, rel=0.03)
    assert m["squared_curvature_artery_per_px2"] == approx(1 / radius**2, rel=0.03)
    assert m["inflections_artery_per_px"] == 0


@both
def test_a_sine_wave(make):
    m, fine = measure(make(wave())), wave(step=0.01)
    steps = np.hypot(*np.diff(fine, axis=0).T)
    length, turns = steps.sum(), 8
    curvature = np.abs(np.diff(np.arctan2(*np.diff(fine, axis=0).T))) / steps[1:]
    inner = np.abs(np.cumsum(steps[1:]) - length / 2) < length / 2 - 20  # four widths from the ends
    assert m["tortuosity_artery"] - 1 == approx(length / 600 - 1, rel=0.03)
    for name, power in (("curvature_artery_per_px", 1), ("squared_curvature_artery_per_px2", 2)):
        assert m[name] == approx(np.average(curvature**power, weights=inner * steps[1:]), rel=0.03)
    assert m["inflections_artery_per_px"] * m["length_artery_px"] == approx(turns - 1)
    grisan = (turns - 1) / turns / length * turns * (length / 600 - 1)
    assert m["tortuosity_density_artery_per_px"] == approx(grisan, rel=0.03)


def test_shape_runs_through_a_crossing():
    path = wave()
    node = path[250]
    arms = [(line(node, node + np.array((side, 0))), 7, "vein") for side in (-150, 150)]
    crossed = exact_graph(SHAPE, (path[:251], 5, "artery"), (path[250:], 5, "artery"), *arms)
    m, whole = measure(crossed), measure(exact(path))
    assert (m["crossings"], m["bifurcations"]) == (1, 0)
    for name in ("tortuosity_artery", "branch_tortuosity_artery", "curvature_artery_per_px"):
        assert m[name] == approx(whole[name])
    assert sorted(vessel_table(crossed)["label"]) == ["artery", "vein"]


def test_a_vessel_ends_at_a_false_turn():
    hooked = fork(ray(CENTRE, 0, 70), 0, 150, (8, 7, 3), "vein", turns=(-70, 80))
    assert measure(retina(*hooked))["tortuosity_vein"] == approx(1)
    assert len(vessel_table(retina(*hooked))) == 3


def test_one_looping_vessel_does_not_rule_the_average():
    loop = circle_arc(100, 250), 6, "artery"
    assert measure(retina(*spokes(), loop))["tortuosity_artery"] == approx(1)


@pytest.mark.parametrize("degrees", [90, 300])
def test_local_tortuosity_is_that_of_a_window_wherever_the_vessel_ends(degrees):
    m = measure(retina((circle_arc(100, degrees), 6, "artery")))
    half_turn = 0.4 * DISC.diameter / 2 / 100
    assert m["local_tortuosity_artery"] - 1 == approx(half_turn / np.sin(half_turn) - 1, rel=0.03)


def test_twigs_change_no_measure_of_the_main_vessels():
    main = [spoke(degrees, 10, "vein") for degrees in (60, 150, 240)]
    main += fork(ray(CENTRE, 0, 30), 0, 150, (10, 9, 8), "vein")
    twigs = fork(ray(CENTRE, 300, 90), 300, 100, (3, 2.5, 2), "vein")
    ring = np.pi * (300**2 - 60**2)
    bare, full = measure(retina(*main)), measure(retina(*main, *twigs))
    assert bare["main_length_density_per_px"] == approx((840 + 250) / ring, rel=0.01)
    assert bare["main_area_density"] == approx((840 * 10 + 250 * 8.5) / ring, rel=0.01)
    assert (full["main_bifurcations"], full["bifurcations"]) == (1, 2)
    for name in (name for name in bare if name.startswith("main_") and "_vein" in name):
        assert full[name] == approx(bare[name])


def test_an_edit_to_an_artery_changes_no_biomarker_of_the_veins():
    graph = from_masks(
        artery=draw(SHAPE, (line((20, 20), (60, 780)), 14), (line((90, 50), (90, 70)), 4)),
        vein=draw(SHAPE, (wave(), 7), (wave() + np.array((200, 0)), 3)),
        disc=DISC,
    )
    before = measure(graph)
    after = measure(graph.remove([graph.nearest(40, 400)]))
    veins = [name for name in before if "_vein" in name]
    np.testing.assert_allclose([after[n] for n in veins], [before[n] for n in veins], rtol=1e-9)


def test_tapering_and_width_variation():
    path, _, _ = spoke(30, 0, "vein", start=70, stop=370)
    widths = np.linspace(11, 5, len(path))
    for step in (1, -1):
        m = measure(retina((path[::step], widths[::step], "vein")))
        assert (m["width_vein_px"], m["tapering_vein"]) == approx((8, 6 / 300), rel=0.01)
        assert m["width_variation_vein"] == approx(6 / np.sqrt(12) / 8, rel=0.01)


def test_a_bifurcation_that_follows_murray():
    parent = np.cbrt(8**3 + 6**3)
    graph = retina(*fork(ray(CENTRE, 0, 30), 0, 150, (parent, 8, 6), "vein", turns=(-25, 45)))
    m = measure(graph)
    assert (m["bifurcations_vein"], m["endpoints_vein"], m["crossings"]) == (1, 2, 0)
    expected = {
        "asymmetry": (6 / 8) ** 2,
        "branching_coefficient": 100 / parent**2,
        "junction_exponent": 3,
    }
    assert {name: m[f"{name}_vein"] for name in expected} == approx(expected, rel=0.01)
    assert m["branching_angle_vein_deg"] == approx(70, rel=0.01)
    row = junction_table(graph).iloc[0]
    assert (row["kind"], row["label"]) == ("bifurcation", "vein")
    assert (row["angle_deg"], row["junction_exponent"]) == approx((70, 3), rel=0.01)


def test_orders_of_a_full_tree():
    segments, tips = [], [(ray(CENTRE, 0, 30), 0)]
    for level, (length, width) in enumerate(((90, 10), (80, 8), (60, 6), (40, 4))):
        ends = [(start, ray(start, degrees, length), degrees) for start, degrees in tips]
        segments += [(line(start, stop), width, "artery") for start, stop, _ in ends]
        turn = 40 - 12 * level
        tips = [(stop, degrees + side * turn) for _, stop, degrees in ends for side in (-1, 1)]
    graph = retina(*segments)
    m = measure(graph)
    assert m["tree_depth_artery"] == 3
    assert (m["bifurcations_artery"], m["endpoints_artery"]) == (7, 8)
    assert m["trunks_artery"] == 1
    assert m["length_to_diameter_artery"] == approx(10, rel=0.01)
    table = segment_table(graph)
    assert table["strahler_order"].max() == 4
    assert (table["strahler_order"] + table["depth"] == 4).all()


def test_crossing_angle_and_nicking():
    node = np.array((200.0, 200.0))
    arms = []
    for degrees in (0, 180):
        vein = line(node, ray(node, degrees, 150), 0.25)
        nicked = np.hypot(*(vein - node).T) < 28
        arms.append((vein, np.where(nicked, 7.0, 10.0), "vein"))
        arms.append((line(node, ray(node, degrees + 60, 150)), 8, "artery"))
    m = measure(exact_graph(SHAPE, *arms))
    assert (m["crossing_angle_deg"], m["nicking"]) == approx((60, 0.7), rel=0.01)


def test_density_and_sparsity_of_parallel_lines():
    lines = [(line((row, -0.5), (row, 799.5)), 8, "vein") for row in np.arange(39.5, 800, 80)]
    m = measure(exact_graph(SHAPE, *lines, field=FRAME))
    assert (m["area_density"], m["length_density_per_px"]) == approx((0.1, 1 / 80), rel=0.01)
    assert m["sparsity_vein_px"] == approx(20, rel=0.01)
    assert m["area_vein_px2"] == approx(64000, rel=0.01)
    assert m["max_sparsity_vein_px"] == approx(40, rel=0.03)


@pytest.mark.parametrize(
    ("turns", "shrink", "levels"),
    [((0, 60, -60, 0), 3, 7), ((0, 90, 0, -90, -90, 0, 90, 0), 4, 6)],
    ids=["Koch", "Minkowski"],
)
def test_dimension_of_fractal_curves(turns, shrink, levels):
    angles = np.zeros(1)
    for _ in range(levels):
        angles = np.add.outer(angles, np.radians(turns)).ravel()
    moves = 700 / shrink**levels * np.column_stack((np.sin(angles), np.cos(angles)))
    m = measure(exact(np.cumsum(np.vstack(((300, 50), moves)), axis=0), width=1))
    for name in ("fractal", "information", "correlation"):
        assert m[f"{name}_dimension"] == approx(np.log(len(turns)) / np.log(shrink), abs=0.03)


@pytest.mark.parametrize("degrees", [0, 27])
@pytest.mark.parametrize("share", [0.3, 0.4])
def test_the_spectrum_of_a_binomial_cascade(share, degrees):
    halves, masses = np.array((share, 1 - share)), np.ones(1)
    for _ in range(10):
        masses = np.outer(masses, 2 * halves).ravel()
    path = np.linspace((400, 50), ray((400, 50), degrees, 700), len(masses))
    m = measure(exact(path, width=masses))
    information, stressed = -halves @ np.log2(halves), halves**4 / np.sum(halves**4)
    assert m["fractal_dimension"] == approx(1, abs=0.03)
    assert m["information_dimension"] == approx(information, abs=0.03)
    assert m["correlation_dimension"] == approx(-np.log2(halves @ halves), abs=0.03)
    assert m["singularity_length"] == approx(information + stressed @ np.log2(halves), abs=0.03)


def test_the_dimensions_of_a_network_are_in_order():
    m = measure(view())
    for suffix in ("_artery", "_vein", ""):
        names = ("fractal", "information", "correlation")
        assert (np.diff([m[f"{name}_dimension{suffix}"] for name in names]) < 0).all()
        assert m[f"singularity_length{suffix}"] > 0


def test_arcade_angle_and_landmarks():
    arcades = spoke(125, 10, "vein"), spoke(160, 5, "vein"), spoke(245, 9, "vein")
    fovea = ray(CENTRE, 187, 300)
    m = measure(retina(*arcades, spoke(20, 12, "vein"), fovea=fovea))
    assert m["arcade_angle_vein_deg"] == approx(120, rel=0.01)
    assert (m["disc_to_fovea_px"], m["disc_to_fovea_dd"]) == approx((300, 2.5))
    assert (m["fovea_angle_deg"], m["right_eye"], m.eye) == (approx(7), 1, "right")
    assert measure(retina(*arcades, fovea=ray(CENTRE, -7, 300))).eye == "left"
    assert measure(retina(*arcades, fovea=fovea, eye="left")).eye == "left"
    assert "right_eye" in measure(retina(*arcades, fovea=ray(CENTRE, 80, 300))).reasons


@pytest.mark.parametrize(
    ("region", "length", "width"),
    [
        ("zone_b", 6 * 60, 7.5),
        ("zone_c", 6 * 180, 7.5),
        ("superior", 3 * 350, 9),
        ("nasal", 3 * 350, 7),
        ("superotemporal", 2 * 350, 9.5),
        ("inferonasal", 2 * 350, 6.5),
        (np.indices(SHAPE)[0] > 400, 3 * 350, 6),
    ],
)
def test_regions_around_the_disc(region, length, width):
    m = measure(retina(*spokes(), eye="left"), region=region)
    assert (m["length_artery_px"], m["width_artery_px"]) == approx((length, width), rel=0.01)
    assert m["tortuosity_artery"] == approx(1) and "avr" not in m


def test_the_etdrs_grid():
    across = line((400, 210), (400, 790)), 6, "vein"
    graph = retina(across, fovea=(400, 600), um_per_px=20)
    for region, um in {"etdrs": 6000, "etdrs_centre": 1000, "etdrs_outer_nasal": 1500}.items():
        assert measure(graph, region=region)["length_um"] == approx(um, abs=21)
    assert measure(graph, region="etdrs_inner_superior")["area_density"] == 0
    outside = measure(retina(across, fovea=(400, 780), um_per_px=20), region="etdrs")
    assert "of etdrs is in the field" in outside.reasons["length_px"]
    assert "fovea" in measure(retina(across), region="etdrs").reasons["length_px"]


def test_without_a_fovea_only_a_clear_lean_gives_the_side():
    def side(degrees):
        return measure(retina(spoke(degrees, 10, "vein"), spoke(-degrees, 10, "vein"))).eye

    assert [side(degrees) for degrees in (70, 89, 110)] == ["left", None, "right"]
