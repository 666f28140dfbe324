"""No result is lost or made twice: when files go missing, move, or come from another release."""

import json
import os
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from cohorts import work_in_process, write_labels

import vesselgraph as vg
from vesselgraph.cohort import format_1, options
from vesselgraph.cohort.jobs import Job
from vesselgraph.review.session import open_session

RELEASED = Path(__file__).parent / "saved/results-format-1.tar.xz"


@pytest.fixture(autouse=True)
def analysed(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return work_in_process(monkeypatch)


@pytest.fixture
def study():
    for name, width in (("01", 2), ("02", 3), ("sub/01", 4)):
        write_labels(Path(f"study/images/{name}.png"), width)
    Path("study/m.csv").write_text("id,labels\nA/1,images/01.png\n007,images/02.png\n")
    return Path("study")


def run(inputs, out="study/results"):
    return vg.analyze_cohort(inputs, out, masks=True, workers=1, progress=False)


def files_of(folder, pattern="*"):
    paths = (path for path in Path(folder).rglob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_a_run_whose_inputs_are_all_missing_stops(study):
    run("study/m.csv")
    before = files_of("study/results")
    Path("study/images").rename("unmounted")
    with pytest.raises(vg.VesselGraphError, match="every input is missing"):
        run("study/m.csv")
    assert files_of("study/results") == before


def test_a_missing_file_keeps_its_result(study):
    first = run("study/m.csv")
    Path("study/images/01.png").unlink()
    pd.testing.assert_frame_equal(run("study/m.csv"), first)
    assert json.loads(Path("study/results/run.json").read_text())["absent_inputs"] == 1
    Path("study/m.csv").write_text("id,labels\nA/1,other/01.png\n007,images/02.png\n")
    assert run("study/m.csv").status[0] == "the labels file is missing"  # it names another file


def test_a_file_that_breaks_costs_no_graph(study, analysed):
    first, before = run("study/images"), files_of("study/results", "01.*")
    whole = Path("study/images/01.png").read_bytes()
    Path("study/images/01.png").write_bytes(whole[:99])
    assert run("study/images").width_px.isna().tolist() == [True, False, False]
    assert files_of("study/results", "01.*") == before
    Path("study/images/01.png").write_bytes(whole)
    analysed.clear()
    pd.testing.assert_frame_equal(run("study/images"), first)
    assert analysed == []


@pytest.mark.parametrize("inputs", ["images", "m.csv"])
@pytest.mark.parametrize(
    ("carry", "out"),
    [
        (shutil.copytree, "new/results"),
        (os.rename, "new/results"),
        (shutil.copytree, "study/results"),
    ],
)
def test_a_study_that_is_copied_or_moved_redoes_only_what_changed(
    study, analysed, inputs, carry, out
):
    first = run(study / inputs)
    carry("study", "new")
    write_labels(Path("new/images/02.png"), 5)
    analysed.clear()
    second = run(Path("new", inputs), out)
    assert [f"graphs/{name}.vgz" for name in analysed] == [first.graph[1]]
    assert second.graph.tolist() == first.graph.tolist()
    assert (second.width_px == first.width_px).tolist()[:2] == [True, False]


def test_ids_name_the_outputs(study):
    assert run("study/m.csv").graph.tolist() == ["graphs/A_1.vgz", "graphs/007.vgz"]
    Path("study/m.csv").write_text(
        "id,labels\n007,images/sub/01.png\n007,images/02.png\nA/1,images/02.png\n"
    )
    table = run("study/m.csv")
    assert table.graph.tolist() == ["graphs/007~2.vgz", "graphs/007.vgz", "graphs/A_1.vgz"]
    assert table.width_px[2] == table.width_px[1]
    assert len(files_of("study/results/earlier", "A_1.*.vgz")) == 1


def test_new_definitions_measure_the_saved_graphs_again(study, analysed, monkeypatch):
    run("study/images")
    table = Path("study/results/biomarkers.csv").read_bytes()
    monkeypatch.setattr(options, "DEFINITIONS_VERSION", 99)
    write_labels(Path("study/images/03.png"))
    analysed.clear()
    assert (run("study/images").status == "ok").all() and analysed == ["03"]
    assert Path(f"study/results/earlier/{vg.__version__}/biomarkers.csv").read_bytes() == table


def test_reviewed_graphs_of_another_release_are_not_replaced(study, monkeypatch):
    run("study/images")
    with open_session(Path("study/results")) as session:
        session.act(0, {"revision": 0, "action": "judge", "verdict": "accepted"})
    monkeypatch.setattr(options, "__version__", "99")
    assert run("study/images").review[0] == "accepted"
    write_labels(Path("study/images/03.png"))
    with pytest.raises(vg.VesselGraphError, match="reviewed graphs of release"):
        run("study/images")


@pytest.fixture
def released():
    """What release 0.1.0 made of two label images and a missing one, in another place."""
    with tarfile.open(RELEASED) as archive:
        archive.extractall(filter="data")
    return files_of("study/results")


def as_if_made_here():
    """Format 1 knew a file by its path and its times, which no archive can bring along."""
    with closing(sqlite3.connect("study/results/ledger.sqlite")) as db, db:
        for key, text in db.execute("SELECT id, job FROM cohort").fetchall():
            text = text.replace('"/tmp/study', f'"{Path.cwd()}/study')
            job = Job.from_json(text)
            values = [format_1._fingerprint(job, job), key]
            db.execute("UPDATE cohort SET job = ?, fingerprint = ? WHERE id = ?", [text, *values])
            source = os.fsencode(job.main_file)
            db.execute(
                "UPDATE results SET source = ?, fingerprint = ? WHERE id = ?", [source, *values]
            )


def check_measured_again(released, results):
    now = files_of(results)
    for name, content in released.items():
        if name != "ledger.sqlite":
            assert content in (now.get(f"earlier/0.1.0/{name}"), now.get(name)), name
    table = pd.read_parquet(results / "biomarkers.parquet")
    assert table.id.tolist() == ["007", "008", "009"] and table.age[0] == "61"
    assert table.status[2] == "the labels file is missing"
    for row in table[:2].itertuples():
        assert now[row.graph] == released[row.graph]
        assert row.avr == vg.measure(vg.load(results / row.graph))["avr"]
    described = json.loads(now["run.json"])
    assert described["definitions_version"] == vg.biomarkers.DEFINITIONS_VERSION
    made_by = json.loads(released["run.json"])
    assert described["graphs_made_by"]["bundled_weights"] == made_by["bundled_weights"]


@pytest.fixture
def later_release(monkeypatch):
    monkeypatch.setattr(options, "__version__", "99")


def test_a_released_folder_is_reviewed_without_its_inputs(released, later_release, analysed):
    shutil.move("study/results", "alone")
    with open_session(Path("alone")) as session:
        assert len(session.image(1)[0]["drawing"]["ratio_vessels"]) == 12
    check_measured_again(released, Path("alone"))
    assert analysed == []


@pytest.mark.parametrize("folder", ["study", "copy", "moved"])
def test_a_released_folder_resumes(released, later_release, analysed, folder):
    as_if_made_here()
    shutil.copytree("study", "copy")
    if folder == "moved":
        Path("study").rename(folder)
    for _ in range(2):
        vg.analyze_cohort(f"{folder}/m.csv", f"{folder}/results", workers=1)
        check_measured_again(released, Path(folder, "results"))
    assert not {"a", "b"} & set(analysed)


def test_graphs_of_two_releases_never_share_a_table(released, later_release, analysed):
    as_if_made_here()
    write_labels(Path("study/missing.png"))
    table = vg.analyze_cohort("study/m.csv", "study/results", workers=1)
    assert analysed == ["007", "008", "009"] and (table.status == "ok").all()
    kept = files_of("study/results/earlier/0.1.0")
    assert all(kept[name] == released[name] for name in released.keys() - {"ledger.sqlite"})
    with open_session(Path("study/results/earlier/0.1.0")) as session:  # it is a folder of results
        assert session.entry(0).name == "a"
