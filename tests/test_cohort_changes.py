"""`changes.csv`."""

from pathlib import Path

import pandas as pd
import pytest
from cohorts import work_in_process
from eyes import eye, photograph, view

import vesselgraph as vg
from vesselgraph import visits
from vesselgraph.review.scribe import catch_up
from vesselgraph.review.session import open_session

MANIFEST = """graph,eye_id,visit
later.vgz,A,10
first.vgz,A,2
other.vgz,A,11
missing.vgz,A,12
other.vgz,A,
first.vgz,seen once,1
first.vgz,,3
"""


@pytest.fixture
def compared(monkeypatch, tmp_path):
    """The list of the comparisons that are made."""
    monkeypatch.chdir(tmp_path)
    work_in_process(monkeypatch)
    view().save("first.vgz")
    view(centre=40 + 70j, degrees=25).save("later.vgz")
    photograph(eye(1)).save("other.vgz")
    calls, change = [], visits.change
    monkeypatch.setattr(visits, "change", lambda *graphs: calls.append(1) or change(*graphs))
    return calls


def changes(manifest=MANIFEST):
    Path("m.csv").write_text(manifest)
    vg.analyze_cohort("m.csv", "out", workers=1, progress=False)
    return pd.read_csv("out/changes.csv", dtype={"visit_before": str, "visit_after": str})


def test_each_visit_is_compared_with_the_first_once(compared):
    table = changes()
    assert set(table.visit_before) == {"2"} and table.visit_after[:3].tolist() == ["10", "11", "12"]
    assert table.status[0] == "ok" and "one eye" in table.status[1]
    assert table.status[2] == "the image after failed: the graph file is missing"
    assert table.status[3] == "the image after has no visit"
    pd.testing.assert_frame_equal(changes(), table)
    assert len(compared) == 2
    expected = visits.change(vg.load("first.vgz"), vg.load("later.vgz")).summary
    del expected["reasons"]
    assert table.loc[0, list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("times", "before"),
    [
        (("2024-03-01", "2023-11-05"), "first.vgz"),
        (("V10", "v9"), "first.vgz"),
        (("month 6", "baseline"), "later.vgz"),
    ],
)
def test_dates_set_the_order_and_words_leave_it(compared, times, before):
    manifest = "graph,eye_id,visit\nlater.vgz,A,{}\nfirst.vgz,A,{}\n".format(*times)
    assert changes(manifest).image_before.tolist() == [before]


def test_a_date_with_two_readings_is_refused(compared):
    table = changes("graph,eye_id,visit\nlater.vgz,A,01/02/2024\nfirst.vgz,A,02/01/2024\n")
    assert "YYYY-MM-DD" in table.status[0] and not compared


def test_changes_follow_a_review(compared):
    automatic = changes()
    with open_session(Path("out")) as session:
        session.act(0, {"revision": 0, "action": "edit", "edit": {"edit": "remove", "ids": [0, 1]}})
        session.act(2, {"revision": 0, "action": "judge", "verdict": "excluded", "reason": "swap"})
        catch_up(session)
    table = pd.read_csv("out/changes.csv")
    assert table.matched_share[0] < automatic.matched_share[0]
    assert table.status[1] == "a grader excluded the image after"
