import csv
import errno
import json
import os
import shutil
import sys
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import work_in_process, write_labels
from PIL import Image

import vesselgraph as vg
from vesselgraph.cohort import plugins, work
from vesselgraph.cohort.columns import parse_reasons
from vesselgraph.cohort.ledger import Ledger
from vesselgraph.spreadsheets import as_text


@pytest.fixture(autouse=True)
def analysed(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return work_in_process(monkeypatch)


@pytest.fixture
def study():
    for name, width in (("a/eye.png", 2), ("b/eye.png", 3), ("b/eye.tif", 5)):
        write_labels(Path("study", name), width)
    Path("study/broken.png").write_bytes(b"not a picture")
    return Path("study")


def run(inputs, out="out", **options):
    return vg.analyze_cohort(inputs, out, **{"masks": True, "workers": 1} | options)


def test_every_input_has_a_row_and_its_own_files(study):
    table = run([study, "missing.png"], export=("graphml", "swc"))
    assert table.status.tolist()[1:] == ["ok", "ok", "ok", "the labels file is missing"]
    assert "damaged" in table.status[0]
    names = ["a/eye", "b/eye", "b/eye~2"]
    assert table.graph.dropna().tolist() == [f"graphs/{name}.vgz" for name in names]
    for row, name in zip(table[1:4].itertuples(), names, strict=True):
        assert vg.measure(vg.load(f"out/{row.graph}"))["width_artery_px"] == row.width_artery_px
        assert Image.open(f"out/overlays/{name}.jpg").size == (1200, 1200)
        assert {path.suffix for path in Path("out/graphs").glob(f"{name}.*")} == {
            ".vgz",
            ".graphml",
            ".swc",
        }
    assert table.width_artery_px.nunique() == 3


def test_the_tables_agree_and_explain_themselves(study):
    table = run(study)
    sheet = pd.read_csv("out/biomarkers.csv", dtype=dict(table.dtypes))
    pd.testing.assert_frame_equal(sheet, table)
    assert pd.read_csv("out/dictionary.csv").column.tolist() == table.columns.tolist()
    empty = table.iloc[1].isna() & (table.dtypes == "float64")
    unexplained = set(table.columns[empty]) - parse_reasons(table.reasons[1]).keys()
    assert unexplained and all("_um" in name or name == "um_per_px" for name in unexplained)
    assert "every um column" in table.reasons[1]
    described = json.loads(Path("out/run.json").read_text())
    assert (described["version"], described["masks"]) == (vg.__version__, True)
    assert (described["inputs"], described["ok"], described["finished"]) == (4, 3, True)


def test_a_manifest_of_masks():
    labels = np.array(Image.open(write_labels(Path("av.png"))))
    disc = np.hypot(*(np.indices((200, 200)) - 100)) <= 20
    masks = {"a": labels[..., 0], "v": labels[..., 2], "disc": disc, "fov": np.ones_like(disc)}
    for name, mask in masks.items():
        Image.fromarray(mask).save(f"{name}.png")
    Path("m.csv").write_text(
        "id;Status;labels;artery;vein;fov;disc;disc_row;disc_col;disc_radius;um_per_px;eye\n"
        "007;=1+1;av.png;;;fov.png;;100;100;20;40,5;OD\n"
        "008;-2,5;;a.png;v.png;fov.png;disc.png\n"
        "009;;av.png;;;;;;;;0,0405\n"
    )
    table = run("m.csv", masks=False)
    assert table.id.tolist() == ["007", "008", "009"]
    assert table.status.tolist()[:2] == ["ok", "ok"] and "plausible" in table.status[2]
    assert 0.5 < table.avr[0] < 1 and table.avr[1] == pytest.approx(table.avr[0], rel=0.01)
    assert table.crae_um[0] == pytest.approx(40.5 * table.crae_px[0]) and table.eye[0] == "right"
    assert table.input_Status[0] == "=1+1"
    with Path("out/biomarkers.csv").open() as file:
        assert [row["input_Status"] for row in csv.DictReader(file)] == ["'=1+1", "-2,5", ""]


@pytest.mark.parametrize(
    ("cell", "saved"),
    [("@a", "'@a"), (" =a", "' =a"), ("-1+1", "'-1+1"), ("a;=b", "a;'=b"), ("-1e-3", "-1e-3")],
)
def test_text_never_becomes_a_formula(cell, saved):
    assert as_text(cell) == saved


def test_only_what_changed_or_failed_is_done_again(study, analysed):
    first = run(study)
    analysed.clear()
    pd.testing.assert_frame_equal(run(study), first)
    assert analysed == ["broken"]

    # The same size and modification time, as after `cp -p`.
    tiff, before = study / "b/eye.tif", (study / "b/eye.tif").stat()
    write_labels(tiff, 2)
    os.utime(tiff, ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("out/overlays/a/eye.jpg").unlink()
    write_labels(study / "a/eye.bmp")
    analysed.clear()
    second = run(study).set_index("image")
    assert analysed == ["a/eye~2", "b/eye~2", "broken"] and Path("out/overlays/a/eye.jpg").exists()
    assert len(list(Path("out/earlier/replaced/graphs/b").glob("eye~2.*.vgz"))) == 1
    assert second.width_px["study/b/eye.tif"] == second.width_px["study/a/eye.png"]


def test_another_cohort_in_the_folder_overwrites_no_graph(study):
    first, second = run(study / "a"), run(study / "b/eye.png")
    assert (first.graph[0], second.graph[0]) == ("graphs/eye.vgz", "graphs/eye~2.vgz")


def test_other_options_are_refused_and_lose_nothing(study):
    run(study)
    before = Path("out/biomarkers.csv").read_bytes()
    with pytest.raises(vg.VesselGraphError, match=r"um_per_px was None and is now 6\.5"):
        run(study, um_per_px=6.5)
    assert Path("out/biomarkers.csv").read_bytes() == before


def test_other_weights_under_the_same_name_are_refused(study):
    Path("w").write_text("one")
    run(study, weights="w")
    Path("w").write_text("other")
    with pytest.raises(vg.VesselGraphError, match="weights was"):
        run(study, weights="w")


@pytest.mark.parametrize(
    "option",
    [
        {"method": "x"},
        {"um_per_px": 0},
        {"export": "x"},
        {"weights": "x"},
        {"workers": 0},
        {"regions": "x"},
        {"eye": "left"},
    ],
)
def test_a_wrong_option_stops_before_any_work(study, option):
    with pytest.raises(vg.VesselGraphError, match=next(iter(option)).rstrip("s")):
        run(study, **option)
    assert not Path("out").exists()


def test_inputs_are_never_overwritten(study):
    Path("study/biomarkers.csv").write_text("labels\na/eye.png\n")
    for inputs in ("study/biomarkers.csv", study):
        with pytest.raises(vg.VesselGraphError, match=r"biomarkers\.csv"):
            run(inputs, study)
    assert Path("study/biomarkers.csv").read_text() == "labels\na/eye.png\n"
    run(study)
    Path("m.csv").write_text("image\nout/overlays/a/eye.jpg\n")
    with pytest.raises(vg.VesselGraphError, match="among the outputs"):
        run("m.csv")


@pytest.mark.parametrize("out", ["study", "study/out"])
def test_outputs_are_not_taken_for_inputs(study, out):
    pd.testing.assert_frame_equal(run(study, out), run(study, out))


def test_awkward_names():
    names = [b"\xe9.png", b"a.png", b"a.jpg/a.png", b"A.png", b"x" * 250 + b".png", b"q?#.png"]
    for name in names:
        write_labels(Path("study", os.fsdecode(name)))
    table = run("study")
    assert (table.status == "ok").all() and table.graph.str.lower().nunique() == len(names)


@pytest.mark.parametrize("writes", [0, 4, 8])
def test_a_full_disk_stops_the_run_and_it_resumes(study, monkeypatch, writes):
    allowed, write_bytes = iter(range(writes)), Path.write_bytes

    def fill_up(path, content):
        write_bytes(path, content[:10])
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    with monkeypatch.context() as patch, pytest.raises(vg.VesselGraphError, match="No space"):
        patch.setattr(Path, "write_bytes", fill_up)
        run(study)
    assert not json.loads(Path("out/run.json").read_text())["finished"]
    pd.testing.assert_frame_equal(run(study), run(study, "unbroken"))


def test_a_second_run_is_locked_out(study):
    run(study)
    with closing(Ledger(Path("out"))), pytest.raises(vg.VesselGraphError, match="another run"):
        run(study)


def test_an_unexpected_error_costs_one_row(study, monkeypatch):
    monkeypatch.setattr(work, "measured_row", lambda *_: 1 / 0)
    assert run(study).status[1].startswith("unexpected ZeroDivisionError")


@pytest.fixture
def register():
    yield vg.biomarkers.biomarker
    vg.biomarkers.set_custom_biomarkers([])


def test_a_folder_resumes_only_with_the_same_biomarkers(study, analysed, register, monkeypatch):
    monkeypatch.setattr(work, "set_custom_biomarkers", list)  # the worker is this process
    factor = 2

    def doubled(graph):
        return factor * len(graph.segments)

    run(study, "plain")
    register("count")(doubled)
    assert run(study).doubled.dropna().tolist() == [24, 24, 24]
    analysed.clear()
    assert run(study).doubled.count() == 3 and analysed == ["broken"]
    with pytest.raises(vg.VesselGraphError, match="custom_biomarkers was None"):
        run(study, "plain")
    factor = 3
    with pytest.raises(vg.VesselGraphError, match="made differently"):
        run(study)
    vg.biomarkers.set_custom_biomarkers([])
    with pytest.raises(vg.VesselGraphError, match=r"doubled .* is now None"):
        run(study)


def test_biomarkers_that_cannot_be_used_stop_before_any_work(study, register):
    lock = threading.Lock()
    for name, function, cause in (
        ("status", lambda graph: 1, "status is a table column"),
        ("locked", lambda graph: lock.locked(), "cannot be sent"),
    ):
        register("count", name=name)(function)
        with pytest.raises(vg.VesselGraphError, match=cause):
            run(study)
    assert not Path("out").exists()


@pytest.mark.parametrize(("name", "cause"), [("faulty", "ZeroDivision"), ("json", "this name")])
def test_a_file_of_biomarkers_that_cannot_be_imported(monkeypatch, name, cause):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path(f"{name}.py").write_text("1 / 0")
    with pytest.raises(vg.VesselGraphError, match=cause):
        plugins.import_file(Path(f"{name}.py"))


def test_nothing_to_analyse(study):
    for folder in ("a", "b"):
        shutil.rmtree(study / folder)
    (study / "broken.png").unlink()
    for inputs, cause in ((study, "no images"), ("typo", "no such file")):
        with pytest.raises(vg.VesselGraphError, match=cause):
            run(inputs)


def test_the_fovea_the_axial_length_and_regions(analysed):
    write_labels(Path("av.png"))
    header = "labels,disc_row,disc_col,disc_radius,um_per_px,fovea_row,fovea_col,axial_length_mm\n"
    Path("m.csv").write_text(header + "av.png,100,100,20,40,100,20,\n")
    plain = run("m.csv").iloc[0]
    assert plain.eye == "right" and plain.disc_to_fovea_px == 80
    Path("m.csv").write_text(header + "av.png,100,100,20,40,100,20,27\n")
    long = run("m.csv", regions=["superior"]).iloc[0]
    assert len(analysed) == 1  # the saved graph serves
    assert long.crae_um / plain.crae_um == pytest.approx((27 - 1.82) / (24.385 - 1.82))
    part = vg.measure(vg.load("out/graphs/av.vgz"), region="superior", axial_length_mm=27)
    np.testing.assert_array_equal([long[f"superior_{name}"] for name in part], list(part.values()))


def test_saved_graphs_are_inputs(study):
    first = run(study / "b")
    corrected = vg.load("out/graphs/eye.vgz").relabel(0, "unknown")
    corrected.save("study/fixed.vgz")
    again = run(["out/graphs", "study/fixed.vgz"], "again", masks=False)
    measures = [column.name for column in vg.biomarkers.data_dictionary()]
    pd.testing.assert_frame_equal(again[measures][:2], first[measures])
    assert again.label_confidence[2] == vg.measure(corrected)["label_confidence"] < 1

    Path("m.csv").write_text(
        "image,um_per_px,disc_row,disc_col,disc_radius\nout/graphs/eye.vgz,40,100,100,20\nbad.vgz\n"
    )
    Path("bad.vgz").write_text("no graph")
    table = run("m.csv", "stated")
    assert table.crae_um[0] == pytest.approx(40 * table.crae_px[0])
    assert "as a vessel graph" in table.status[1]


def test_photographs_alone_and_with_corrected_labels(data):
    image, labels = (data / "rite/train" / folder / "21.png" for folder in ("images", "av"))
    Path("m.csv").write_text(f"image,labels\n{image},\n{image},{labels}\n{labels},\n")
    table = run("m.csv", masks=False)
    assert table.method.tolist()[:2] == ["auto", "from_masks"]
    assert table.disc_col[0] == pytest.approx(76, abs=20)
    assert table.disc_col[1] == pytest.approx(table.disc_col[0], abs=0.5)
    assert "not a retina" in table.status[2]
