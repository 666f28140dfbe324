import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image
from pytest import approx
from synthetic import exact_graph, line, ray
from typer.testing import CliRunner

import vesselgraph as vg
from vesselgraph.cli import app
from vesselgraph.evaluation.folders import evaluate
from vesselgraph.evaluation.pairing import rows_by_name
from vesselgraph.plot.difference import plot_difference

SHAPE, DISC = (260, 260), vg.Disc(130, 130, 30)


def spokes(artery_width=5.0):
    """Six arteries and six veins that leave the disc in turn."""
    paths = [line(ray((130, 130), a, 25), ray((130, 130), a, 120)) for a in range(10, 360, 30)]
    kinds = [(artery_width, "artery"), (7.0, "vein")] * 6
    return exact_graph(
        SHAPE, *((p, *kind) for p, kind in zip(paths, kinds, strict=True)), disc=DISC
    )


def save_index(graph, path):
    masks = graph.to_masks()
    Image.fromarray((masks.artery + 2 * masks.vein).astype(np.uint8)).save(path)


@pytest.fixture
def folders(tmp_path):
    predicted, reference = tmp_path / "predicted", tmp_path / "reference"
    predicted.mkdir(), reference.mkdir()
    for name in "01_h", "02_h", "03_g":
        save_index(spokes(), reference / f"{name}.png")
    spokes(6.0).save(predicted / "01_h.jpg.vgz")
    save_index(spokes(), predicted / "02_h.TIF")
    np.save(predicted / "03_g.npy", np.array(list(vars(spokes().to_masks()).values())) * 0.8 + 0.1)
    return predicted, reference


def test_graphs_labels_and_probabilities_are_matched_by_name(folders):
    result = evaluate(*folders, group_pattern=r"_(\w+)$")
    assert not result.problems
    assert result.images["dice_artery"].tolist() == approx([10 / 11, 1, 1], abs=0.01)
    assert result.scores["03_g"]["auc"] == 1
    assert result.scores["01_h"]["avr_bias"] == approx(0.818 / 7, abs=0.02)
    assert "avr_bias" in result.scores["02_h"].reasons  # neither side has a disc
    dice = result.summary.query("score == 'dice_artery'").set_index("group")
    assert dice["images"].to_dict() == {"all": 3, "g": 1, "h": 2}
    assert dice.loc["all", "low"] < result.pooled["dice_artery"] < dice.loc["all", "high"]


def test_tables_give_discs_groups_and_junctions(folders, tmp_path):
    (tmp_path / "discs.csv").write_text("\ufeffID;row;col;radius\n01;130;130;30\n02;130;130;30\n")
    ids = ["01", "02.png", "03"]
    result = evaluate(
        *folders,
        name_pattern=r"^\d+",
        discs=tmp_path / "discs.csv",
        groups=pd.DataFrame({"id": ids, "group": "=A1"}),
        junctions=pd.DataFrame({"id": ids, "row": 5, "col": 5, "kind": "crossing"}),
    )
    assert result.problems == {"03": "it has no row in discs"}
    assert result.scores["02"]["avr_error"] == 0
    assert result.pooled["junction_recall"] == 0
    result.save(tmp_path / "out")
    assert set(pd.read_csv(tmp_path / "out" / "scores_pooled.csv")["group"]) == {"all", "'=A1"}


def test_no_file_is_dropped_in_silence(folders, tmp_path):
    predicted, reference = folders
    for path in predicted / "extra.png", reference / "lonely.png", predicted / "02_h.png":
        save_index(spokes(), path)
    for name, values in {"odd": np.eye(260) * 77, "small": np.eye(9, 12)}.items():
        Image.fromarray(values.astype(np.uint8)).save(predicted / f"{name}.png")
        save_index(spokes(), reference / f"{name}.png")
    out = tmp_path / "out"
    run = CliRunner().invoke(app, ["evaluate", *map(str, folders), "--out", str(out), "--plots"])
    assert run.exit_code == 1
    status = pd.read_csv(out / "scores_by_image.csv", index_col="image")["status"]
    for name, cause in {
        "extra": "no reference file",
        "lonely": "no predicted file",
        "02_h": "several predicted files",
        "odd": "--predicted-scheme",
        "small": "shape",
    }.items():
        assert cause in status[name] and status[name] in run.stdout
    assert len(list(out.glob("differences/*.png"))) == (status == "ok").sum() == 2


def test_two_files_need_not_share_a_name(folders, tmp_path):
    spokes().save(tmp_path / "mine.graph")
    run = CliRunner().invoke(
        app, ["evaluate", str(tmp_path / "mine.graph"), str(folders[1] / "01_h.png")]
    )
    assert run.exit_code == 0 and "apls" in run.stdout


def test_nothing_to_score_is_an_error(folders, tmp_path):
    with pytest.raises(vg.VesselGraphError, match="no such folder"):
        evaluate(tmp_path / "absent", folders[1])
    with pytest.raises(vg.VesselGraphError, match="no pair"):
        evaluate(tmp_path, folders[1])


def test_the_plot_puts_each_difference_in_its_place():
    def rows(*pieces):
        return exact_graph(SHAPE, *((line((r, a), (r, b)), 3, label) for r, a, b, label in pieces))

    reference = rows((20, 9, 200, "vein"), (60, 9, 200, "vein"), (100, 9, 200, "vein"))
    predicted = rows(
        (20, 9, 99, "vein"), (20, 101, 200, "vein"), (60, 9, 200, "artery"), (140, 9, 200, "vein")
    )
    ax = plot_difference(predicted, reference, ax=Figure().subplots())
    drawn = {each.get_label(): each for each in ax.collections}
    for name, row in {"alike": 20, "wrong label": 60, "missed": 100, "false": 140}.items():
        assert set(np.concatenate(drawn[name].get_segments())[:, 1]) == {row}
    np.testing.assert_allclose(drawn["cut"].get_offsets(), [[100, 20]], atol=2)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,row,col,radius\né,130.5,5.125,30\n", "utf-8"),
        ("Id;Row;Col;Radius\r\né.png;130,5;5.125;30,0\r\n", "cp1252"),
        ("id\trow\tcol\tradius\né\t130,5\t5.125\t30\n", "utf-16"),
    ],
)
def test_tables_are_read_as_manifests_are(tmp_path, text, encoding):
    (tmp_path / "discs.csv").write_bytes(text.encode(encoding))
    rows = rows_by_name(tmp_path / "discs.csv", ("row", "col", "radius"))["é"]
    assert rows[["row", "col", "radius"]].astype(float).values.tolist() == [[130.5, 5.125, 30]]


@pytest.mark.parametrize(
    ("row", "cause"), [("a,130,5,130,30", "more cells"), ('a,"1,050",130,30', "thousands")]
)
def test_a_comma_with_two_readings_is_refused(tmp_path, row, cause):
    (tmp_path / "discs.csv").write_text(f"id,row,col,radius\n{row}\n")
    with pytest.raises(vg.VesselGraphError, match=f"line 2 of discs.csv.*{cause}"):
        rows_by_name(tmp_path / "discs.csv", ("row", "col", "radius"))
