"""`train`'s losses, of logits and targets and weights of artery, vein and vessels (Bx3xHxW)."""

import torch
from torch import Tensor
from torch.nn import functional as F

_CENTRELINE_WEIGHT = 2.0
_CLASS_WEIGHT = 3.0


def bce3(
    logits: Tensor, targets: Tensor, weights: Tensor, emphasis: Tensor | None = None
) -> Tensor:
    """The sum of three binary cross-entropies, over the field of view.

    A crossing is positive in all three targets. An uncertain pixel is positive for vessels, and
    has no weight for artery and vein. Nothing has weight outside the field. `emphasis` weighs
    pixels further, and leaves the area alone.
    """
    scaled = weights if emphasis is None else weights * emphasis
    total = F.binary_cross_entropy_with_logits(logits, targets, scaled, reduction="sum")
    return total / _area(weights)


def traditional(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy over exclusive classes: background, artery, vein, and crossing or uncertain."""
    artery, vein, vessels = targets.unbind(1)
    both = (artery + vein - vessels).clamp_min(0)
    other = (vessels - artery - vein + 2 * both).clamp_min(0)
    classes = torch.stack([1 - vessels, artery - both, vein - both, other], 1)
    return -(classes * logits.log_softmax(1) * weights[:, 2:]).sum() / _area(weights)


def topological(logits: Tensor, targets: Tensor, weights: Tensor, centrelines: Tensor) -> Tensor:
    """BCE3 that counts centrelines extra, plus a cross-entropy of artery against vein.

    A gap costs by its length as well as by its area, which favours thin vessels. It costs the same
    wherever it lies: for all its name, this loss does not tell a cut from a shorter tip. The second
    term keeps a class on vessels too faint for either map to be high.
    """
    weights = weights * (1 + _CENTRELINE_WEIGHT * centrelines)
    lead = targets[:, 0] - targets[:, 1]
    contest = F.binary_cross_entropy_with_logits(
        logits[:, 0] - logits[:, 1],
        (lead > 0).float(),
        lead.abs() * weights[:, 0] * (weights[:, 1] > 0),
        reduction="sum",
    )
    return bce3(logits, targets, weights) + _CLASS_WEIGHT * contest / _area(weights)


def _area(weights: Tensor) -> Tensor:
    return weights[:, -1].sum().clamp_min(1)
