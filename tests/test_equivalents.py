import numpy as np
import pytest
from pytest import approx
from retinas import ARTERIES, CENTRE, DISC, SHAPE, VEINS, fork, retina, spoke, spokes
from synthetic import draw, line, ray

from vesselgraph.biomarkers import avr_vessels, knudtson, measure, parr_hubbard
from vesselgraph.biomarkers.measures.grading import LIMITS
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.field import Field
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.methods.masks import from_masks

CRAE, CRVE = knudtson(ARTERIES, "artery"), knudtson(VEINS, "vein")


@pytest.mark.parametrize(
    ("widths", "label", "expected"),
    [
        ([1] * 6, "artery", 1.748430),
        ([1] * 6, "vein", 2.137611),
        ([50, 100, 90, 80, 70, 60, 20], "artery", 134.4219),
        ([100, 90, 80, 70, 60, 50], "vein", 164.3925),
        ([120, 100, 98, 96, 60, 55], "artery", 159.7050),
    ],
)
def test_knudtson_gives_the_worked_values(widths, label, expected):
    assert knudtson(widths, label) == approx(expected, rel=1e-6)


def test_parr_hubbard_pairs_widest_with_narrowest():
    def artery(a, b):
        return np.sqrt(0.87 * a**2 + 1.01 * b**2 - 0.22 * a * b - 10.76)

    assert parr_hubbard([80, 100, 60], "artery") == approx(artery(80, artery(60, 100)))
    assert parr_hubbard([100, 60], "vein") == approx(np.sqrt(0.72 * 3600 + 0.91 * 1e4 + 450.05))


@pytest.mark.parametrize(("widths", "label"), [([], "vein"), ([1, np.nan], "vein"), ([1], "A")])
def test_formulas_refuse_bad_input(widths, label):
    with pytest.raises(VesselGraphError):
        knudtson(widths, label)


def test_equivalents_of_known_widths():
    graph = retina(*spokes(), spoke(25, 3, "artery"), um_per_px=15, fovea=(400, 700))
    m = measure(graph)
    for suffix in ("", "_zone_c"):
        assert (m[f"crae{suffix}_px"], m[f"crve{suffix}_px"]) == approx((CRAE, CRVE))
        assert m[f"avr{suffix}"] == approx(CRAE / CRVE)
    assert (m["crae_um"], m["crae_dd"]) == approx((15 * CRAE, CRAE / 120))
    assert m["avr_arcades"] == approx(0.88 * np.hypot(10, 7) / (0.95 * np.hypot(12, 9.6)))
    for half, pair in {"superior": (10, 9), "inferior": (7, 6), "nasal": (8, 7)}.items():
        assert m[f"crae_{half}_px"] == approx(0.88 * np.hypot(*pair))
    assert m["crve_temporal_px"] == approx(0.95 * np.hypot(12, 6))
    all_arteries = 15 * np.array((*ARTERIES, 3))
    assert m["crae_hubbard_um"] == approx(parr_hubbard(all_arteries, "artery"))
    assert m["avr_hubbard"] == approx(m["crae_hubbard_um"] / m["crve_hubbard_um"])
    assert [vessel.width_px for vessel in avr_vessels(graph)] == approx([*ARTERIES, *VEINS])
    assert [vessel.share for vessel in avr_vessels(graph)] == approx([1] * 12)
    for vessel in avr_vessels(graph):
        assert DISC.distance(vessel.coords) == approx(150, abs=30)


def test_equivalents_from_masks_are_within_one_percent():
    artery, vein = (
        draw(SHAPE, *((path[[0, -1]], width) for path, width, own in spokes() if own == label))
        for label in ("artery", "vein")
    )
    m = measure(from_masks(artery=artery, vein=vein, disc=DISC))
    assert (m["crae_px"], m["crve_px"]) == approx((CRAE, CRVE), rel=0.01)


def forked_at(radius):
    trunk = fork(ray(CENTRE, 10, 30), 10, radius - 30, (10, 8, 7.5), "artery", turns=(-8, 12))
    return retina(*spokes(arteries=(0, *ARTERIES[1:])), *trunk)


def test_a_trunk_and_its_branches_never_count_together():
    assert measure(forked_at(155))["crae_px"] == approx(CRAE)
    branches = knudtson((8, 7.5, *ARTERIES[1:]), "artery")
    assert measure(forked_at(110))["crae_px"] == approx(branches)


def test_a_fork_that_moves_through_the_zone_makes_no_jump():
    values = [measure(forked_at(r), names=["crae_px"])["crae_px"] for r in range(116, 160)]
    assert np.abs(np.diff(values)).max() < 0.15 * np.ptp(values)


def test_pieces_of_one_vessel_count_once():
    pieces = spoke(10, 10, "artery", stop=140), spoke(10, 10, "artery", start=144)
    assert measure(retina(*spokes(arteries=(0, *ARTERIES[1:])), *pieces))["crae_px"] == approx(CRAE)
    m = measure(retina(*spokes(arteries=(0, *ARTERIES[1:5])), *pieces))
    assert np.isnan(m["avr"]) and np.isnan(m["crae_px"]) and m["crve_px"] == approx(CRVE)
    assert m.reasons["avr"] == "5 arteries cross zone B; 6 needed"


