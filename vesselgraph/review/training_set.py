"""Reviewed graphs as a folder of photographs and label images, which `vesselgraph train` takes."""

from pathlib import Path

import numpy as np
from PIL import Image

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.review.session import Session


def export_training_set(session: Session, folder: Path) -> tuple[int, list[str]]:
    """Write the accepted and the corrected images. Returns how many, and why others were not."""
    if folder.exists() and any(folder.iterdir()):
        raise VesselGraphError(f"{folder} is not empty; choose another folder for the labels")
    written, left_out = 0, []
    for entry in session.ledger.entries():
        decision = session.decision(entry)
        if entry.failure or decision.verdict == "excluded":
            continue
        if not (decision.verdict or decision.edits):
            continue
        try:
            # Pixels alone, so that nothing of the file's metadata goes with them.
            pictures = {"images": session.photograph(entry)}
        except VesselGraphError as error:
            left_out.append(str(error))
            continue
        pictures["av"] = label_image(session.graph(entry, decision))
        for kind, pixels in pictures.items():
            (folder / kind).mkdir(parents=True, exist_ok=True)
            name = f"{entry.position}_{Path(entry.name).name}.png"
            Image.fromarray(pixels).save(folder / kind / name)
        written += 1
    if not written:
        causes = left_out[:1] or ["no image has been accepted or corrected"]
        raise VesselGraphError(f"there is nothing to export: {causes[0]}")
    return written, left_out


def label_image(graph: VesselGraph) -> Array:
    """Red arteries, blue veins, magenta crossings, and white for vessels of unknown class."""
    masks = graph.to_masks()
    unknown = masks.vessels & ~masks.artery & ~masks.vein
    channels = np.dstack((masks.artery | unknown, unknown, masks.vein | unknown))
    return np.where(channels, np.uint8(255), np.uint8(0))
