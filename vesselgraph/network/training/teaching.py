"""Labels for unlabelled images, from a network that is already trained."""

import cv2
import numpy as np
import torch
from scipy.special import expit

from vesselgraph.arrays import Array, Bools
from vesselgraph.graph.field import Field
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import Scene
from vesselgraph.labelling import correct_maps
from vesselgraph.network.running import outputs
from vesselgraph.network.training.examples import OVERSAMPLING, Example
from vesselgraph.network.training.trainer import has_bfloat16
from vesselgraph.network.unet import UNet
from vesselgraph.tracing import thin

# Zoom, quarter turns and whether mirrored. Their mean is better than any one of them.
VIEWS = ((1, 0, False), (1, 2, True), (0.84, 1, False), (0.84, 3, True), (1.15, 2, False))
SHARPENING = 1.25  # about undoes the softening that their mean brings
_CLEAR_LOG_ODDS = 2.0
_SPECK_PX = 80  # the area of a piece too small to be told from noise


def self_label(
    example: Example, teacher: UNet, disc: Disc | None, sharpening: float = SHARPENING
) -> Example:
    """An example labelled by the teacher's mean over several views, and cleaned on the graph.

    A vessel keeps its class where the teacher or the graph is clear about it and the other does
    not clearly object. Specks have no weight. `disc` is in the example's pixels. `sharpening`
    scales the logits, to undo the softening that the mean brings.
    """
    field = example.weights[..., 3] > 127
    artery, vein, vessels = _mean_logits(example.picture, field, teacher)
    maps = VesselMaps(*(expit(logits) * field for logits in (artery, vein, vessels)))
    corrected = correct_maps(maps, Scene(maps.shape, field=Field.from_mask(field), disc=disc))
    own = artery - vein
    on_graph = np.log((corrected.artery + 1e-4) / (corrected.vein + 1e-4))
    for_artery = np.maximum(own, on_graph) > _CLEAR_LOG_ODDS
    for_vein = np.minimum(own, on_graph) < -_CLEAR_LOG_ODDS
    is_crossing = np.minimum(artery, vein) > -1
    is_decided = (for_artery != for_vein) & ~is_crossing

    found = expit(sharpening * vessels) * field
    targets = [
        np.where(is_decided, found * is_class, expit(sharpening * logits))
        for is_class, logits in ((for_artery, artery), (for_vein, vein))
    ]
    has_weight = field & ~_specks(found > 0.3)
    has_class = has_weight & (is_decided | (vessels < -1.5) | (np.minimum(artery, vein) > 0))
    return Example(
        example.picture,
        _as_bytes([*targets, found, thin(found > 0.5)]),
        _as_bytes([has_class, has_class, has_weight, field]),
    )


def _mean_logits(picture: Array, field: Bools, teacher: UNet) -> list[Array]:
    device, total = next(teacher.parameters()).device, np.zeros((*field.shape, 3), np.float32)
    for zoom, quarters, mirrored in VIEWS:
        size = [round(side * zoom / OVERSAMPLING) for side in field.shape[::-1]]
        columns = slice(None, None, -1 if mirrored else 1)
        seen, inside = (
            np.rot90(cv2.resize(plane, size, interpolation=cv2.INTER_AREA)[:, columns], quarters)
            for plane in (picture, field.view(np.uint8))
        )
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            logits = outputs(teacher, seen.copy(), inside.copy().view(bool))
        upright = np.rot90(logits.permute(1, 2, 0).numpy(), -quarters)[:, columns]
        total += cv2.resize(upright.copy(), field.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return list(cv2.split(total / len(VIEWS)))


def _specks(vessels: Bools) -> Bools:
    _, pieces, sizes, _ = cv2.connectedComponentsWithStats(vessels.view(np.uint8))
    small = (sizes[:, cv2.CC_STAT_AREA] < _SPECK_PX)[pieces.astype(np.intp)]
    return cv2.dilate(small.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


def _as_bytes(planes: list[Array]) -> Array:
    return cv2.merge([cv2.convertScaleAbs(plane.astype(np.float32), alpha=255) for plane in planes])
