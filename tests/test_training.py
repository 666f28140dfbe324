import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from typer.testing import CliRunner

from vesselgraph.cli import app
from vesselgraph.errors import VesselGraphError
from vesselgraph.network import losses
from vesselgraph.network.design import Design
from vesselgraph.network.preprocessing import normalise
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training import run as training
from vesselgraph.network.training.augmentation import Dice, random_views
from vesselgraph.network.training.examples import PICTURE, TARGETS, WEIGHTS, read_example
from vesselgraph.network.training.run import new_network, train
from vesselgraph.network.training.trainer import Trainer
from vesselgraph.network.weights import load_network, save_network

TINY = Design(field_px=128, widths=(8, 8), path=(1,))
QUICK = Recipe(steps=4, batch=2, crop_px=128, harsh_share=0.5)


@pytest.fixture
def folder(tmp_path):
    """An artery across, a vein down, their crossing, and an uncertain vessel."""
    labels = np.zeros((160, 160, 3), np.uint8)
    labels[76:84], labels[:, 76:84] = (255, 0, 0), (0, 0, 255)
    labels[76:84, 76:84], labels[20:26, 10:60] = (0, 255, 0), 255
    image = np.random.default_rng(0).normal((200, 120, 60), 2, labels.shape)
    image[labels.any(2)] *= 0.6
    for name, pixels in ("images", image), ("av", labels):
        (tmp_path / "set" / name).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "set" / name / "01.png"), pixels[..., ::-1].astype(np.uint8))
    return tmp_path / "set"


@pytest.fixture
def example(folder):
    return read_example(folder / "images/01.png", folder / "av/01.png", TINY)


@pytest.fixture
def tiny(tmp_path):
    save_network(new_network(TINY, 0), tmp_path / "tiny.safetensors", {})
    return tmp_path / "tiny.safetensors"


def test_a_crossing_is_in_all_maps_and_an_uncertain_pixel_only_in_vessels(example):
    assert example[TARGETS][:, 80, 80].tolist() == [255, 255, 255]
    assert example[TARGETS][:, 23, 30].tolist() == [0, 0, 255]
    assert example[WEIGHTS][:, 23, 30].tolist() == [0, 0, 255]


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
    field = (np.hypot(*np.indices(picture.shape) - 256) < 240).astype(np.float32)
    sums = [cv2.GaussianBlur(each, (0, 0), 10 / 540 * 768) for each in (picture * field, field)]
    expected = (picture - sums[0] / sums[1].clip(1e-6))[field > 0]
    tensors = (torch.from_numpy(each)[None, None] for each in (picture + 9 * (1 - field), field))
    found = normalise(*tensors, Design())[0, 0].numpy()
    assert np.abs(found[field > 0] - expected / expected.std()).mean() < 0.06
    assert not found[field == 0].any()


def test_views_keep_labels_on_their_vessels(example):
    views = random_views([torch.from_numpy(example)] * 4, Dice(4, 128, 0, "cpu"), TINY, harsh=True)
    red, known = views[:, PICTURE][:, 0], views[:, WEIGHTS][:, 2] > 0.99
    vessels = views[:, TARGETS][:, 2]
    assert red[known & (vessels > 0.99)].max() < 0.55 < red[known & (vessels < 0.01)].min()


def test_training_learns(example):
    recipe = replace(QUICK, steps=20, learning_rate=0.05)
    trainer = Trainer(new_network(TINY, 0), [[example]], recipe, torch.device("cpu"))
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


def test_unlabelled_folders_are_labelled_by_the_starting_weights(folder, tiny, tmp_path):
    (tmp_path / "more/images").mkdir(parents=True)
    (tmp_path / "more/images/a.png").write_bytes((folder / "images/01.png").read_bytes())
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
