"""A review's decisions and its server, without a browser."""

import json
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import grade_no_pictures, work_in_process, write_labels, write_photograph
from PIL import Image

import vesselgraph as vg
from vesselgraph.network.training.examples import find_pairs
from vesselgraph.review.scribe import catch_up
from vesselgraph.review.server import make_app
from vesselgraph.review.session import open_session
from vesselgraph.review.training_set import export_training_set

OUT = Path("study/out")
EDITS = [
    {"edit": "relabel", "segments": [0], "label": "unknown"},
    {"edit": "remove", "ids": [3]},
    {"edit": "with_disc", "disc": [101, 99, 21]},
]


def analyze():
    return vg.analyze_cohort("study/m.csv", OUT, workers=1, network=False, method="crcfv")


@pytest.fixture(autouse=True)
def study(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    work_in_process(monkeypatch)
    grade_no_pictures(monkeypatch)
    for name, width in (("a", 3), ("b", 2)):
        labels = write_labels(Path(f"study/{name}_av.png"), width, spokes=20)
        write_photograph(Path(f"study/{name}.png"), labels)
    Path("study/m.csv").write_text(
        "image,labels,disc_row,disc_col,disc_radius\n"
        "a.png,a_av.png,100,100,20\nb.png,b_av.png,100,100,20\nmissing.png\n"
    )
    return analyze()


def act(session, index, *requests):
    for request in requests:
        shown, row = session.act(
            index, {"revision": session.image(index)[0]["revision"], **request}
        )
    return shown, row


def correct(session, index=0):
    return act(session, index, *({"action": "edit", "edit": edit} for edit in EDITS))


def table():
    return pd.read_parquet(OUT / "biomarkers.parquet")


def test_the_table_holds_what_the_same_edits_give_in_python(study):
    automatic = (OUT / "graphs/a.vgz").read_bytes()
    expected = vg.load(OUT / "graphs/a.vgz").apply_edits(EDITS)
    with open_session(OUT) as session:
        shown, _ = correct(session)
        act(session, 1, {"action": "judge", "verdict": "excluded", "reason": "=blurred"})
        catch_up(session)
    measured = vg.measure(expected)
    assert shown["drawing"]["values"]["avr"] == measured["avr"] != study.avr[0]
    assert shown["drawing"]["automatic"]["avr"] == study.avr[0]
    for now in (table(), analyze()):
        np.testing.assert_array_equal(
            now.loc[0, list(measured)].astype(float), [*measured.values()]
        )
        assert now.review.tolist()[:2] == ["corrected", "excluded"] and now.corrections[0] == 3
        assert vg.load(OUT / now.graph[0]) == expected
        assert np.isnan(now.avr[1]) and now.review_reason[1] == "=blurred"
    assert (OUT / "graphs/a.vgz").read_bytes() == automatic


def test_undo_and_redo_outlast_the_review(study):
    with open_session(OUT) as session:
        corrected = correct(session)[1]
        catch_up(session)
        act(session, 0, *[{"action": "undo"}] * 3)
    with open_session(OUT) as session:
        pd.testing.assert_frame_equal(table(), study)
        assert not list(OUT.glob("corrected/*"))
        assert act(session, 0, *[{"action": "redo"}] * 3)[1] == corrected


def test_a_review_holds_for_the_graph_that_was_seen():
    with open_session(OUT) as session:
        correct(session)
    write_labels(Path("study/a_av.png"), 5, spokes=20)
    assert analyze().loc[0, ["review", "graph"]].tolist() == ["outdated", "graphs/a.vgz"]
    write_labels(Path("study/a_av.png"), 3, spokes=20)
    assert analyze().corrections[0] == 3


def test_a_decision_survives_a_kill():
    command = [sys.executable, "-m", "vesselgraph", "review", OUT, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as review:
        try:
            address = review.stdout.readline().split()[-1]
            assert address.startswith("http://127.0.0.1:")
            with pytest.raises(vg.VesselGraphError, match="another run or review"):
                analyze()
            body = json.dumps({"revision": 0, "action": "edit", "edit": EDITS[1]}).encode()
            headers = {"Content-Type": "application/json", "Origin": address.rsplit("/", 2)[0]}
            request = urllib.request.Request(f"{address}images/0", body, headers)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as reply:
                shown = json.load(reply)["cells"]["avr"]
        finally:
            review.kill()
    assert analyze().loc[0, ["review", "avr"]].tolist() == ["corrected", shown]


@pytest.fixture
def client():
    with open_session(OUT) as session:
        yield make_app(session, "token").test_client()


def post(client, origin="http://localhost", **decision):
    decision = {"revision": 0, "action": "judge", "verdict": "accepted"} | decision
    return client.post(
        "/token/images/0", json=decision, headers={"Origin": origin} if origin else {}
    )


def test_only_its_own_page_is_answered(client):
    assert client.get("/token/").status_code == 200
    refused = [
        client.get("/"),
        client.get("/other/images/0"),
        client.get("/token/", headers={"Host": "example.org"}),
        client.get("/token/images/0", headers={"Origin": "http://example.org"}),
        post(client, origin="http://localhost:1"),
        post(client, origin=None),
    ]
    assert [reply.status_code for reply in refused] == [403] * 6
    assert client.get("/token/images/0").json["revision"] == 0


def test_only_results_and_unchanged_inputs_are_served(client):
    assert client.get("/token/ledger.sqlite").status_code == 404
    Path("whole.bmp").write_bytes(client.get("/token/images/0/photograph").data)
    np.testing.assert_array_equal(Image.open("whole.bmp"), Image.open("study/a.png"))
    shutil.copy("study/b.png", "study/a.png")
    assert "has changed" in client.get("/token/images/0/photograph").text
    (OUT / "layers/a.jpg").unlink()
    (OUT / "layers/a.jpg").symlink_to(Path("whole.bmp").absolute())
    assert "outside the results" in client.get("/token/images/0/preview").text


def test_a_second_tab_and_bad_decisions_change_nothing(client):
    assert post(client).status_code == 200
    assert post(client, verdict=None).status_code == 409
    for bad in (
        {"action": "edit", "edit": {"edit": "save", "path": "x"}},
        {"action": "edit", "edit": {"edit": "remove", "ids": [999]}},
        {"action": "undo"},
        {"verdict": "excluded", "reason": " "},
    ):
        assert post(client, revision=1, **bad).status_code == 400
    assert [client.get(f"/token/images/{row}").status_code for row in (2, 10**30)] == [400, 400]
    shown = client.get("/token/images/0").json
    assert (shown["revision"], shown["verdict"]) == (1, "accepted")


def test_corrected_graphs_become_a_training_set_after_the_study_has_moved():
    Path("study").rename("moved")
    with open_session(Path("moved/out")) as session:
        with pytest.raises(vg.VesselGraphError, match="nothing to export"):
            export_training_set(session, Path("set"))
        correct(session)
        assert export_training_set(session, Path("set")) == (1, [])
        with pytest.raises(vg.VesselGraphError, match="not empty"):
            export_training_set(session, Path("set"))
    ((image, labels),) = find_pairs(Path("set"))
    np.testing.assert_array_equal(Image.open(image), Image.open("moved/a.png"))
    expected = vg.load("moved/out/graphs/a.vgz").apply_edits(EDITS).to_masks()
    for name, mask in vars(vg.read_labels(labels)).items():
        np.testing.assert_array_equal(mask, getattr(expected, name))
