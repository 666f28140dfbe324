"""Losses for a user's own training loop, which `vg.losses` offers."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.network import losses
from vesselgraph.network.dependence import dependence

_SMOOTHING_PX = 1.0  # makes an empty skeleton a perfect match for another


def bce3(logits: Tensor, targets: Tensor, *, fov: Tensor | None = None) -> Tensor:
    """Binary cross-entropy, summed over the channels and averaged over the field of view.

    Parameters
    ----------
    logits : Tensor of shape (batch, channels, rows, cols)
        Before any sigmoid. One channel is vessels, and three are artery, vein and vessels.
    targets : Tensor of the same shape
        From 0 to 1, of any type. A crossing is in all three channels. A pixel that is in vessels
        alone is uncertain, and is left out for artery and vein.
    fov : Tensor of shape (batch, 1, rows, cols), optional
        Only pixels that are not zero in it count.

    Returns
    -------
    Tensor
        A scalar.

    Examples
    --------
    >>> round(bce3(torch.zeros(2, 3, 8, 8), torch.ones(2, 3, 8, 8)).item(), 2)  # 3 × log(2)
    2.08
    """
    return losses.bce3(*_prepared(logits, targets, fov))


def soft_cldice(
    logits: Tensor, targets: Tensor, *, fov: Tensor | None = None, iterations: int | None = None
) -> Tensor:
    """One less the clDice of soft skeletons (Shit et al. 2021), averaged over the channels.

    It says nothing of widths, so add it to `bce3`. The batch is pooled.

    Parameters
    ----------
    logits, targets, fov : Tensor
        As in `bce3`.
    iterations : int, optional
        How many layers of pixels are peeled off to find a skeleton. A vessel of greater radius has
        none. By default, as many as the widest target needs.

    Returns
    -------
    Tensor
        A scalar from 0 to 1.
    """
    logits, targets, counted = _prepared(logits, targets, fov)
    if iterations is None:
        iterations = _depth(targets)
    elif iterations < 0:
        raise VesselGraphError(f"iterations cannot be negative, and is {iterations}")
    chances = logits.sigmoid()

    def share_inside(lines: Tensor, mask: Tensor) -> Tensor:
        skeleton = _soft_skeleton(lines, iterations) * counted
        inside, length = (skeleton * mask).sum((0, 2, 3)), skeleton.sum((0, 2, 3))
        return (inside + _SMOOTHING_PX) / (length + _SMOOTHING_PX)

    precision, recall = share_inside(chances, targets), share_inside(targets, chances)
    return (1 - 2 * precision * recall / (precision + recall)).mean()


def tree_bce(
    logits: Tensor,
    targets: Tensor,
    *,
    fov: Tensor | None = None,
    weights: Tensor | None = None,
) -> Tensor:
    """`bce3` with each pixel weighed by how much of its tree depends on it.

    A cut in mid-vessel costs more than a shorter tip, and a cut in a trunk more than one in a twig.

    Parameters
    ----------
    logits, targets, fov : Tensor
        As in `bce3`.
    weights : Tensor of the shape of `targets`, optional
        What `tree_weights` gave. By default it is called here, on the processor. Weights that are
        made once for a whole image, and cropped with it, cost nothing and see whole trees.

    Returns
    -------
    Tensor
        A scalar.

    Examples
    --------
    >>> vessel = torch.zeros(1, 1, 20, 200)
    >>> vessel[..., 8:13, 10:190] = 1
    >>> cut, shorter = 8 * vessel - 4, 8 * vessel - 4
    >>> cut[..., 95:105] = shorter[..., 180:190] = -4
    >>> bool(tree_bce(cut, vessel) > 1.3 * tree_bce(shorter, vessel))
    True
    """
    logits, targets, counted = _prepared(logits, targets, fov)
    weights = tree_weights(targets) if weights is None else _with_channels(weights).to(logits)
    _require_shape("weights", weights, logits.shape)
    return losses.bce3(logits, targets, counted, emphasis=weights)


def tree_weights(targets: Tensor | Array, *, strength: float = 1.0) -> Tensor:
    """The weight of each pixel for `tree_bce`, from the graph of each mask.

    It is 1 on the background and at a tip. On a centreline it is
    `1 + strength * log2(1 + severed / twig)`, where `severed` is the length of vessel that a cut
    there would part from the rest of its tree, and `twig` is five times the width of the mask's
    large vessels. It falls towards 1 at the vessel's edge.

    Parameters
    ----------
    targets : Tensor or array of shape (..., rows, cols)
        Masks from 0 to 1, which are cut at one half. Each is traced alone.
    strength : float
        What is added for each doubling of the length that depends on a pixel.

    Returns
    -------
    Tensor
        Of float32, of the same shape and on the same device.
    """
    given = targets if isinstance(targets, Tensor) else torch.from_numpy(np.array(targets))
    if given.ndim < 2 or not 0 <= strength < np.inf:
        raise VesselGraphError("give masks of shape (..., rows, cols) and a strength of 0 or more")
    _require_shares(given)
    masks = (given > 0.5).reshape(-1, *given.shape[-2:]).cpu().numpy()
    weights = 1 + strength * np.stack([dependence(mask) for mask in masks])
    return torch.from_numpy(weights).reshape(given.shape).to(given.device, torch.float32)


def _prepared(logits: Tensor, targets: Tensor, fov: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    """Logits, targets, and how far each pixel of each channel counts, all of one shape and type."""
    # A sum over a batch overflows in half precision.
    logits = _with_channels(logits).to(torch.promote_types(logits.dtype, torch.float32))
    if logits.ndim != 4 or logits.shape[1] not in (1, 3):
        raise VesselGraphError(
            f"logits have the shape (batch, 1 or 3, rows, cols), not {tuple(logits.shape)}"
        )
    targets = _with_channels(targets).to(logits)
    _require_shape("targets", targets, logits.shape)
    _require_shares(targets)
    counted = torch.ones_like(targets)
    if logits.shape[1] == 3:
        artery, vein, vessels = targets.unbind(1)
        if (torch.maximum(artery, vein) - vessels).max() > 0.5:
            raise VesselGraphError(
                "three targets are artery, vein and vessels, and the last holds the other two; "
                "these look like exclusive classes"
            )
        counted[:, :2] = 1 - (vessels - artery - vein).clamp_min(0)[:, None]
    if fov is not None:
        fov = _with_channels(fov)
        _require_shape("fov", fov, logits[:, :1].shape)
        counted *= (fov != 0).to(logits)
    return logits, targets, counted


def _with_channels(planes: Tensor) -> Tensor:
    return planes[:, None] if planes.ndim == 3 else planes


def _require_shape(name: str, planes: Tensor, shape: torch.Size) -> None:
    if planes.shape != shape:
        raise VesselGraphError(f"{name} must be {tuple(shape)}, not {tuple(planes.shape)}")


def _require_shares(targets: Tensor) -> None:
    if not (targets.numel() and targets.min() >= 0 and targets.max() <= 1):
        raise VesselGraphError("targets lie from 0 to 1: divide a 0/255 mask by 255")


def _depth(targets: Tensor) -> int:
    """How many layers can be peeled off the masks before the last of them goes."""
    masks, layers = _as_one_image((targets > 0.5).float()), 0
    while 0 < (inner := _eroded(masks)).sum() < masks.sum():
        masks, layers = inner, layers + 1
    return layers


def _soft_skeleton(chances: Tensor, iterations: int) -> Tensor:
    """The union, over each depth of erosion, of what an opening takes away."""
    planes = _as_one_image(chances)
    skeleton = torch.zeros_like(planes)
    for _ in range(iterations + 1):
        inner = _eroded(planes)
        ridges = (planes - F.max_pool2d(inner, 3, 1, 1)).relu()
        planes, skeleton = inner, skeleton + ridges * (1 - skeleton)
    return skeleton.reshape(chances.shape)


def _as_one_image(planes: Tensor) -> Tensor:
    """Pooling is many times faster over many channels that lie last in memory."""
    return planes.flatten(0, 1)[None].contiguous(memory_format=torch.channels_last)


def _eroded(planes: Tensor) -> Tensor:
    """The least of each pixel and its four neighbours."""
    down, across = (
        F.max_pool2d(-planes, (3, 1), 1, (1, 0)),
        F.max_pool2d(-planes, (1, 3), 1, (0, 1)),
    )
    return -torch.maximum(down, across)
