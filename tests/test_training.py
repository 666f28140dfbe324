import json
import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from typer.testing import CliRunner

from vesselgraph.cli import app
from vesselgraph.errors import VesselGraphError
from vesselgraph.network import losses
from vesselgraph.network.design import VESSELS, Design
from vesselgraph.network.preprocessing import normalise
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.running import frozen_network, probability_maps
from vesselgraph.network.training import run as training
from vesselgraph.network.training.crops import VesselCrops
from vesselgraph.network.training.examples import make_example, read_picture
from vesselgraph.network.training.run import new_network, train
from vesselgraph.network.training.trainer import Trainer
from vesselgraph.network.weights import load_network, save_network, training_record, weights_hash

SAVED = Path(__file__).with_name("saved")
TINY = Design(field_px=128, widths=(8, 8), path=(1,))
QUICK = Recipe(steps=4, batch=2, crop_px=128, harsh_share=0.5)


@pytest.fixture
def folder(tmp_path):
    """An artery across, a vein down, their crossing, and an uncertain vessel."""
    labels = np.zeros((160, 160, 3), np.uint8)
    labels[76:84], labels[:, 76:84] = (255, 0, 0), (0, 0, 255)
    labels[76:84, 76:84], labels[20:26, 10:60] = (0, 255, 0), 255
    image = np.random.default_rng(0).normal((200, 120, 60), 2, labels.shape)
    image *= 1 + 0.04 * np.sin(np.indices((160, 160)).sum(0) / 5)[..., None]  # no plain border
    image[labels.any(2)] *= 0.6
    for name, pixels in ("images", image), ("av", labels):
        (tmp_path / "set" / name).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "set" / name / "01.png"), pixels[..., ::-1].astype(np.uint8))
    return tmp_path / "set"


@pytest.fixture
def example(folder):
    return make_example(*read_picture(folder / "images/01.png"), 128, folder / "av/01.png")


@pytest.fixture
def tiny(tmp_path):
    network = new_network(TINY, 0)
    torch.nn.init.constant_(network.head[2].bias, 0.5)  # sees vessels everywhere
    save_network(network, tmp_path / "tiny.safetensors", {})
    return tmp_path / "tiny.safetensors"


def test_a_crossing_is_in_all_maps_and_an_uncertain_pixel_only_in_vessels(example):
    assert example.targets[80, 80, :3].tolist() == [255, 255, 255]
    assert example.targets[23, 30, :3].tolist() == [0, 0, 255]
    assert example.weights[23, 30, :3].tolist() == [0, 0, 255]


def test_losses_by_hand():
    # A crossing, an uncertain vessel, and a pixel outside the field.
    targets = torch.tensor([[1.0, 0, 0], [1, 0, 0], [1, 1, 0]]).view(1, 3, 1, 3)
    weights = torch.tensor([[1.0, 0, 0], [1, 0, 0], [1, 1, 0]]).view(1, 3, 1, 3)
    logits = torch.full((1, 3, 1, 3), math.log(3))
    assert losses.bce3(logits, targets, weights) == pytest.approx(4 * -math.log(0.75) / 2)
    classes = torch.tensor([1.0, 2, 3, 4]).log().view(1, 4, 1, 1).expand(1, 4, 1, 3)
    assert losses.traditional(classes, targets, weights) == pytest.approx(-math.log(0.4))


def test_the_topological_loss_minds_a_gap_more_than_a_thinning():
    targets, centrelines = torch.zeros(1, 3, 9, 9), torch.zeros(1, 1, 9, 9)
    targets[:, ::2, 3:6], centrelines[:, :, 4] = 1, 1
    gap, thinning = targets * 10 - 5, targets * 10 - 5
    gap[..., 3:6, 4], thinning[..., 3, 3:6] = -5, -5
    rest = targets, torch.ones_like(targets)
    assert losses.bce3(gap, *rest) == pytest.approx(losses.bce3(thinning, *rest))
    costs = [losses.topological(each, *rest, centrelines) for each in (gap, thinning)]
    assert costs[0] > 1.3 * costs[1]


def test_preprocessing_is_the_papers_and_ignores_the_surround():
    picture = cv2.GaussianBlur(np.random.default_rng(0).random((512, 512), np.float32), (0, 0), 2)
    picture += np.linspace(0, 0.3, 512, dtype=np.float32)
    picture = (picture * 200).round().astype(np.uint8)
    field = np.hypot(*np.indices(picture.shape) - 256) < 240
    planes = np.float32([picture * field, field])
    sums = [cv2.GaussianBlur(each, (0, 0), 10 / 540 * 768) for each in planes]
    expected = (picture - sums[0] / sums[1].clip(1e-6))[field]
    found = normalise(np.where(field, picture, 255), field, Design())[..., 0]
    assert np.abs(found[field] - expected / expected.std()).mean() < 0.06
    assert not found[~field].any()


def test_local_contrast_lifts_a_dark_part_and_does_not_depend_on_the_crop():
    texture = np.random.default_rng(0).normal(1, 0.1, (256, 768))
    picture = (texture * np.linspace(40, 180, 768)).astype(np.uint8)
    field = np.ones(picture.shape, bool)
    whole = normalise(picture, field, VESSELS)
    assert whole[:, 50:150].std() == pytest.approx(whole[:, -150:-50].std(), rel=0.1)
    cropped = normalise(picture[:, :384], field[:, :384], VESSELS)
    assert np.abs(cropped - whole[:, :384])[:, :200].max() < 0.02