def test_a_vessel_that_winds_across_the_circles_counts_once():
    corners = [ray(CENTRE, 10 + turn, r) for turn, r in ((0, 30), (0, 160), (9, 125), (18, 380))]
    path = np.concatenate([line(*corners[i : i + 2])[i > 0 :] for i in range(3)])
    graph = retina(*spokes(arteries=(0, *ARTERIES[1:])), (path, 10, "artery"))
    assert measure(graph)["crae_px"] == approx(CRAE)


def test_widths_in_junctions_are_not_measurements():
    graph = retina(*spokes())
    swollen = np.abs(DISC.distance(graph.point_coords) - 140) < 8
    graph = graph.replace(point_widths=graph.point_widths + 9 * swollen, point_measured=~swollen)
    assert measure(graph)["crae_px"] == approx(CRAE)


def cut_at(col, *segments):
    """An eye whose field ends at a column, left of the disc."""
    field = np.indices(SHAPE)[1] >= col
    seen = [(path[path[:, 1] >= col], width, label) for path, width, label in segments]
    return retina(*seen, field=Field.from_mask(field), um_per_px=15, eye="left")


@pytest.mark.parametrize("col", [250, 285, 310])
@pytest.mark.parametrize("step", [1, -1])
def test_vessels_that_leave_through_a_cut_zone_count(col, step):
    vessels = [(path[::step], width, label) for path, width, label in spokes()]
    whole, m = measure(cut_at(0, *vessels)), measure(cut_at(col, *vessels))
    for name in ("avr", "crae_px", "crve_zone_c_px", "crae_hubbard_um", "crve_nasal_px"):
        assert m[name] == approx(whole[name])
    assert m["zone_b_coverage"] < 1


def test_a_fork_before_the_cut_counts_as_its_branches():
    trunk = fork(ray(CENTRE, 190, 30), 190, 40, (7, 6.5, 5.5), "artery")
    m = measure(cut_at(300, *spokes(arteries=(10, 9, 8, 0, 6, 5)), *trunk))
    assert m["crae_px"] == approx(knudtson((10, 9, 8, 6, 6.5, 5.5), "artery"))


def test_a_vessel_that_ends_clear_of_the_edge_does_not_leave():
    stump = spoke(25, 12, "artery", stop=100)
    assert measure(cut_at(310, *spokes(), stump))["crae_px"] == approx(CRAE)


def test_a_cut_through_the_rim_gives_only_the_arcades():
    m = measure(cut_at(355, *spokes()))
    assert "of the disc's rim is in the field" in m.reasons["avr"]
    assert m["zone_b_coverage"] == approx(1 - np.arccos(45 / 150) / np.pi, abs=0.01)
    assert np.isfinite(m["avr_arcades"])
    field = Field.from_mask(np.indices(SHAPE)[1] >= 400)
    assert "avr_arcades" in measure(retina(*spokes(), field=field)).reasons


def test_the_interval_widens_with_width_noise_and_doubtful_labels():
    graph = retina(*spokes(), spoke(25, 3, "artery"), spoke(55, 3, "vein"))
    noise = np.random.default_rng(0).normal(0, 0.15, graph.n_points)
    noisy = graph.replace(point_widths=graph.point_widths * np.exp(noise))
    doubtful = graph.replace(segment_confidence=np.where(graph.segment_widths > 11, 0.7, 1))
    results = [measure(each) for each in (graph, noisy, doubtful)]
    for m in results:
        assert m["avr_low"] < m["avr"] < m["avr_high"]
        assert m.intervals["crve_px"] == approx((m["crve_low_px"], m["crve_high_px"]))
    sure, noisy, doubtful = (m["avr_high"] - m["avr_low"] for m in results)
    assert noisy > 1.5 * sure and doubtful > 3 * sure


def test_relabelling_and_moving_the_disc_are_measured_again():
    graph = retina(*spokes(arteries=(0, *ARTERIES[1:])), spoke(10, 10, "vein"))
    assert "avr" in measure(graph).reasons
    wrong = next(v for v in avr_vessels(graph) if v.coords[0, 1] > 510)
    mended = graph.relabel(wrong.tree, "artery")
    assert measure(mended)["avr"] == approx(CRAE / CRVE)
    assert measure(mended.with_disc(Disc(*CENTRE, 80)))["crae_dd"] == approx(CRAE / 160)


def test_the_plot_shows_each_vessel_or_the_reason():
    from matplotlib.figure import Figure

    from vesselgraph.plot.avr import plot_avr

    ax = plot_avr(retina(*spokes()), ax=Figure().subplots())
    assert len(ax.texts) == 12 and f"{CRAE / CRVE:.3f}" in ax.get_title()
    ax = plot_avr(retina(*spokes(), disc=None), ax=Figure().subplots())
    assert "disc is not known" in ax.get_title()


def test_a_ratio_that_no_eye_has_is_trusted_only_from_masks(monkeypatch):
    thin = spokes(arteries=[2] * 6)
    assert measure(retina(*thin))["avr"] < 0.2
    monkeypatch.setitem(LIMITS, "vessel_coverage", (0, 1))
    m = measure(retina(*thin, provenance={"method": "auto"}))
    assert all("not plausible" in m.reasons[name] for name in ("avr", "crae_px", "crve_px"))


def test_swapped_classes_give_no_ratio():
    m = measure(retina(*spokes(arteries=[12] * 6, veins=[6] * 6)))
    assert all("swapped" in m.reasons[name] for name in ("avr", "crae_px", "avr_arcades"))
