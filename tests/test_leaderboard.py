"""Failures count against their model, and models are ranked on the same images."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pytest import approx
from test_evaluate import DISC, save_index, spokes
from typer.testing import CliRunner

import vesselgraph as vg
from vesselgraph.cli import app
from vesselgraph.metrics.failure import can_rank, lower_is_better

NAMES = [f"eye{number}" for number in range(4)]
DISCS = pd.DataFrame({"id": NAMES, **vars(DISC)})


def folder_of(path, graph):
    path.mkdir(parents=True)
    for name in NAMES:
        save_index(graph, path / f"{name}.png")
    return path


@pytest.fixture
def truth(tmp_path):
    return folder_of(tmp_path / "truth", spokes())


FAULTS = {
    "missing": lambda path: path.unlink(),
    "unreadable": lambda path: path.write_bytes(b""),
    "empty": lambda path: Image.new("L", (260, 260)).save(path),
    "all red": lambda path: Image.new("RGB", (260, 260), "red").save(path),
    "half red": lambda path: Image.fromarray(np.tri(260, k=15, dtype=np.uint8)).save(path),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_worsens_every_score(truth, tmp_path, fault):
    model = folder_of(tmp_path / "model", spokes())
    FAULTS[fault](model / "eye1.png")
    result = vg.evaluate(model, truth, discs=DISCS)
    assert list(result.failed) == list(result.problems) == ["eye1"]
    pooled = result.pooled
    assert "auc" not in pooled and pooled["avr_error"] > 0.1
    for name in pooled.keys() - pooled.reasons.keys():
        if lower_is_better(name):
            assert pooled[name] >= 0.1, name
        elif can_rank(name) and not name.endswith("_icc"):
            assert pooled[name] == approx(0.75), name


def test_a_failure_lowers_the_area_under_the_curve(truth, tmp_path):
    (tmp_path / "model").mkdir()
    for name in NAMES[1:]:
        np.save(tmp_path / "model" / name, 0.1 + 0.8 * spokes().to_masks().vessels)
    assert vg.evaluate(tmp_path / "model", truth).pooled["auc"] < 0.8


def test_a_bad_reference_is_held_against_no_model(truth, tmp_path):
    models = [folder_of(tmp_path / name / "out", spokes()) for name in "ab"]
    (truth / "eye0.png").write_bytes(b"")
    board = vg.evaluate(models, truth)
    assert board.table()[["model", "rank", "images", "failed", "dice"]].values.tolist() == [
        [f"{name}/out", 1, 3, 0, 1] for name in "ab"
    ]


def test_differences_are_paired(truth, tmp_path):
    """The images differ far more than the models, of which one is a little better on each."""
    models = {}
    for model, excess in ("worse", 1.5), ("better", 0.0):
        (models.setdefault(model, tmp_path / model)).mkdir()
        for number, name in enumerate(NAMES):
            spokes(5 + 3 * number + excess).save(tmp_path / model / f"{name}.vgz")
    board = vg.evaluate(models, truth, rank_by="dice")
    assert board.table()["model"].tolist() == ["better", "worse"]
    better, worse = (
        board.models[x].summary.set_index("score").loc["dice"] for x in ("better", "worse")
    )
    assert better["low"] < worse["value"] < better["value"] < worse["high"]
    gaps = board.differences().set_index("score")
    assert gaps.at["dice", "difference"] == approx(worse["value"] - better["value"])
    assert gaps.at["dice", "low"] < gaps.at["dice", "difference"] < gaps.at["dice", "high"] < 0
    assert gaps.at["dice", "clear"] and not gaps.at["dice_vein", "clear"]


def test_a_graph_among_masks_is_scored_without_classes_as_its_masks_are(truth, tmp_path):
    spokes(8).save(tmp_path / "graph.vgz")
    save_index(spokes(8), tmp_path / "masks.png")
    board = vg.evaluate([tmp_path / "graph.vgz", tmp_path / "masks.png"], truth / "eye0.png")
    assert board.table(["cldice", "topo"]).drop(columns="model").nunique().max() == 1
    assert board.models["graph.vgz"].notes == {"eye0": "graph drawn as masks"}


def test_the_command_writes_three_formats_in_which_names_stay_text(truth, tmp_path):
    odd = "=a_1 & 50% | <b>"
    models = [folder_of(tmp_path / odd, spokes()), folder_of(tmp_path / "gaps", spokes())]
    (models[1] / "eye2.png").unlink()
    out = tmp_path / "out"
    run = CliRunner().invoke(app, ["evaluate", *map(str, [*models, truth, "--out", out])])
    assert run.exit_code == 1 and "gaps: Failed, and counted above: 1" in run.stdout
    assert "apls_vein" in run.stdout and "topo" not in run.stdout
    assert pd.read_csv(out / "leaderboard.csv")["model"].tolist() == [f"'{odd}", "gaps"]
    assert (
        r"| 1 | =a_1 \& 50% \| &lt;b> | 4 | 0 | **1.000** |" in (out / "leaderboard.md").read_text()
    )
    assert r"1 & =a\_1 \& 50\% \textbar{} \textless{}b" in (out / "leaderboard.tex").read_text()
    assert len(pd.read_csv(out / "scores_by_image.csv").query("model == 'gaps'")) == 4
    assert pd.read_csv(out / "differences.csv").set_index("score").at["dice", "difference"] == -0.25


def test_the_other_scores_are_shown_on_request(truth):
    arguments = ["evaluate", str(truth / "eye0.png"), str(truth), "--scores"]
    assert "betti1_error" in CliRunner().invoke(app, [*arguments, "all"]).stdout
    chosen = CliRunner().invoke(app, [*arguments, "topo_vein,cor"])
    assert chosen.exit_code == 0 and "topo" in chosen.stdout and "dice" not in chosen.stdout


@pytest.mark.parametrize(
    "options", [{"rank_by": "avr_bias"}, {"rank_by": "best"}, {"workers": 0}, {"tolerance_px": 0}]
)
def test_bad_options_are_refused(truth, options):
    with pytest.raises(vg.VesselGraphError, match="must be"):
        vg.evaluate([truth], truth, **options)


def test_workers_give_the_same_scores(truth, tmp_path):
    model = folder_of(tmp_path / "model", spokes(7))
    (model / "eye3.png").unlink()
    alone, shared = (vg.evaluate(model, truth, workers=count).images for count in (1, 2))
    pd.testing.assert_frame_equal(alone, shared)