def test_views_keep_labels_on_their_vessels(example):
    for seed in range(4):
        view = VesselCrops([], TINY, QUICK).view(example, np.random.default_rng(seed), 1)
        red, vessels, known = view.picture[..., 0], view.targets[..., 2], view.weights[..., 2] > 253
        assert red[known & (vessels > 253)].max() < 140 < red[known & (vessels < 2)].min()


def test_training_learns(example):
    recipe = replace(QUICK, steps=20, learning_rate=0.05)
    lesson = VesselCrops([[example]], TINY, recipe)
    trainer = Trainer(new_network(TINY, 0), lesson, recipe, torch.device("cpu"))
    history = [trainer.step() for _ in range(recipe.steps)]
    assert np.mean(history[-5:]) < 0.5 * history[0]


def test_a_stopped_run_resumes_to_the_same_weights(folder, tiny, tmp_path, monkeypatch):
    whole = train(folder, tmp_path / "whole", start=tiny, recipe=QUICK)
    other = train(folder, tmp_path / "other", start=tiny, recipe=replace(QUICK, seed=1))
    step, taken = Trainer.step, []

    def stop_once(trainer):
        taken.append(trainer.steps_done)
        if len(taken) == 3:
            raise KeyboardInterrupt
        return step(trainer)

    monkeypatch.setattr(training, "_CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(Trainer, "step", stop_once)
    with pytest.raises(KeyboardInterrupt):
        train(folder, tmp_path / "resumed", start=tiny, recipe=QUICK)
    with pytest.raises(VesselGraphError, match="other data or settings"):
        train(folder, tmp_path / "resumed", start=tiny, recipe=replace(QUICK, steps=5))
    resumed = train(folder, tmp_path / "resumed", start=tiny, recipe=QUICK)
    assert taken == [0, 1, 2, 2, 3]
    assert resumed.read_bytes() == whole.read_bytes()
    assert not torch.equal(*(load_file(path)["stem.0.0.weight"] for path in (whole, other)))
    assert not list(tmp_path.glob("*.checkpoint"))
    assert training_record(resumed)["start"] == weights_hash(tiny)


def test_unlabelled_folders_are_labelled_by_the_starting_weights(folder, tiny, tmp_path):
    (tmp_path / "more/images").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "more/images/a.png"), skimage.data.retina()[::4, ::4, ::-1])
    with pytest.raises(VesselGraphError, match="needs weights to start from"):
        train([folder, tmp_path / "more"], tmp_path / "out", start=None)
    with pytest.raises(VesselGraphError, match="no folder has labels"):
        train(tmp_path / "more", tmp_path / "out")
    out = train([folder, tmp_path / "more"], tmp_path / "out", start=tiny, recipe=QUICK)
    assert load_network(out).design == TINY


def test_the_command_trains_from_scratch_and_never_overwrites(folder, tmp_path):
    command = f"train {folder} --out {tmp_path}/new/w --start scratch --loss traditional".split()
    command += ["--steps=1", "--batch=2", "--crop-px=128"]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert load_network(tmp_path / "new/w").design.outputs == 4
    assert "exists already" in str(CliRunner().invoke(app, command).exception)


def test_bad_folders_are_named(folder, tiny, tmp_path):
    def refused(cause, data=folder, **options):
        with pytest.raises(VesselGraphError, match=cause):
            train(data, tmp_path / "out", start=tiny, **options)

    refused("no images in", tmp_path)
    refused("device", device="abacus")
    refused("train from scratch", recipe=Recipe(loss="traditional"))
    cv2.imwrite(str(folder / "av/01.png"), np.eye(50, dtype=np.uint8))
    refused("has shape")
    (folder / "av/01.png").rename(folder / "av/02.png")
    refused("no partner: 01, 02")
    (folder / "av/02.png").rename(folder / "av/01_manual.png")
    (folder / "av").rename(folder / "labels")
    refused("labels/ looks like its labels")


def test_weights_that_find_no_vessels_are_not_written(folder, tmp_path):
    blind = new_network(TINY, 0)
    torch.nn.init.constant_(blind.head[2].bias, -30)
    save_network(blind, tmp_path / "blind", {})
    with pytest.raises(VesselGraphError, match="hardly any of the vessels"):
        train(folder, tmp_path / "out", start=tmp_path / "blind", recipe=QUICK)
    assert not list(tmp_path.glob("out*"))


def test_weights_of_format_1_give_the_maps_that_their_release_gave():
    saved = np.load(SAVED / "weights-1.npz")
    network = frozen_network(SAVED / "weights-1.safetensors", "vessels")
    maps = probability_maps(network, saved["picture"], saved["field"])
    assert saved["maps"].std() > 0.05
    assert np.abs(maps - saved["maps"]).max() < 0.002


@pytest.mark.parametrize("setting", [{"loss": "dice"}, {"steps": 0}, {"crop_px": 200}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(VesselGraphError):
        Recipe(**setting)


def test_bad_weights_are_named(tiny, tmp_path):
    with safe_open(tiny, "pt") as file:
        header = json.loads(file.metadata()["vesselgraph"]) | {"version": 99}
    save_file(load_file(tiny), tmp_path / "newer", {"vesselgraph": json.dumps(header)})
    save_file(load_file(tiny), tmp_path / "foreign")
    (tmp_path / "cut").write_bytes(tiny.read_bytes()[:-100])
    causes = {"newer": "newer release", "foreign": "not a weights", "cut": "not a weights"}
    for name, cause in (causes | {"absent": "no weights file"}).items():
        with pytest.raises(VesselGraphError, match=cause):
            load_network(tmp_path / name)
