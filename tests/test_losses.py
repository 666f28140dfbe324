import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from pytest import approx
from synthetic import draw, exact_graph, line

import vesselgraph as vg
from vesselgraph.network.dependence import severed_lengths

LOSSES = vg.losses.bce3, vg.losses.soft_cldice, vg.losses.tree_bce


def tree(channels):
    """A trunk along row 40 with a twig, as an artery where there are three channels."""
    mask = draw((80, 200), ([(40, 10), (40, 190)], 5), ([(40, 60), (10, 60)], 5))
    planes = [mask] if channels == 1 else [mask, np.zeros_like(mask), mask]
    return torch.tensor(np.stack(planes))[None]


def logits_of(targets):
    return torch.where(targets, 6.0, -6.0)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("loss", LOSSES)
def test_descent_finds_the_vessels(loss, channels):
    targets = tree(channels)[..., 30:50, 40:80]
    logits = torch.randn(targets.shape, generator=torch.Generator().manual_seed(0))
    optimiser = torch.optim.Adam([logits.requires_grad_()], lr=0.5)
    before = loss(logits, targets).item()
    for _ in range(12):
        optimiser.zero_grad()
        loss(logits, targets).backward()
        optimiser.step()
    assert loss(logits, targets) < 0.6 * before and logits[0, 0, 10].mean() > 2


@pytest.mark.parametrize("channels", [1, 3])
def test_the_tree_loss_charges_by_what_a_gap_cuts_off(channels):
    targets = tree(channels)
    gaps = np.s_[..., 38:43, 100:105], np.s_[..., 25:30, 58:63], np.s_[..., 38:43, 184:189]
    damaged = [logits_of(targets) for _ in gaps]
    for logits, gap in zip(damaged, gaps, strict=True):
        logits[gap] = -6
    trunk, twig, tip = (vg.losses.tree_bce(logits, targets) for logits in damaged)
    assert trunk > 1.2 * twig > 1.3 * tip
    assert len({round(vg.losses.bce3(logits, targets).item(), 5) for logits in damaged}) == 1
    assert trunk == vg.losses.tree_bce(damaged[0], targets, weights=vg.losses.tree_weights(targets))


def test_severed_lengths_are_those_of_the_lesser_part():
    strokes = ((50, 0), (50, 100)), ((50, 100), (50, 160)), ((50, 100), (20, 100))
    graph = exact_graph((99, 199), *((line(*ends), 3, "vein") for ends in strokes))
    severed = dict(zip(map(tuple, graph.point_coords.round()), severed_lengths(graph), strict=True))
    places = (50, 0), (50, 40), (50, 98), (50, 110), (40, 100)
    assert [severed[place] for place in places] == approx([0, 40, 92, 50, 20])


def test_soft_cldice_goes_by_length_and_not_by_width():
    targets = torch.zeros(1, 1, 60, 100, dtype=torch.bool)
    targets[..., 5:26, :] = targets[..., 45, :] = True
    narrower, lost = 4 * logits_of(targets), 4 * logits_of(targets)
    narrower[..., 5:10, :] = narrower[..., 21:26, :] = lost[..., 45, :] = -24
    assert vg.losses.soft_cldice(narrower, targets) == approx(0, abs=1e-3)
    assert vg.losses.soft_cldice(lost, targets) == approx(1 / 3, abs=0.01)


def test_bce3_leaves_out_uncertain_classes_and_the_surround():
    targets = torch.tensor([[1, 0, 0], [1, 0, 0], [1, 1, 0]])[None, :, None]
    fov = torch.tensor([[[255, 255, 0]]])
    loss = vg.losses.bce3(torch.zeros(1, 3, 1, 3), targets, fov=fov)
    assert loss == approx((3 + 1) * math.log(2) / 2)


@pytest.mark.parametrize("fill", [0, 1])
@pytest.mark.parametrize("loss", LOSSES)
def test_blank_crops_in_half_precision_have_finite_gradients(loss, fill):
    logits = torch.zeros(2, 32, 32, dtype=torch.bfloat16, requires_grad=True)
    loss(logits, torch.full((2, 32, 32), fill)).backward()
    assert logits.grad.isfinite().all()


@pytest.mark.parametrize("loss", LOSSES)
def test_targets_that_mean_something_else_are_refused(loss):
    logits, targets = logits_of(tree(3)), tree(3)
    one_hot = torch.stack([~targets[:, 0], targets[:, 0], targets[:, 1]], 1)
    for wrong, cause in (255 * targets, "255"), (tree(1), "must be"), (one_hot, "exclusive"):
        with pytest.raises(vg.VesselGraphError, match=cause):
            loss(logits, wrong)


def test_torch_is_imported_only_on_use():
    code = (
        "import sys, vesselgraph as vg; assert 'losses' in dir(vg) and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_noise_has_no_tree_to_weigh():
    noise = np.random.default_rng(0).random((256, 256)) > 0.7
    assert (vg.losses.tree_weights(noise) == 1).all()
